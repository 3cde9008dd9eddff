//! Lock files, which pin one server as it was when it was reviewed.

mod error;
#[cfg(feature = "contract")]
mod file;
mod format;
mod policy;
mod project;
mod settings;

use std::collections::{BTreeMap, BTreeSet};

use mcp_typestate_common::lock::Additions;

pub use error::LockError;
pub use project::{LockFile, ProjectLock};

use crate::Role;
use crate::capability::path::{ancestors, is_extension, revisions};
use crate::negotiation::{Change, Drift, ItemKind, Record};
use crate::policy::{Definition, Item};
use crate::protocol::{Prompt, ResourceTemplate, Tool};
use crate::revision::Revision;

/// One server's revision, its approved capabilities, the whole definition of each approved tool, and
/// the names of what was seen and declined.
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
    /// Pins the server of a live `record`, with all its effective capabilities. Each tool is
    /// approved or declined as `approve` says. `None` if no revision was agreed.
    pub fn new(record: &Record, approve: impl FnMut(&Tool) -> bool) -> Option<Self> {
        let mut lock = Lock {
            server: None,
            revision: record.decision.revision?,
            capabilities: record.decision.effective.clone(),
            declined_capabilities: BTreeSet::new(),
            tools: BTreeMap::new(),
            declined_tools: BTreeSet::new(),
            additions: None,
        };
        lock.update(record, approve);
        Some(lock)
    }

    /// Updates the lock from a live `record`, and pins that record's revision.
    ///
    /// `approve` is asked about each tool that is not approved in its current form. If it says no, a new
    /// tool is declined, and a changed one keeps its old definition and so stays withheld. New
    /// capabilities are declined. What the server no longer has stays until it is declined,
    /// except for a capability that the revision does not have, and for an extension that the server
    /// does not offer in the handshake to which the lock moves.
    pub fn update(&mut self, record: &Record, mut approve: impl FnMut(&Tool) -> bool) {
        self.server.clone_from(&record.server.name);
        let had_handshake = self.revision.has_handshake();
        self.revision = record.decision.revision.unwrap_or(self.revision);
        let moves_to_handshake = self.revision.has_handshake() && !had_handshake;
        let offered = record.offered_capabilities();
        self.capabilities.retain(|name| {
            let is_left_behind = moves_to_handshake && is_extension(name) && !offered.contains(name);
            let revisions = revisions(Role::Server, name);
            !is_left_behind && revisions.is_some_and(|revisions| revisions.contains(self.revision))
        });
        self.declined_capabilities.extend(offered.difference(&self.capabilities).cloned());
        let unapproved = record.listed.ambiguous_tools.iter().filter(|name| !self.tools.contains_key(*name));
        self.declined_tools.extend(unapproved.cloned());
        for (name, live) in record.listed.tools.iter().flatten() {
            if self.tools.get(name) != Some(live) && live.tool().is_some_and(|tool| approve(tool)) {
                self.declined_tools.remove(name);
                self.tools.insert(name.clone(), live.clone());
            } else if !self.tools.contains_key(name) {
                self.declined_tools.insert(name.clone());
            }
        }
    }

    /// Withdraws the approval of a tool.
    pub fn decline_tool(&mut self, name: &str) {
        self.tools.remove(name);
        self.declined_tools.insert(name.to_owned());
    }

    /// Approves a capability that was declined, with its parents. Returns whether it was declined.
    pub fn approve_capability(&mut self, path: &str) -> bool {
        let was_declined = self.declined_capabilities.contains(path);
        for path in ancestors(path).chain([path]).filter(|_| was_declined) {
            self.declined_capabilities.remove(path);
            self.capabilities.insert(path.to_owned());
        }
        was_declined
    }

    /// Withdraws the approval of a capability and its children. Returns whether it was approved.
    pub fn decline_capability(&mut self, path: &str) -> bool {
        let is_under = |name: &String| name == path || ancestors(name).any(|above| above == path);
        let (declined, kept): (BTreeSet<_>, _) =
            std::mem::take(&mut self.capabilities).into_iter().partition(is_under);
        self.capabilities = kept;
        let was_approved = !declined.is_empty();
        self.declined_capabilities.extend(declined);
        was_approved
    }

    /// How the server of `record` differs from this lock. A declined item does not count as drift.
    ///
    /// In a handshake, a lock that approves no extension counts as declining them all.
    pub fn drift(&self, record: &Record) -> Vec<Drift> {
        let mut found = Drift::of_revision(Some(self.revision), record);
        if let Some(agreed) = record.decision.revision {
            let mut offered = record.offered_capabilities();
            // Such a lock may have been written when a handshake had no extensions to decline.
            if agreed.has_handshake() && !self.capabilities().any(is_extension) {
                offered.retain(|name| !is_extension(name));
            }
            found.extend(Drift::of_names(ItemKind::Capability, &self.capabilities, &offered, record));
            found.extend(Drift::of_items(ItemKind::Tool, &self.tools, record));
        }
        found.retain(|drift| {
            let declined =
                if drift.kind == ItemKind::Tool { &self.declined_tools } else { &self.declined_capabilities };
            drift.change != Change::Appeared || !declined.contains(&drift.name)
        });
        for drift in &mut found {
            drift.usable = false;
        }
        found
    }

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
