//! How a listing of tools or prompts is stored in the record.

use std::collections::HashSet;

use super::listing::Page;
use crate::negotiation::{ItemKind, Record};
use crate::protocol::{ListPromptsResult, ListToolsResult, Prompt, Tool};

/// A list that the record holds.
pub(crate) trait Recorded: Page {
    const KIND: ItemKind;
    /// Whether `record` holds exactly these items already.
    fn is_in(items: &[Self::Item], record: &Record) -> bool;
    fn store(items: &[Self::Item], record: &mut Record);
}

impl Recorded for ListToolsResult {
    const KIND: ItemKind = ItemKind::Tool;

    fn is_in(items: &[Tool], record: &Record) -> bool {
        let mut names = HashSet::with_capacity(items.len());
        record.listed.ambiguous_tools.is_empty()
            && record.listed.tools.as_ref().is_some_and(|tools| tools.len() == items.len())
            && items
                .iter()
                .all(|tool| record.listed.tool(&tool.name) == Some(tool) && names.insert(&tool.name))
    }

    fn store(items: &[Tool], record: &mut Record) {
        let mut warnings = Vec::new();
        record.listed.set_tools(items.iter().cloned(), &mut warnings);
        record.warn_all(warnings);
        record.listed.pin_named_tools(&mut record.policy);
    }
}

impl Recorded for ListPromptsResult {
    const KIND: ItemKind = ItemKind::Prompt;

    fn is_in(items: &[Prompt], record: &Record) -> bool {
        record.listed.prompts == Some(items.iter().map(|prompt| prompt.name.clone()).collect())
    }

    fn store(items: &[Prompt], record: &mut Record) {
        record.listed.prompts = Some(items.iter().map(|prompt| prompt.name.clone()).collect());
    }
}
