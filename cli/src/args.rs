//! The command line.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::error::{ContextKind, ErrorKind};
use clap::{ArgGroup, Args, Parser, Subcommand};
use mcp_typestate::policy::{Accept, Verdict};
use mcp_typestate::revision::Revision;
use serde::de::DeserializeOwned;

use crate::failure::{Failure, Outcome};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);

/// Inspects, locks, checks, calls and proxies Model Context Protocol servers.
#[derive(Parser)]
#[command(
    name = "mcp-typestate",
    version,
    after_help = "\
Examples:
  mcp-typestate inspect -- notes-server --stdio
  mcp-typestate lock notes.mcp.lock --allow search -- notes-server
  mcp-typestate check mcp.lock --config .mcp.json
  mcp-typestate diff released.mcp.lock notes.mcp.lock
  mcp-typestate call search '{\"query\": \"milk\"}' -- notes-server
  mcp-typestate proxy --lock mcp.lock --config servers.json
  mcp-typestate explain handshake.jsonl

Exit status:
  0  fine
  1  refusal or drift
  2  bad usage or file
  3  the server, its tool or the transport failed"
)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    /// Show what the server writes to its standard error
    #[arg(short, long, global = true, display_order = 100)]
    pub verbose: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Show what a server advertises, what of it is effective, and why the rest is not
    Inspect(Inspect),
    /// Write or update a lock file, which pins a server's revision, capabilities, tools and prompts
    Lock(Box<Lock>),
    /// Compare a server with a lock file, and fail if it has drifted
    Check(Check),
    /// Compare two lock files, and give a verdict on each change
    Diff(Diff),
    /// Call a tool
    Call(Call),
    /// Serve what a lock file approves on standard input and output, in place of the real servers
    Proxy(Proxy),
    /// Say why a feature is off, from a record or a capture of a handshake
    Explain(Explain),
}

#[derive(Args)]
#[command(
    override_usage = "mcp-typestate inspect [OPTIONS] <TARGET>",
    after_help = "\
Examples:
  mcp-typestate inspect -- notes-server --stdio
  mcp-typestate inspect --url https://notes.example/mcp --header \"Authorization: Bearer $TOKEN\"
  mcp-typestate inspect --require tools,resources.subscribe -- notes-server
  mcp-typestate inspect --json --lock notes.mcp.lock --config .mcp.json --server notes"
)]
pub struct Inspect {
    /// Print the record of the negotiation, also if it failed
    #[arg(long)]
    pub json: bool,
    /// Refuse the server unless these capabilities are effective
    #[arg(long, value_name = "PATH,...", value_delimiter = ',')]
    pub require: Vec<String>,
    /// Allow only what this lock file approves [default: allow everything]
    #[arg(long, value_name = "FILE")]
    pub lock: Option<PathBuf>,
    #[command(flatten)]
    pub target: Target,
}

#[derive(Args, Clone)]
#[command(
    override_usage = "mcp-typestate lock <FILE> [OPTIONS] <TARGET>",
    after_help = "\
A new file approves the capabilities, prompts, resource templates and instructions on offer, but no tool.
An update keeps earlier decisions, and approves nothing new or changed unless told to.
With --config and no --server, one file locks all the servers, and an item is named as SERVER__NAME.

Examples:
  mcp-typestate lock notes.mcp.lock --allow search --allow add_note -- notes-server
  mcp-typestate lock notes.mcp.lock --allow-all --decline delete_note -- notes-server
  mcp-typestate lock notes.mcp.lock --accept compatible -- notes-server
  mcp-typestate lock notes.mcp.lock --client elicitation --allow confirm -- notes-server
  mcp-typestate lock notes.mcp.lock --exempt tools.search.description -- notes-server
  mcp-typestate lock notes.mcp.lock --revision 2026-07-28 -- notes-server
  mcp-typestate lock mcp.lock --config .mcp.json --allow notes__search"
)]
pub struct Lock {
    /// The lock file
    pub file: PathBuf,
    /// Approve this tool as it is now; may be repeated
    #[arg(long, value_name = "NAME")]
    pub allow: Vec<String>,
    /// Accept the server as it is now, with what was declined before
    #[arg(long)]
    pub allow_all: bool,
    /// Decline this tool, or withdraw its approval; may be repeated
    #[arg(long, value_name = "NAME")]
    pub decline: Vec<String>,
    /// Approve this capability, such as resources.subscribe; may be repeated
    #[arg(long, value_name = "PATH")]
    pub allow_capability: Vec<String>,
    /// Decline this capability and those under it; may be repeated
    #[arg(long, value_name = "PATH")]
    pub decline_capability: Vec<String>,
    /// Approve this prompt as it is now; may be repeated
    #[arg(long, value_name = "NAME")]
    pub allow_prompt: Vec<String>,
    /// Decline this prompt, or withdraw its approval; may be repeated
    #[arg(long, value_name = "NAME")]
    pub decline_prompt: Vec<String>,
    /// Approve this resource template as it is now; may be repeated
    #[arg(long, value_name = "URI_TEMPLATE")]
    pub allow_template: Vec<String>,
    /// Decline this resource template, or withdraw its approval; may be repeated
    #[arg(long, value_name = "URI_TEMPLATE")]
    pub decline_template: Vec<String>,
    /// Approve the server's instructions as they are now
    #[arg(long, conflicts_with = "decline_instructions")]
    pub allow_instructions: bool,
    /// Decline the server's instructions, or withdraw their approval
    #[arg(long)]
    pub decline_instructions: bool,
    /// Which changes of an approved item leave it usable [default: the file's choice, or exact]
    #[arg(long, value_name = "CHANGES", value_parser = one_of::<Accept>(["exact", "wording", "compatible"]))]
    pub accept: Option<Accept>,
    /// Let the text at this path differ, such as tools.NAME.description; may be repeated
    #[arg(long, value_name = "PATH")]
    pub exempt: Vec<String>,
    /// Remove this exemption; may be repeated
    #[arg(long, value_name = "PATH")]
    pub no_exempt: Vec<String>,
    /// Remove this server from a project's lock; may be repeated
    #[arg(long, value_name = "NAME")]
    pub remove_server: Vec<String>,
    #[command(flatten)]
    pub target: Target,
}

