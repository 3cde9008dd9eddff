//! Makes a lock from what a server offers, and brings it up to date.

use std::collections::{BTreeMap, BTreeSet};

use mcp_typestate_common::lock::Additions;

use super::Lock;
#[cfg(any(feature = "contract", feature = "validation"))]
use super::order::keep_order;
use super::sections::ADDED_KINDS;
use crate::Role;
use crate::capability::path::{is_extension, revisions};
use crate::negotiation::{ItemKind, Record};
use crate::policy::{Definition, Item};
use crate::protocol::Tool;

impl Lock {
    /// Pins the server of a live `record`, with all its effective capabilities. Each tool is
    /// approved or declined as `approve` says. `None` if no revision was agreed.
    ///
    /// The record of a `Client::survey` gives a lock of version 2, which also approves the prompts,
    /// resource templates and instructions, and names the capabilities that the client declared. Any
    /// other record lacks those lists, and gives a lock of version 1.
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
    /// tool is declined, and a changed one keeps its old definition. Everything else that is new is
    /// declined. What the server no longer has stays until it is declined,
    /// except for a capability that the revision does not have, and for an extension that the server
    /// does not offer in the handshake to which the lock moves.
    ///
    /// A changed tool's required arguments keep their order, and so do those of a generated `new`. That needs
    /// the feature `contract` or `validation`; without them the server's order is taken, and a warning is logged.
    ///
    /// The record of a `Client::survey` upgrades a lock of version 1. That lock restricted no prompt,
    /// template or instructions, so those on offer are approved, as in a [new](Self::new) lock.
    pub fn update(&mut self, record: &Record, mut approve: impl FnMut(&Tool) -> bool) {
        self.server.clone_from(&record.server.name);
        self.update_capabilities(record);
        for (name, live) in record.listed.tools.iter().flatten() {
            let is_current =
                self.tools.get(name).is_some_and(|old| old == live || old.differences(live).is_empty());
            if !is_current && live.tool().is_some_and(|tool| approve(tool)) {
                self.pin(ItemKind::Tool, name, live);
            }
        }
        if self.additions.is_none() && record.listed.is_survey() {
            let client_capabilities = record.decision.provided.clone();
            self.additions = Some(Additions { client_capabilities, ..Additions::default() });
            ADDED_KINDS.into_iter().for_each(|kind| self.pin_offered(kind, record));
        }
        [ItemKind::Tool].into_iter().chain(ADDED_KINDS).for_each(|kind| self.decline_new(kind, record));
    }

    /// Forgets what was approved and declined, and decides again as [`new`](Self::new) does. The settings
    /// and the order of arguments are kept.
    pub fn reset(&mut self, record: &Record, mut approve: impl FnMut(&Tool) -> bool) {
        let listed = record.listed.tools.iter().flatten();
        let approved = listed.filter(|(_, live)| live.tool().is_some_and(|tool| approve(tool)));
        let approved: BTreeSet<_> = approved.map(|(name, _)| name).collect();
        self.tools.retain(|name, _| approved.contains(name));
        self.declined_tools.clear();
        self.capabilities.clone_from(&record.decision.effective);
        self.declined_capabilities.clear();
        // Any other record does not say what has become of the prompts and templates.
        for kind in ADDED_KINDS.into_iter().filter(|_| record.listed.is_survey()) {
            let live = record.listed.definitions(kind).filter(|_| self.covers(kind));
            if let Some((approved, declined)) = self.section_mut(kind) {
                approved.retain(|name, _| live.is_some_and(|live| live.contains_key(name)));
                declined.clear();
            } else if let Some(additions) = &mut self.additions {
                additions.declined_instructions = false;
                additions.instructions.take_if(|_| record.listed.instructions() == Some(None));
            }
            self.pin_offered(kind, record);
        }
        self.update(record, |tool| approved.contains(&tool.name));
        self.drop_unused_exemptions();
    }

    #[inline]
    fn update_capabilities(&mut self, record: &Record) {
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
        if let Some(additions) = &mut self.additions {
            let exists =
                |name: &String| revisions(Role::Client, name).is_some_and(|all| all.contains(self.revision));
            additions.client_capabilities.retain(exists);
        }
    }

    /// Approves `live`. If the approved definition differs from it only in exempt text, or not in meaning,
    /// that one stays, so that the file and the generated code do not change for nothing.
    #[inline]
    pub(super) fn pin(&mut self, kind: ItemKind, name: &str, live: &Definition) {
        let is_as_good = |old: &Definition| {
            old == live || old.differences(live).iter().all(|found| self.exempts(kind, name, found))
        };
        let definition = match self.section(kind).and_then(|(approved, _)| approved.get(name)) {
            Some(old) if is_as_good(old) => return,
            Some(old) => keep_order(name, old, live),
            None => live.clone(),
        };
        if let Some((approved, declined)) = self.section_mut(kind) {
            declined.remove(name);
            approved.insert(name.to_owned(), definition);
        }
    }

    /// Approves the instructions of `record`, unless the approved ones are exempt. Returns whether it has any.
    #[inline]
    pub(super) fn pin_instructions(&mut self, record: &Record) -> bool {
        let is_exempt = self.exemptions().any(|path| path == Item::INSTRUCTIONS);
        let (Some(additions), Some(Some(live))) = (&mut self.additions, record.listed.instructions()) else {
            return false;
        };
        additions.declined_instructions = false;
        if !is_exempt || additions.instructions.is_none() {
            additions.instructions = Some(live.to_owned());
        }
        true
    }

    /// Approves all that `record` has of this kind, except what is declined.
    #[inline]
    pub(super) fn pin_offered(&mut self, kind: ItemKind, record: &Record) {
        if kind == ItemKind::Instructions {
            self.pin_instructions(record);
        } else if self.covers(kind) {
            for (name, live) in record.listed.definitions(kind).into_iter().flatten() {
                if live.item().is_some() && !self.declines(kind, name) {
                    self.pin(kind, name, live);
                }
            }
        }
    }

    /// Declines all that `record` has of this kind, except what is approved.
    #[inline]
    pub(super) fn decline_new(&mut self, kind: ItemKind, record: &Record) {
        if kind == ItemKind::Instructions {
            if let (Some(additions), Some(Some(_))) = (&mut self.additions, record.listed.instructions()) {
                additions.declined_instructions = additions.instructions.is_none();
            }
        } else if (kind == ItemKind::Tool || self.covers(kind))
            && let Some((approved, declined)) = self.section_mut(kind)
        {
            declined.extend(record.listed.names(kind).filter(|name| !approved.contains_key(*name)).cloned());
        }
    }
}

/// A build that cannot judge schemas would take a reordered one for a change, so it pins the server's order.
#[cfg(not(any(feature = "contract", feature = "validation")))]
fn keep_order(name: &str, _approved: &Definition, live: &Definition) -> Definition {
    tracing::warn!(
        "the required arguments of `{}` now have the server's order; review each call of a `new` that was \
         generated for it, or turn on the feature `contract` of mcp-typestate, which keeps the approved order",
        crate::text::Escaped::new(name)
    );
    live.clone()
}
