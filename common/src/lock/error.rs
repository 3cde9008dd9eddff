//! Why a lock file cannot be used.

use std::{fmt, io};

use super::reserved::PREFIX;
use super::version_2::VERSION;
use crate::capability::Side;
use crate::escape::Escaped;

/// A longer line is not quoted in a message.
const MAX_QUOTED_BYTES: usize = 120;

/// Why a lock file cannot be used. Its text follows "the lock file cannot be used: ".
#[derive(Debug)]
pub enum Error {
    /// The file cannot be read or written.
    Io(io::Error),
    /// It has more than this many bytes.
    TooLarge(usize),
    /// It is not UTF-8.
    Encoding,
    /// It has a key that serde_json gives a special meaning.
    ReservedKey,
    /// It is not JSON, or not JSON of the right shape.
    Json(String),
    /// It has this `lockVersion`, which is unknown.
    Version(u64),
    /// It names this capability, which this side cannot have.
    UnknownCapability(Side, String),
    /// It both approves and declines this item or capability.
    ApprovedAndDeclined(String),
    /// The lock of one server is wanted, and it is that of a project with these servers.
    IsProject(Vec<String>),
    /// A project's lock is wanted, and it is that of one server.
    IsNotProject,
    /// It has no server of this name, but those others.
    NoSuchServer(String, Vec<String>),
    /// The entry of this server is malformed.
    InServer(String, Box<Error>),
}

impl Error {
    /// Quotes the line of `text` at fault, which shows what the parser does not name: the key, or the
    /// marker of a merge conflict.
    pub(super) fn json(error: &serde_json::Error, text: &str) -> Self {
        let line = text.lines().nth(error.line().saturating_sub(1)).map(str::trim);
        Error::Json(match line.filter(|line| (2..=MAX_QUOTED_BYTES).contains(&line.len())) {
            Some(line) => format!("{error}, in `{line}`"),
            None => error.to_string(),
        })
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Error::Io(error) => error.fmt(f),
            Error::TooLarge(max) => {
                write!(f, "it is larger than {max} bytes; approve fewer tools, or raise the limit")
            }
            Error::Encoding => f.write_str("it is not UTF-8 text; save it as UTF-8"),
            Error::ReservedKey => {
                write!(f, "a key begins with `{PREFIX}`, which the JSON parser reserves; rename it")
            }
            Error::Json(cause) => {
                write!(f, "{}; mend it, or restore it from version control", Escaped::long(cause))
            }
            Error::Version(version) => write!(
                f,
                "it has `lockVersion` {version}, and this release reads versions up to {VERSION}; upgrade mcp-typestate"
            ),
            Error::UnknownCapability(side, path) => {
                let (side, example) = match side {
                    Side::Server => ("server", "resources.subscribe"),
                    Side::Client => ("client", "elicitation.form"),
                };
                write!(
                    f,
                    "`{}` is not a {side} capability; write a wire path such as `{example}`",
                    Escaped::new(path)
                )
            }
            Error::ApprovedAndDeclined(name) => write!(
                f,
                "`{}` is both approved and declined; remove one of the two entries",
                Escaped::new(name)
            ),
            Error::IsProject(servers) => {
                write!(f, "it locks a whole project; name one of its servers: {}", list(servers))
            }
            Error::IsNotProject => f.write_str(
                "it locks one server and not a project; `mcp-typestate lock FILE --config FILE` writes a \
                 project's lock",
            ),
            Error::NoSuchServer(name, servers) => {
                write!(f, "it has no server `{}`; choose from: {}", Escaped::new(name), list(servers))
            }
            Error::InServer(name, cause) => write!(f, "under the server `{}`, {cause}", Escaped::new(name)),
        }
    }
}

fn list(names: &[String]) -> String {
    let quoted: Vec<_> = names.iter().map(|name| format!("`{}`", Escaped::new(name))).collect();
    if quoted.is_empty() { "none".to_owned() } else { quoted.join(", ") }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        match self {
            Error::Io(error) => Some(error),
            _ => None,
        }
    }
}
