//! The shell command that approves what the proxy withholds.

use std::env;
use std::path::Path;

use mcp_typestate::negotiation::ItemKind;
use url::Url;

use crate::args;
use crate::commands::lock::options_for;
use crate::diagnostics::{self, redact_word};
use crate::text::{self, shell_word};

const REDACTED: &str = "<redacted>";
const MAX_NAME_BYTES: usize = 512;

/// The parts of `mcp-typestate lock` that are the same for every item, quoted for a POSIX shell.
pub struct ApprovalCommand {
    /// Up to the lock file. It begins with `cd`, since a host chooses the proxy's folder, and both the paths and
    /// the servers depend on that.
    start: String,
    /// The target, without `--server`.
    target: String,
    has_config: bool,
}

impl ApprovalCommand {
    /// The target's secrets must be known to [`diagnostics`] by now.
    pub fn new(args::Proxy { lock, target, .. }: &args::Proxy) -> Self {
        let change_folder = env::current_dir().map(|folder| format!("cd {} && ", path_word(&folder)));
        let start = format!("{}mcp-typestate lock {}", change_folder.unwrap_or_default(), path_word(lock));
        let mut words = Vec::new();
        if let Some(config) = &target.config {
            words.push(format!("--config {}", path_word(config)));
        }
        if let Some(url) = &target.url {
            words.push(format!("--url {}", shell_word(&redact_url(url))));
        }
        for header in &target.header {
            let name = header.split_once(':').map_or("", |(name, _)| name);
            words.push(format!("--header {}", shell_word(&format!("{name}: {REDACTED}"))));
        }
        let mut previous = String::new();
        for (index, word) in target.command.iter().map(|word| word.to_string_lossy()).enumerate() {
            words.extend((index == 0).then(|| "--".to_owned()));
            words.push(shell_word(&redact_argument(&word, &previous)));
            previous = word.into_owned();
        }
        ApprovalCommand { start, target: words.join(" "), has_config: target.config.is_some() }
    }

    /// `None` if no option approves this kind of item, or its name cannot be written safely.
    pub fn for_item(&self, server: &str, kind: ItemKind, name: &str) -> Option<String> {
        let [approve, _] = options_for(kind)?;
        match approve.split_once(' ') {
            Some((option, _)) if redact_word(name) == name => self.with(server, &option_with(option, name)?),
            Some(_) => None,
            None => self.with(server, approve),
        }
    }

    /// For a server that is not in the lock.
    pub fn for_server(&self, server: &str) -> Option<String> {
        self.with(server, "--allow-all")
    }

    fn with(&self, server: &str, approval: &str) -> Option<String> {
        let ApprovalCommand { start, target, has_config } = self;
        Some(match has_config {
            true => format!("{start} {target} {} {approval}", option_with("--server", server)?),
            false => format!("{start} {approval} {target}"),
        })
    }
}

/// `None` for a value that has to be escaped to be shown, since the command would then name something else.
/// So is one with a backslash, with which fish would let it end its quotes.
fn option_with(option: &str, value: &str) -> Option<String> {
    let is_safe = value.len() <= MAX_NAME_BYTES && !value.contains('\\') && text::escaped(value) == value;
    let separator = if value.starts_with('-') { '=' } else { ' ' };
    is_safe.then(|| format!("{option}{separator}{}", shell_word(value)))
}

fn path_word(path: &Path) -> String {
    let path = path.to_string_lossy();
    shell_word(&if path.starts_with('-') { format!("./{path}") } else { path.into_owned() })
}

/// A value that its option calls secret is hidden however short it is.
fn redact_argument(word: &str, previous: &str) -> String {
    match word.split_once('=') {
        _ if previous.starts_with('-') && !previous.contains('=') && diagnostics::names_secret(previous) => {
            REDACTED.to_owned()
        }
        _ if word.contains("://") => redact_url(word),
        Some((name, _)) if diagnostics::names_secret(name) => format!("{}={REDACTED}", redact_word(name)),
        _ => redact_word(word),
    }
}

/// As [`redact_argument`], for a URL's login, query and fragment.
fn redact_url(text: &str) -> String {
    let is_plain =
        |url: Url| url.username().is_empty() && url.password().or(url.query()).or(url.fragment()).is_none();
    if Url::parse(text).is_ok_and(is_plain) { redact_word(text) } else { REDACTED.to_owned() }
}
