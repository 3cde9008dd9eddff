//! Approves and declines one thing at a time.

use std::collections::BTreeSet;

use super::sections::{ADDED_KINDS, capability_of};
use super::{Lock, LockError};
use crate::capability::path::ancestors;
use crate::negotiation::{ItemKind, Record};
use crate::policy::Item;
use crate::text::Escaped;

impl Lock {
    /// Approves a capability, tool, prompt or resource template, or the instructions, as the live `record`
    /// has it. A template's name is its `uriTemplate`, and that of the instructions is not read.
    ///
    /// An item's capability is approved with it. When `prompts` or `resources` itself becomes approved, so do
    /// the prompts or templates on offer, except those that are declined.
    ///
    /// # Errors
    ///
    /// If `record` does not have it, or a lock of this [version](Self::version) cannot hold it.
    #[inline]
    pub fn approve(&mut self, kind: ItemKind, name: &str, record: &Record) -> Result<(), LockError> {
        self.require_kind(kind)?;
        let is_offered = match kind {
            ItemKind::Capability => self.approve_offered_capability(name, record),
            ItemKind::Instructions => self.pin_instructions(record),
            _ => self.approve_offered_item(kind, name, record),
        };
        match kind {
            _ if is_offered => Ok(()),
            ItemKind::Instructions => Err(LockError::of_change("the server offers no instructions")),
            _ => Err(LockError::of_change(format_args!(
                "the server offers no {kind} `{}`",
                Escaped::new(name)
            ))),
        }
    }

    /// Declines what [`approve`](Self::approve) approves, or withdraws its approval.
    ///
    /// # Errors
    ///
    /// If a lock of this [version](Self::version) cannot hold it.
    #[inline]
    pub fn decline(&mut self, kind: ItemKind, name: &str) -> Result<(), LockError> {
        self.require_kind(kind)?;
        if kind == ItemKind::Capability {
            self.decline_capability(name);
        } else {
            self.decline_item(kind, name);
        }
        Ok(())
    }

    /// Withdraws the approval of a tool.
    #[inline]
    pub fn decline_tool(&mut self, name: &str) {
        self.decline_item(ItemKind::Tool, name);
    }

    /// Approves a capability that was declined, with its parents. Returns whether it was declined.
    #[inline]
    pub fn approve_capability(&mut self, path: &str) -> bool {
        let was_declined = self.declined_capabilities.contains(path);
        if was_declined {
            self.insert_capability(path);
        }
        was_declined
    }

    /// Withdraws the approval of a capability and its children. Returns whether it was approved.
    ///
    /// The approved prompts go with `prompts`, and the approved resource templates with `resources`.
    #[inline]
    pub fn decline_capability(&mut self, path: &str) -> bool {
        let is_under = |name: &String| name == path || ancestors(name).any(|above| above == path);
        let (declined, kept): (BTreeSet<_>, _) =
            std::mem::take(&mut self.capabilities).into_iter().partition(is_under);
        self.capabilities = kept;
        let was_approved = !declined.is_empty();
        self.declined_capabilities.extend(declined);
        for kind in ADDED_KINDS.into_iter().filter(|kind| capability_of(*kind) == Some(path)) {
            self.section_mut(kind).into_iter().for_each(|(approved, _)| approved.clear());
        }
        self.drop_unused_exemptions();
        was_approved
    }

    #[inline]
    fn insert_capability(&mut self, path: &str) {
        for path in ancestors(path).chain([path]) {
            self.declined_capabilities.remove(path);
            self.capabilities.insert(path.to_owned());
        }
    }

    #[inline]
    fn approve_offered_capability(&mut self, path: &str, record: &Record) -> bool {
        let is_offered = record.offered_capabilities().contains(path);
        if is_offered {
            let skipped: Vec<_> = ADDED_KINDS.into_iter().filter(|kind| !self.covers(*kind)).collect();
            self.insert_capability(path);
            skipped.into_iter().for_each(|kind| self.pin_offered(kind, record));
        }
        is_offered
    }

    #[inline]
    fn approve_offered_item(&mut self, kind: ItemKind, name: &str, record: &Record) -> bool {
        let live = record.listed.definitions(kind).and_then(|listed| listed.get(name));
        // A stored record has only digests.
        let Some(live) = live.filter(|live| live.item().is_some()) else { return false };
        self.pin(kind, name, live);
        if let Some(capability) = capability_of(kind).filter(|_| !self.covers(kind)) {
            self.insert_capability(capability);
            self.decline_new(kind, record);
        }
        true
    }

    #[inline]
    fn decline_item(&mut self, kind: ItemKind, name: &str) {
        if let Some((approved, declined)) = self.section_mut(kind) {
            approved.remove(name);
            declined.insert(name.to_owned());
        } else if let Some(additions) = &mut self.additions {
            (additions.instructions, additions.declined_instructions) = (None, true);
        }
        self.drop_unused_exemptions();
    }

    #[inline]
    fn require_kind(&mut self, kind: ItemKind) -> Result<(), LockError> {
        match kind {
            ItemKind::Capability | ItemKind::Tool => Ok(()),
            ItemKind::Prompt => self.additions_mut("prompts").map(drop),
            ItemKind::Template => self.additions_mut("resourceTemplates").map(drop),
            ItemKind::Instructions => self.additions_mut(Item::INSTRUCTIONS).map(drop),
            _ => Err(LockError::of_change(format_args!("a lock does not approve or decline a {kind}"))),
        }
    }
}
