//! The lock file format: the only code that reads or writes it.

mod accept;
mod entries;
mod error;
mod project;
mod reserved;
mod revision;
mod version_1;
mod version_2;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::Read;
use std::path::Path;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

pub use accept::Accept;
pub use entries::{AnyEntry, Entry, Prompts, Templates, Tools};
pub use error::Error;
pub use project::{Contents, Project};

use crate::capability::{CoreCapability, Side};
use crate::escape::escape_json;
use crate::revision::Revision;

/// The size of the largest lock file that is read by default.
pub const MAX_BYTES: usize = 32 << 20;

/// The lock of one server, whichever `lockVersion` it has. `T` is an approved definition.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Document<T> {
    /// The name that the server gave, for people to read.
    pub server: Option<String>,
    /// The pinned revision.
    pub revision: Revision,
    /// The wire paths of the approved capabilities.
    pub capabilities: BTreeSet<String>,
    /// The wire paths of the capabilities that were seen and declined.
    pub declined_capabilities: BTreeSet<String>,
    /// The tools.
    pub tools: Section<T>,
    /// What version 2 adds. It is `None` in a file of version 1, which says nothing about these.
    pub additions: Option<Additions<T>>,
}

/// The parts of a lock file that version 1 does not have.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Additions<T> {
    /// Which changes of an approved definition are accepted.
    pub accept: Accept,
    /// The paths in this file whose text may differ at the server, such as `tools.now.description`.
    pub exempt: BTreeSet<String>,
    /// The wire paths of the capabilities that the client declared when the server was listed.
    pub client_capabilities: BTreeSet<String>,
    /// The approved `instructions`, or `None` if there are none.
    pub instructions: Option<String>,
    /// Whether the server's instructions were seen and declined.
    pub declined_instructions: bool,
    /// The prompts.
    pub prompts: Section<T>,
    /// The resource templates, by `uriTemplate`.
    pub templates: Section<T>,
}

/// The items of one kind.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Section<T> {
    /// The approved definitions, by name.
    pub approved: BTreeMap<String, T>,
    /// The names of the items that were seen and declined.
    pub declined: BTreeSet<String>,
}

/// Read first and alone, so that a newer file is reported as newer and not as malformed.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a lock file, which is an object with `lockVersion`")]
struct Header {
    lock_version: u64,
    /// Only a project's lock has this.
    servers: Option<IgnoredAny>,
}

impl Header {
    fn parse(text: &str) -> Result<Self, Error> {
        serde_json::from_str(text).map_err(|error| Error::json(&error, text))
    }
}

impl<T: AnyEntry> Document<T> {
    /// Reads a lock file of at most [`MAX_BYTES`].
    pub fn read(path: &Path) -> Result<Self, Error> {
        Self::parse(&read_text(path)?, MAX_BYTES)
    }

    /// Reads a lock file's text, which may begin with a byte order mark.
    pub fn parse(text: &str, max_bytes: usize) -> Result<Self, Error> {
        Contents::parse(text, max_bytes)?.into_server(None)
    }

    fn parse_version(version: u64, text: &str) -> Result<Self, Error> {
        let document = match version {
            version_1::VERSION => version_1::parse(text),
            version_2::VERSION => version_2::parse(text),
            unknown => return Err(Error::Version(unknown)),
        };
        let document = document.map_err(|error| Error::json(&error, text))?;
        document.check()?;
        Ok(document)
    }

    fn check(&self) -> Result<(), Error> {
        let of_server = self.capabilities.iter().chain(&self.declined_capabilities);
        let of_client = self.additions.iter().flat_map(|additions| &additions.client_capabilities);
        let mut paths =
            of_server.map(|path| (Side::Server, path)).chain(of_client.map(|path| (Side::Client, path)));
        if let Some((side, path)) = paths.find(|(side, path)| CoreCapability::covering(*side, path).is_none())
        {
            return Err(Error::UnknownCapability(side, path.clone()));
        }
        let added = self.additions.iter().flat_map(|additions| [&additions.prompts, &additions.templates]);
        let item = [&self.tools].into_iter().chain(added).find_map(Section::contradiction);
        let has_both = |found: &&Additions<T>| found.declined_instructions && found.instructions.is_some();
        if self.additions.as_ref().filter(has_both).is_some() {
            return Err(Error::ApprovedAndDeclined("instructions".to_owned()));
        }
        match item.or_else(|| self.capabilities.intersection(&self.declined_capabilities).next()) {
            Some(name) => Err(Error::ApprovedAndDeclined(name.clone())),
            None => Ok(()),
        }
    }
}

impl<T: Serialize> Document<T> {
    /// The text of the lock file. Invisible characters are escaped, so that a reviewer sees them.
    pub fn to_json(mut self) -> String {
        let json = match self.additions.take() {
            Some(additions) => version_2::to_json(self, additions),
            None => version_1::to_json(self),
        };
        escape_json(&json) + "\n"
    }
}

impl<T> Document<T> {
    /// The same document, with each approved definition converted.
    pub fn map<U>(self, convert: impl Fn(T) -> U) -> Document<U> {
        let Document { server, revision, capabilities, declined_capabilities, tools, additions } = self;
        let additions = additions.map(|additions| Additions {
            accept: additions.accept,
            exempt: additions.exempt,
            client_capabilities: additions.client_capabilities,
            instructions: additions.instructions,
            declined_instructions: additions.declined_instructions,
            prompts: additions.prompts.map(&convert),
            templates: additions.templates.map(&convert),
        });
        Document {
            server,
            revision,
            capabilities,
            declined_capabilities,
            tools: tools.map(&convert),
            additions,
        }
    }
}

impl<T> Section<T> {
    fn map<U>(self, convert: impl Fn(T) -> U) -> Section<U> {
        let approved = self.approved.into_iter().map(|(name, definition)| (name, convert(definition)));
        Section { approved: approved.collect(), declined: self.declined }
    }

    /// A name that is both approved and declined.
    fn contradiction(&self) -> Option<&String> {
        self.declined.iter().find(|name| self.approved.contains_key(*name))
    }
}

impl<T> Default for Additions<T> {
    fn default() -> Self {
        Additions {
            accept: Accept::default(),
            exempt: BTreeSet::new(),
            client_capabilities: BTreeSet::new(),
            instructions: None,
            declined_instructions: false,
            prompts: Section::default(),
            templates: Section::default(),
        }
    }
}

impl<T> Default for Section<T> {
    fn default() -> Self {
        Section { approved: BTreeMap::new(), declined: BTreeSet::new() }
    }
}

/// `text` without a byte order mark, if it is safe to parse.
fn checked_text(text: &str, max_bytes: usize) -> Result<&str, Error> {
    if text.len() > max_bytes {
        return Err(Error::TooLarge(max_bytes));
    }
    if reserved::has_reserved_key(text) {
        return Err(Error::ReservedKey);
    }
    Ok(text.trim_start_matches('\u{feff}'))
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