#[derive(Args)]
#[command(
    override_usage = "mcp-typestate check <FILE|FOLDER> [OPTIONS] <TARGET>",
    after_help = "\
Without --fail-on, it fails on whatever the lock does not accept, and so on a new tool that is neither
approved nor declined. With a folder, it fails on what would break a consumer, which a new tool does not.

Examples:
  mcp-typestate check notes.mcp.lock -- notes-server
  mcp-typestate check notes.mcp.lock --json --fail-on breaking -- notes-server
  mcp-typestate check consumers/ -- notes-server
  mcp-typestate check mcp.lock --config .mcp.json"
)]
pub struct Check {
    /// The lock file, or a folder with a *.lock file for each of the server's consumers; it is only read
    #[arg(value_name = "FILE|FOLDER")]
    pub file: PathBuf,
    #[command(flatten)]
    pub report: Report,
    #[command(flatten)]
    pub target: Target,
}

#[derive(Args)]
#[command(after_help = "\
It connects to nothing, and fails only with --fail-on.

Examples:
  mcp-typestate diff released.mcp.lock notes.mcp.lock
  mcp-typestate diff --fail-on breaking <(git show main:notes.mcp.lock) notes.mcp.lock")]
pub struct Diff {
    /// The earlier lock file
    pub old: PathBuf,
    /// The later lock file
    pub new: PathBuf,
    #[command(flatten)]
    pub report: Report,
}

/// How changes are reported.
#[derive(Args)]
#[group(skip)]
pub struct Report {
    /// Print the changes as JSON
    #[arg(long)]
    pub json: bool,
    /// Fail on a change with this verdict or a worse one, and on no other; unknown counts as breaking
    #[arg(
        long,
        value_name = "VERDICT",
        value_parser = one_of::<Verdict>(["wording", "compatible", "new", "sensitive", "unknown", "breaking"])
    )]
    pub fail_on: Option<Verdict>,
}

#[derive(Args)]
#[command(
    override_usage = "mcp-typestate call [OPTIONS] <TOOL> <JSON> <TARGET>",
    after_help = "\
Examples:
  mcp-typestate call search '{\"query\": \"milk\"}' -- notes-server
  mcp-typestate call --json --lock notes.mcp.lock list_notes '{}' -- notes-server"
)]
pub struct Call {
    /// The tool's name
    pub tool: String,
    /// Its arguments, as a JSON object
    #[arg(value_name = "JSON")]
    pub arguments: String,
    /// Refuse a tool or arguments that this lock file does not approve, and a change that it does not accept
    #[arg(long, value_name = "FILE")]
    pub lock: Option<PathBuf>,
    /// Print the whole result as JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub target: Target,
}

#[derive(Args)]
#[command(
    override_usage = "mcp-typestate proxy --lock <FILE> [OPTIONS] <TARGET>",
    mut_arg("revision", |option| option.hide(true)),
    mut_arg("client", |option| option.hide(true)),
    mut_arg("timeout", |option| option.help(
        "How long the handshake and each request may take [default: 60, and no limit for a call]"
    )),
    after_help = "\
Put this command into a host's config. With --config and no --server, a tool is called SERVER__TOOL.
What is withheld is reported on standard error, with the command that approves it.

