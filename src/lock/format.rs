//! Converts between a [`Lock`] and its text. The format itself is in `mcp_typestate_common::lock`,
//! which `contract!` uses too.

use mcp_typestate_common::lock::{self, Document, Entry, Section};
use serde_json::Value;

use super::{Lock, LockError};
use crate::policy::Definition;
use crate::protocol::{Prompt, ResourceTemplate, Tool};
use crate::revision::Revision;

impl Lock {
    /// The size of the largest lock file that [`parse`](Self::parse) reads: 32 MiB.
    pub const MOST_BYTES: usize = lock::MAX_BYTES;

    /// Reads a lock file's text. Line ends, indentation, key order and a byte order mark do not matter.
    ///
    /// # Errors
    ///
    /// If it is not a lock file of a known version, or is larger than [`MOST_BYTES`](Self::MOST_BYTES).
    #[inline]
    pub fn parse(text: &str) -> Result<Self, LockError> {
        Lock::parse_at_most(text, Lock::MOST_BYTES)
    }

    /// As [`parse`](Self::parse), with another limit on size.
    ///
    /// # Errors
    ///
    /// If it is not a lock file of a known version, or is larger than `most_bytes`.
    #[inline]
    pub fn parse_at_most(text: &str, most_bytes: usize) -> Result<Self, LockError> {
        let document = Document::parse(text, most_bytes);
        document.map(Lock::from_document).map_err(LockError::of_text)
    }

    /// The text of the lock file. Equal locks give equal text.
    #[inline]
    pub fn to_json(&self) -> String {
        self.to_document().to_json()
    }

    #[inline]
    pub(super) fn to_document(&self) -> Document<Option<Value>> {
        let Lock { server, revision, capabilities, declined_capabilities, tools, declined_tools, additions } =
            self.clone();
        let (revision, tools) = (revision.to_common(), Section { approved: tools, declined: declined_tools });
        let document = Document { server, revision, capabilities, declined_capabilities, tools, additions };
        // This never gives `None`: a definition's digest was computed from its canonical form.
        document.map(|definition| definition.canonical())
    }

    #[inline]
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
