//! The JSON of a lock file.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::PathBuf;

use serde::de::{Error as _, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Lock;
use crate::Role;
use crate::capability::path;
use crate::policy::Definition;
use crate::protocol::Tool;
use crate::protocol::measure::{Measure, RESERVED_KEY};
use crate::revision::Revision;
use crate::text::{Escaped, debug_as_display, escape_json};

const VERSION: u64 = 1;
const MAX_QUOTED_BYTES: usize = 120;

/// A lock file that cannot be read or written. It is never taken to allow anything.
pub struct LockError {
    pub(super) path: Option<PathBuf>,
    pub(super) cause: Cause,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum Cause {
    #[error("{}; mend it, or restore it from version control", Escaped::long(.0))]
    Json(String),
    #[error("it has `lockVersion` {0}, and this release reads version {VERSION}; upgrade mcp-typestate")]
    Version(u64),
    #[error("it is larger than {0} bytes; approve fewer tools, or raise the limit")]
    TooLarge(usize),
    #[error("{0}")]
    Inconsistent(String),
    #[cfg(feature = "contract")]
    #[error("it is not UTF-8 text; save it as UTF-8")]
    Encoding,
    #[cfg(feature = "contract")]
    #[error("{0}")]
    Io(#[source] std::io::Error),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a lock file, which is an object with `lockVersion`")]
struct Header {
    lock_version: u64,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Document {
    lock_version: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    server: Option<String>,
    revision: Revision,
    capabilities: BTreeSet<String>,
    #[serde(default)]
    declined_capabilities: BTreeSet<String>,
    tools: Tools,
    #[serde(default)]
    declined_tools: BTreeSet<String>,
}

struct Tools(BTreeMap<String, Definition>);

impl Lock {
    /// The size of the largest lock file that [`parse`](Self::parse) reads: 32 MiB.
    pub const MOST_BYTES: usize = 32 << 20;

    /// Reads a lock file's text. Line ends, indentation, key order and a byte order mark do not matter.
    ///
    /// # Errors
    ///
    /// If it is not a lock file of a known version, or is larger than [`MOST_BYTES`](Self::MOST_BYTES).
    pub fn parse(text: &str) -> Result<Self, LockError> {
        Lock::parse_at_most(text, Lock::MOST_BYTES)
    }

    /// As [`parse`](Self::parse), with another limit on size.
    ///
    /// # Errors
    ///
    /// If it is not a lock file of a known version, or is larger than `most_bytes`.
    pub fn parse_at_most(text: &str, most_bytes: usize) -> Result<Self, LockError> {
        parse(text, most_bytes).map_err(|cause| LockError { path: None, cause })
    }

    /// The text of the lock file. Equal locks give equal text.
    pub fn to_json(&self) -> String {
        let Lock { server, revision, capabilities, declined_capabilities, tools, declined_tools } =
            self.clone();
        let tools = Tools(tools);
        let document = Document {
            lock_version: VERSION,
            server,
            revision,
            capabilities,
            declined_capabilities,
            tools,
            declined_tools,
        };
        // Invisible characters are escaped, so that a reviewer sees them.
        escape_json(&serde_json::to_string_pretty(&document).unwrap_or_default()) + "\n"
    }
}

fn parse(text: &str, most_bytes: usize) -> Result<Lock, Cause> {
    if text.len() > most_bytes {
        return Err(Cause::TooLarge(most_bytes));
    }
    if Measure::of(text.as_bytes()).has_reserved_key {
        return Err(Cause::Inconsistent(RESERVED_KEY.to_owned()));
    }
    let text = text.trim_start_matches('\u{feff}');
    // The line shows what the parser does not name: the key, or a marker of a merge conflict.
    let malformed = |error: serde_json::Error| {
        let line = text.lines().nth(error.line().saturating_sub(1)).map(str::trim);
        Cause::Json(match line.filter(|line| (2..=MAX_QUOTED_BYTES).contains(&line.len())) {
            Some(line) => format!("{error}, in `{line}`"),
            None => error.to_string(),
        })
    };
    let Header { lock_version } = serde_json::from_str(text).map_err(malformed)?;
    if lock_version != VERSION {
        return Err(Cause::Version(lock_version));
    }
    let Document {
        server,
        revision,
        capabilities,
        declined_capabilities,
        tools: Tools(tools),
        declined_tools,
        ..
    } = serde_json::from_str(text).map_err(malformed)?;

    let inconsistent =
        |name: &str, fault: &str| Err(Cause::Inconsistent(format!("`{}` {fault}", Escaped::new(name))));
    for name in capabilities.iter().chain(&declined_capabilities) {
        if path::revisions(Role::Server, name).is_none() {
            return inconsistent(
                name,
                "is not a server capability; write a wire path such as `resources.subscribe`",
            );
        }
    }
    let mut both = declined_tools.iter().filter(|name| tools.contains_key(*name));
    if let Some(name) = both.next().or_else(|| capabilities.intersection(&declined_capabilities).next()) {
        return inconsistent(name, "is both approved and declined; remove one of the two entries");
    }
    Ok(Lock { server, revision, capabilities, declined_capabilities, tools, declined_tools })
}

impl Serialize for Tools {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        // A definition has a canonical form, or it would have no digest.
        let canonical = |definition: &Definition| Definition::canonical(definition.tool.as_ref()?).ok();
        serializer.collect_map(self.0.iter().map(|(name, definition)| (name, canonical(definition))))
    }
}

impl<'de> Deserialize<'de> for Tools {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Tools(BTreeMap::new()))
    }
}

impl<'de> Visitor<'de> for Tools {
    type Value = Tools;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object that maps each approved tool's name to its definition")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Tools, A::Error> {
        while let Some((name, tool)) = map.next_entry::<String, Tool>()? {
            let fault = |fault: &dyn fmt::Display| A::Error::custom(format!("the tool `{name}` {fault}"));
            if tool.name != name {
                return Err(fault(&format_args!("has the `name` `{}`", tool.name)));
            }
            let definition =
                Definition::of(tool).map_err(|error| fault(&format_args!("is unusable ({error})")))?;
            if self.0.insert(name.clone(), definition).is_some() {
                return Err(fault(&"is there twice"));
            }
        }
        Ok(self)
    }
}

impl fmt::Display for LockError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.path {
            Some(path) => write!(f, "the lock file {} cannot be used: {}", path.display(), self.cause),
            None => write!(f, "the lock file cannot be used: {}", self.cause),
        }
    }
}

impl std::error::Error for LockError {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.cause.source()
    }
}

debug_as_display!(LockError);