Examples:
  mcp-typestate proxy --lock mcp.lock --config servers.json --log proxy.jsonl
  mcp-typestate proxy --lock notes.mcp.lock -- notes-server"
)]
pub struct Proxy {
    /// Serve only what this lock file approves; it is read again when it changes
    #[arg(long, value_name = "FILE")]
    pub lock: PathBuf,
    /// Append a line of JSON to this file for each withheld item and each change of status
    #[arg(long, value_name = "FILE")]
    pub log: Option<PathBuf>,
    /// How long to wait for the servers before serving; a slower one goes on starting
    #[arg(long, value_name = "SECONDS", default_value = "5", value_parser = seconds_or_zero)]
    pub startup_timeout: Duration,
    #[command(flatten)]
    pub target: Target,
}

#[derive(Args)]
#[command(after_help = "\
Examples:
  mcp-typestate explain record.json
  mcp-typestate explain application.log
  mcp-typestate explain handshake.jsonl")]
pub struct Explain {
    /// A record, a log with records in it, or JSON-RPC messages; - for standard input
    pub file: PathBuf,
}

/// The server, and how to connect to it.
#[derive(Args, Clone)]
#[group(skip)]
#[command(group(ArgGroup::new("target").args(["command", "config", "url"])))]
pub struct Target {
    /// Accept only this protocol revision [default: the lock file's, or the newest in common]
    #[arg(long, value_name = "DATE")]
    pub revision: Option<Revision>,
    /// Declare these capabilities of the client, such as elicitation,roots [default: the lock file's]
    #[arg(long, value_name = "PATH,...", value_delimiter = ',')]
    pub client: Option<Vec<String>>,
    /// How long the handshake and each request may take [default: 60]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub timeout: Option<Duration>,
    /// How long to wait for a tool that is locked or named, from a server that lists its tools late
    #[arg(long, value_name = "SECONDS", default_value = "2", value_parser = seconds_or_zero)]
    pub wait: Duration,
    /// A config file of Claude Desktop, Claude Code, VS Code, Cursor, Gemini CLI, Zed or Codex
    #[arg(long, value_name = "FILE", help_heading = "Target")]
    pub config: Option<PathBuf>,
    /// One entry of that file [default: all of them, except for call]
    #[arg(
        long,
        value_name = "NAME",
        requires = "config",
        conflicts_with_all = ["command", "url"],
        help_heading = "Target"
    )]
    pub server: Option<String>,
    /// A server's endpoint for Streamable HTTP
    #[arg(long, help_heading = "Target")]
    pub url: Option<String>,
    /// A header for each request, as 'Name: value'; may be repeated
    // Not parsed here, because clap would quote a bad value.
    #[arg(long, conflicts_with = "command", help_heading = "Target")]
    pub header: Vec<String>,
    /// After `--`: a program that serves on its standard streams, and its arguments
    #[arg(last = true, help_heading = "Target")]
    pub command: Vec<OsString>,
}

impl Target {
    pub fn timeout(&self) -> Duration {
        self.timeout.unwrap_or(DEFAULT_TIMEOUT)
    }

    /// Whether it is all the servers of a config file.
    pub fn is_whole_config(&self) -> bool {
        self.config.is_some() && self.server.is_none()
    }
}

impl Lock {
    /// The values of the options that name something of one server.
    pub fn item_lists(&mut self) -> [&mut Vec<String>; 10] {
        [
            &mut self.allow,
            &mut self.decline,
            &mut self.allow_capability,
            &mut self.decline_capability,
            &mut self.allow_prompt,
            &mut self.decline_prompt,
            &mut self.allow_template,
            &mut self.decline_template,
            &mut self.exempt,
            &mut self.no_exempt,
        ]
    }
}

impl Arguments {
    /// Exits if the command line is wrong, or asks for help.
    pub fn read() -> Outcome<Self> {
        Arguments::try_parse().map_err(|error| {
            let word = error.get(ContextKind::InvalidArg).map(ToString::to_string);
            if error.kind() != ErrorKind::UnknownArgument || word.is_none_or(|word| word.starts_with('-')) {
                error.exit();
            }
            // The word is not repeated, since it may be the second half of a header.
            Failure::usage("there are more arguments than expected")
                .hint("Put `--` before a server's command, and quotes around JSON and around a header.")
        })
    }
}

/// Takes one of `names`, which are also what serde calls the variants of `T`.
fn one_of<T: DeserializeOwned + Clone + Send + Sync + 'static>(
    names: impl Into<PossibleValuesParser>,
) -> impl TypedValueParser<Value = T> {
    names.into().try_map(|name| serde_json::from_value(name.into()))
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    seconds_or_zero(text)
        .ok()
        .filter(|duration| !duration.is_zero())
        .ok_or("write a number above 0, such as 30 or 0.5")
}

fn seconds_or_zero(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.ok_or("write a number of seconds, such as 0, 5 or 0.5")
}
