//! Converts between a [`Lock`] and its text. The format itself is in `mcp_typestate_common::lock`,
//! which `contract!` uses too.

use std::fmt;
use std::path::PathBuf;

pub(super) use mcp_typestate_common::lock::Error as Cause;
use mcp_typestate_common::lock::{self, Document, Entry, Section};

use super::Lock;
use crate::policy::Definition;
use crate::protocol::{Prompt, ResourceTemplate, Tool};
use crate::revision::Revision;
use crate::text::debug_as_display;

/// A lock file that cannot be read or written. It is never taken to allow anything.
pub struct LockError {
    pub(super) path: Option<PathBuf>,
    pub(super) cause: Cause,
}

impl Lock {
    /// The size of the largest lock file that [`parse`](Self::parse) reads: 32 MiB.
    pub const MOST_BYTES: usize = lock::MAX_BYTES;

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
        let document = Document::parse(text, most_bytes);
        document.map(Lock::from_document).map_err(|cause| LockError { path: None, cause })
    }

    /// The text of the lock file. Equal locks give equal text.
    pub fn to_json(&self) -> String {
        let Lock { server, revision, capabilities, declined_capabilities, tools, declined_tools, additions } =
            self.clone();
        let (revision, tools) = (revision.to_common(), Section { approved: tools, declined: declined_tools });
        let document = Document { server, revision, capabilities, declined_capabilities, tools, additions };
        // This never gives `None`: a definition's digest was computed from its canonical form.
        document.map(|definition| definition.canonical()).to_json()
    }

    pub(super) fn from_document(document: Document<Definition>) -> Self {
        let Document { server, revision, capabilities, declined_capabilities, tools, additions } = document;
        let revision = Revision::from_common(revision);
        let Section { approved: tools, declined: declined_tools } = tools;
        Lock { server, revision, capabilities, declined_capabilities, tools, declined_tools, additions }
    }
}

macro_rules! entry {
    ($kind:ident, $item:ident, $key:ident) => {
        impl Entry<lock::$kind> for Definition {
            type Parsed = $item;

            fn key(item: &$item) -> &str {
                &item.$key
            }

            fn from_parsed(item: $item) -> Result<Self, String> {
                Definition::of(item).map_err(|error| error.to_string())
            }
        }
    };
}

entry!(Tools, Tool, name);
entry!(Prompts, Prompt, name);
entry!(Templates, ResourceTemplate, uri_template);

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
