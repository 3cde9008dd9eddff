//! What a server offers, in the form of a lock, which has each item's whole definition.

use std::collections::BTreeMap;

use mcp_typestate::Lock;
use mcp_typestate::negotiation::{ItemKind, Record};

/// The name that the library gives a server's instructions.
pub const INSTRUCTIONS: &str = "instructions";

/// A lock that approves all that `record` has. `None` if no revision was agreed.
pub fn everything(record: &Record) -> Option<Lock> {
    Lock::new(record, |_| true)
}

/// What each approved item of a lock tells a model.
#[derive(Default)]
pub struct Descriptions<'a>(BTreeMap<(ItemKind, &'a str), &'a str>);

impl<'a> Descriptions<'a> {
    pub fn of(lock: Option<&'a Lock>) -> Self {
        let Some(lock) = lock else { return Descriptions::default() };
        let tools = lock.tools().map(|tool| (ItemKind::Tool, &tool.name, &tool.description));
        let prompts = lock.prompts().map(|prompt| (ItemKind::Prompt, &prompt.name, &prompt.description));
        let templates =
            lock.resource_templates().map(|item| (ItemKind::Template, &item.uri_template, &item.description));
        let items = tools.chain(prompts).chain(templates);
        let described =
            items.filter_map(|(kind, name, text)| Some(((kind, name.as_str()), text.as_deref()?)));
        let instructions = lock.instructions().map(|text| ((ItemKind::Instructions, INSTRUCTIONS), text));
        Descriptions(described.chain(instructions).collect())
    }

    pub fn get<'s>(&'s self, kind: ItemKind, name: &'s str) -> Option<&'s str> {
        self.0.get(&(kind, name)).copied()
    }
}
