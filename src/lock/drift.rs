//! Compares a lock with a server, or with another lock.

use serde_json::json;

use super::Lock;
use super::sections::capability_of;
use crate::capability::path::is_extension;
use crate::capability::revision::RevisionRange;
use crate::negotiation::{Advertisement, Change, Drift, ItemKind, Record};
use crate::{Policy, Role};

impl Lock {
    /// How the server of `record` differs from this lock. A change is [`usable`](Drift::usable) if the
    /// lock accepts it.
    ///
    /// What is declined is no drift, nor is a difference that changes no meaning. In a handshake, a lock that
    /// approves no extension counts as declining them all. A lock of version 2 skips the prompts and templates whose capability
    /// it does not approve, and the lists that `record` lacks: that of a `Client::survey` has them all.
    #[inline]
    pub fn drift(&self, record: &Record) -> Vec<Drift> {
        let mut found = self.compare(record, false);
        found.retain(|drift| drift.change != Change::Appeared || !self.declines(drift.kind, &drift.name));
        found
    }

    /// How what `newer` approves differs from what this lock approves, with no server. A change is
    /// [`usable`](Drift::usable) if this lock accepts it.
    ///
    /// What only `newer` approves has appeared, even if this lock declines it. Prompts, resource templates and
    /// instructions are compared if both locks have version 2. The settings are not compared.
    #[inline]
    pub fn diff(&self, newer: &Lock) -> Vec<Drift> {
        self.compare(&newer.to_record(), true)
    }

    #[inline]
    fn compare(&self, record: &Record, is_other_lock: bool) -> Vec<Drift> {
        let mut found = Drift::of_revision(Some(self.revision), record);
        if let Some(agreed) = record.decision.revision {
            let mut offered = record.offered_capabilities();
            // Such a lock may have been written when a handshake had no extensions to decline.
            if !is_other_lock && agreed.has_handshake() && !self.capabilities().any(is_extension) {
                offered.retain(|name| !is_extension(name));
            }
            found.extend(Drift::of_names(ItemKind::Capability, &self.capabilities, &offered, record));
            for kind in ItemKind::LISTED {
                let is_skipped = kind != ItemKind::Tool && !is_other_lock && !self.covers(kind);
                let is_known = kind == ItemKind::Tool
                    || record.listed.definitions(kind).is_some()
                    || capability_of(kind).is_some_and(|capability| !offered.contains(capability));
                if let Some((approved, _)) = self.section(kind).filter(|_| is_known && !is_skipped) {
                    found.extend(Drift::of_items(kind, approved, record));
                }
            }
            if self.additions.is_some() {
                found.extend(Drift::of_instructions(self.instructions(), record));
            }
        }
        let policy = self.policy();
        for drift in &mut found {
            // What is new, gone or listed with two definitions has no differences.
            drift.usable =
                !drift.differences.is_empty() && policy.accepts(drift.kind, &drift.name, &drift.differences);
        }
        found
    }

    /// The record of a server that offers just what this lock approves.
    #[inline]
    fn to_record(&self) -> Record {
        let answer = json!({"instructions": self.instructions()});
        let mut server = Advertisement::from_initialize_result(&answer).with_tools(self.tools().cloned());
        if self.additions.is_some() {
            server = server
                .with_prompt_definitions(self.prompts().cloned())
                .with_resource_templates(self.resource_templates().cloned());
        }
        let mut record = Record::new(Role::Client, RevisionRange::ALL, Policy::allow_all());
        record.set_peer(&server.info);
        record.decision.revision = Some(self.revision);
        record.decision.effective.clone_from(&self.capabilities);
        record
    }
}
