//! One server of a config file. Nothing here has `Debug`, because it may hold secrets.

use std::collections::BTreeSet;
use std::path::Path;

use super::error::{Problem, quoted};
use super::host::{Host, Location};
use super::placeholder::Expander;
use super::servers::Definition;
use super::{Endpoint, Environment, Program, ToolFilter, restrictions};

/// The keys that are read here, or in the modules that this one calls.
const READ_KEYS: &str = "args authProviderType bearer_token bearer_token_env_var command cwd disabled \
    disabledTools disabled_tools enabled enabled_tools env envFile env_http_headers env_vars environment_id \
    excludeTools experimental_environment headers headersHelper httpUrl http_headers http_headers_helper \
    includeTools sandbox sandboxEnabled serverUrl tools type url";

/// The keys that change neither what is started nor what it may do: labels, timeouts, how a host logs in,
/// and when it asks its user before a model's call.
const HARMLESS_KEYS: &str = "$schema alwaysAllow alwaysLoad auth autoApprove default_tools_approval_mode \
    description dev gallery name oauth oauth_resource remote required scopes settings source \
    startup_readiness startup_timeout_ms startup_timeout_sec supports_parallel_tool_calls targetAudience \
    targetServiceAccount timeout tool_input_schema_max_bytes tool_timeout_sec trust version";

/// A server, and what its host would let it do.
#[non_exhaustive]
pub struct Entry {
    /// Where it is.
    pub address: Address,
    /// Which of its tools the file leaves to it.
    pub tools: ToolFilter,
    /// The values that placeholders took from environment variables. They may be secret.
    pub substitutions: BTreeSet<String>,
    /// Where this reading may differ from the host's. The caller must show them.
    pub warnings: BTreeSet<String>,
}

/// Where a server is.
pub enum Address {
    /// It is started as a child process.
    Program(Program),
    /// It has a URL.
    Endpoint(Endpoint),
}

impl Entry {
    pub(super) fn read(
        definition: &Definition,
        path: &Path,
        environment: &Environment,
    ) -> Result<Self, Problem> {
        let Definition { host, entry, .. } = *definition;
        let mut warnings = BTreeSet::new();
        restrictions::check(definition, &mut warnings)?;
        for member in entry.members("a server's entry")? {
            if !READ_KEYS.split(' ').chain(HARMLESS_KEYS.split(' ')).any(|key| key == member.key) {
                warnings
                    .insert(format!("the entry's key {} is not known, and is ignored", quoted(&member.key)));
            }
        }

        let location = Location::new(path, environment);
        let mut expander = Expander::new(host, &location, environment, entry)?;
        // Hosts differ in what they call it.
        let url = ["httpUrl", "serverUrl", "url"].into_iter().find_map(|key| entry.get(key).transpose());
        let transport = entry.get("type")?.and_then(|transport| transport.text("").ok());
        let address = match (entry.get("command")?, url.transpose()?) {
            (Some(command), None) if matches!(transport, Some("http" | "sse")) => {
                return Err(
                    command.problem("the entry's `type` needs a `url`; for a `command`, write `stdio`")
                );
            }
            (Some(command), None) => {
                Address::Program(Program::read(definition, command, &location, environment, &mut expander)?)
            }
            (None, Some(url)) => {
                // VS Code tries Streamable HTTP first, whatever the type.
                if transport == Some("sse") && host != Host::VsCode {
                    let warning = "the entry's `type` is `sse`; Streamable HTTP is tried instead";
                    warnings.insert(warning.to_owned());
                }
                Address::Endpoint(Endpoint::read(definition, url, environment, &mut expander)?)
            }
            (Some(_), Some(url)) => {
                return Err(url.problem("the entry has both a `command` and a URL; remove one"));
            }
            (None, None) if host == Host::Zed => {
                return Err(entry.problem(
                    "there is no `command` or `url` in the entry, so only a Zed extension knows how to start it; \
                     write an entry with the server's own `command`",
                ));
            }
            (None, None) => return Err(entry.problem("there is no `command` or `url` in the entry")),
        };
        warnings.append(&mut expander.warnings);
        let tools = ToolFilter::read(definition)?;
        Ok(Entry { address, tools, substitutions: expander.substitutions, warnings })
    }
}

/// A server that no config file restricts.
impl From<Address> for Entry {
    fn from(address: Address) -> Self {
        let (substitutions, warnings) = Default::default();
        Entry { address, tools: ToolFilter::default(), substitutions, warnings }
    }
}
