//! Lock files, which pin one server as it was when it was reviewed.
//!
//! What reads, writes, changes or compares a lock is `#[inline]` or generic, so that it is compiled only for a
//! program that calls it.

mod approval;
#[cfg(feature = "contract")]
mod consumer;
mod drift;
mod error;
mod exemptions;
#[cfg(feature = "contract")]
mod file;
mod format;
#[cfg(any(feature = "contract", feature = "validation"))]
mod order;
mod policy;
mod project;
mod sections;
mod settings;
mod update;

use std::collections::{BTreeMap, BTreeSet};

use mcp_typestate_common::lock::Additions;

#[cfg(feature = "contract")]
pub use consumer::{BrokenConsumer, Consumer};
pub use error::LockError;
pub use project::{LockFile, ProjectLock};

use crate::policy::{Definition, Item};
use crate::protocol::{Prompt, ResourceTemplate, Tool};
use crate::revision::Revision;

/// One server's revision, its approved capabilities and instructions, the whole definition of each approved
/// tool, prompt and resource template, and the names of what was seen and declined.
///
/// The `mcp-typestate lock` command writes these files, and `contract!` turns one into types.
///
/// ```
/// use mcp_typestate::negotiation::{Advertisement, negotiate};
/// use mcp_typestate::protocol::Tool;
/// use mcp_typestate::{Lock, Policy, Proof};
/// use serde_json::json;
///
/// let tool = |name| Tool::new(name, json!({"type": "object"}));
/// let answer = json!({"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}});
/// let server = Advertisement::from_initialize_result(&answer).with_tools([tool("read"), tool("wipe")]);
/// let seen: Proof<()> = negotiate(&server, &Policy::allow_all())?;
///
/// let lock = Lock::new(seen.record(), |tool| tool.name == "read").expect("a revision was agreed");
/// assert_eq!(lock.declined_tools().collect::<Vec<_>>(), ["wipe"]);
/// assert_eq!(Lock::parse(&lock.to_json())?, lock);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Lock {
    server: Option<String>,
    revision: Revision,
    capabilities: BTreeSet<String>,
    declined_capabilities: BTreeSet<String>,
    tools: BTreeMap<String, Definition>,
    declined_tools: BTreeSet<String>,
    /// What only a file of version 2 has.
    additions: Option<Additions<Definition>>,
}

impl Lock {
    /// The `lockVersion` of its file. Version 1 pins no prompts, resource templates or instructions, and
    /// has no settings.
    pub fn version(&self) -> u64 {
        if self.additions.is_some() { 2 } else { 1 }
    }

    /// The pinned revision.
    pub fn revision(&self) -> Revision {
        self.revision
    }

    /// The wire paths of the approved capabilities.
    pub fn capabilities(&self) -> impl Iterator<Item = &str> {
        self.capabilities.iter().map(String::as_str)
    }

    /// The wire paths of the capabilities that were seen and declined.
    pub fn declined_capabilities(&self) -> impl Iterator<Item = &str> {
        self.declined_capabilities.iter().map(String::as_str)
    }

    /// The approved tools, in order of name.
    pub fn tools(&self) -> impl Iterator<Item = &Tool> {
        self.tools.values().filter_map(|definition| definition.tool().map(AsRef::as_ref))
    }

    /// The names of the tools that were seen and declined.
    pub fn declined_tools(&self) -> impl Iterator<Item = &str> {
        self.declined_tools.iter().map(String::as_str)
    }

    /// The approved prompts, in order of name.
    pub fn prompts(&self) -> impl Iterator<Item = &Prompt> {
        let approved = self.additions.iter().flat_map(|additions| additions.prompts.approved.values());
        approved
            .filter_map(|found| if let Item::Prompt(prompt) = found.item()? { Some(&**prompt) } else { None })
    }

    /// The approved resource templates, in order of `uriTemplate`.
    pub fn resource_templates(&self) -> impl Iterator<Item = &ResourceTemplate> {
        let approved = self.additions.iter().flat_map(|additions| additions.templates.approved.values());
        approved
            .filter_map(|found| if let Item::Template(item) = found.item()? { Some(&**item) } else { None })
    }

    /// The approved instructions.
    pub fn instructions(&self) -> Option<&str> {
        self.additions.as_ref()?.instructions.as_deref()
    }
}
