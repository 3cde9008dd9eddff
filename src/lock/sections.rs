//! Reads a lock by kind of item.

use std::collections::{BTreeMap, BTreeSet};

use mcp_typestate_common::lock::Section;

use super::Lock;
use crate::capability::path::ancestors;
use crate::negotiation::ItemKind;
use crate::policy::{Definition, Item};

/// What only version 2 pins.
pub(super) const ADDED_KINDS: [ItemKind; 3] = [ItemKind::Prompt, ItemKind::Template, ItemKind::Instructions];

type Approved = BTreeMap<String, Definition>;

impl Lock {
    /// The names of what is approved of one kind, in order. Those of capabilities are wire paths, that of
    /// a template is its `uriTemplate`, and that of the instructions is `instructions`.
    pub fn approved(&self, kind: ItemKind) -> impl Iterator<Item = &str> {
        let capabilities = (kind == ItemKind::Capability).then_some(&self.capabilities).into_iter().flatten();
        let items = self.section(kind).into_iter().flat_map(|(approved, _)| approved.keys());
        let instructions = self.instructions().filter(|_| kind == ItemKind::Instructions);
        capabilities.chain(items).map(String::as_str).chain(instructions.map(|_| Item::INSTRUCTIONS))
    }

    /// The names of what was seen and declined of one kind, as in [`approved`](Self::approved).
    pub fn declined(&self, kind: ItemKind) -> impl Iterator<Item = &str> {
        let instructions = kind == ItemKind::Instructions && self.declines(kind, Item::INSTRUCTIONS);
        let names = self.declined_names(kind).into_iter().flatten();
        names.map(String::as_str).chain(instructions.then_some(Item::INSTRUCTIONS))
    }

    pub(super) fn declines(&self, kind: ItemKind, name: &str) -> bool {
        match kind {
            ItemKind::Instructions => {
                self.additions.as_ref().is_some_and(|added| added.declined_instructions)
            }
            _ => self.declined_names(kind).is_some_and(|names| names.contains(name)),
        }
    }

    /// Whether the capability that items of this kind need is approved.
    pub(super) fn covers(&self, kind: ItemKind) -> bool {
        capability_of(kind).is_none_or(|needed| {
            self.capabilities().any(|path| path == needed || ancestors(path).any(|above| above == needed))
        })
    }

    /// The approved definitions and the declined names, for a kind that has definitions in this version.
    pub(super) fn section(&self, kind: ItemKind) -> Option<(&Approved, &BTreeSet<String>)> {
        let Section { approved, declined } = match kind {
            ItemKind::Tool => return Some((&self.tools, &self.declined_tools)),
            ItemKind::Prompt => &self.additions.as_ref()?.prompts,
            ItemKind::Template => &self.additions.as_ref()?.templates,
            _ => return None,
        };
        Some((approved, declined))
    }

    pub(super) fn section_mut(&mut self, kind: ItemKind) -> Option<(&mut Approved, &mut BTreeSet<String>)> {
        let Section { approved, declined } = match kind {
            ItemKind::Tool => return Some((&mut self.tools, &mut self.declined_tools)),
            ItemKind::Prompt => &mut self.additions.as_mut()?.prompts,
            ItemKind::Template => &mut self.additions.as_mut()?.templates,
            _ => return None,
        };
        Some((approved, declined))
    }

    fn declined_names(&self, kind: ItemKind) -> Option<&BTreeSet<String>> {
        match kind {
            ItemKind::Capability => Some(&self.declined_capabilities),
            _ => self.section(kind).map(|(_, declined)| declined),
        }
    }
}

/// The capability under which a server lists items of this kind.
pub(super) fn capability_of(kind: ItemKind) -> Option<&'static str> {
    match kind {
        ItemKind::Tool => Some("tools"),
        ItemKind::Prompt => Some("prompts"),
        ItemKind::Template => Some("resources"),
        _ => None,
    }
}
