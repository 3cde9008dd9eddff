//! The lock file format: the only code that reads or writes it.

mod error;
mod reserved;
mod version_1;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::Read;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use error::Error;

use crate::capability::{CoreCapability, Side};
use crate::escape::escape_json;
use crate::revision::Revision;

/// The size of the largest lock file that is read by default.
pub const MAX_BYTES: usize = 32 << 20;

/// The contents of a lock file, whichever `lockVersion` it has. `T` is an approved tool.
#[derive(Debug)]
pub struct Document<T> {
    /// The name that the server gave, for people to read.
    pub server: Option<String>,
    /// The pinned revision.
    pub revision: Revision,
    /// The wire paths of the approved capabilities.
    pub capabilities: BTreeSet<String>,
    /// The wire paths of the capabilities that were seen and declined.
    pub declined_capabilities: BTreeSet<String>,
    /// The approved tools, by name.
    pub tools: BTreeMap<String, T>,
    /// The names of the tools that were seen and declined.
    pub declined_tools: BTreeSet<String>,
}

/// What a caller keeps of an approved tool. The library keeps a `Tool` with its digest. The macro
/// cannot name that type, and keeps JSON.
pub trait ToolEntry: Sized {
    /// The tool's definition, as serde reads it.
    type Parsed: DeserializeOwned;

    /// The definition's `name`.
    fn name(parsed: &Self::Parsed) -> &str;

    /// Converts the definition, or says why it is unusable.
    fn from_parsed(parsed: Self::Parsed) -> Result<Self, String>;
}

/// Read first and alone, so that a newer file is reported as newer and not as malformed.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a lock file, which is an object with `lockVersion`")]
struct Header {
    lock_version: u64,
}

impl<T: ToolEntry> Document<T> {
    /// Reads a lock file of at most [`MAX_BYTES`].
    pub fn read(path: &Path) -> Result<Self, Error> {
        Self::parse(&read_text(path)?, MAX_BYTES)
    }

    /// Reads a lock file's text, which may begin with a byte order mark.
    pub fn parse(text: &str, max_bytes: usize) -> Result<Self, Error> {
        if text.len() > max_bytes {
            return Err(Error::TooLarge(max_bytes));
        }
        if reserved::has_reserved_key(text) {
            return Err(Error::ReservedKey);
        }
        let text = text.trim_start_matches('\u{feff}');
        let document = match lock_version(text)? {
            version_1::VERSION => version_1::parse(text).map_err(|error| Error::json(&error, text))?,
            unknown => return Err(Error::Version(unknown)),
        };
        document.check()?;
        Ok(document)
    }

    fn check(&self) -> Result<(), Error> {
        let mut paths = self.capabilities.iter().chain(&self.declined_capabilities);
        if let Some(path) = paths.find(|path| CoreCapability::covering(Side::Server, path).is_none()) {
            return Err(Error::UnknownCapability(path.clone()));
        }
        let tool = self.declined_tools.iter().find(|name| self.tools.contains_key(*name));
        match tool.or_else(|| self.capabilities.intersection(&self.declined_capabilities).next()) {
            Some(name) => Err(Error::ApprovedAndDeclined(name.clone())),
            None => Ok(()),
        }
    }
}

impl<T: Serialize> Document<T> {
    /// The text of the lock file. Invisible characters are escaped, so that a reviewer sees them.
    pub fn to_json(self) -> String {
        escape_json(&version_1::to_json(self)) + "\n"
    }
}

fn lock_version(text: &str) -> Result<u64, Error> {
    let header: Header = serde_json::from_str(text).map_err(|error| Error::json(&error, text))?;
    Ok(header.lock_version)
}

fn read_text(path: &Path) -> Result<String, Error> {
    let mut bytes = Vec::new();
    let file = File::open(path).map_err(Error::Io)?;
    file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(Error::Io)?;
    // Checked before decoding, because the limit may have cut a character in two.
    if bytes.len() > MAX_BYTES {
        return Err(Error::TooLarge(MAX_BYTES));
    }
    String::from_utf8(bytes).map_err(|_| Error::Encoding)
}
