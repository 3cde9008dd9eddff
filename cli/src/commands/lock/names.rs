//! The names in a lock and in the options of `lock`, for each kind of thing that can be approved.

use std::collections::BTreeSet;

use mcp_typestate::Lock;
use mcp_typestate::negotiation::ItemKind;

use crate::args;
use crate::offer::INSTRUCTIONS;

/// In the order in which options are applied. An item that is named comes before its capability, since
/// approving `prompts` first would approve every prompt.
pub const KINDS: [ItemKind; 5] =
    [ItemKind::Tool, ItemKind::Prompt, ItemKind::Template, ItemKind::Instructions, ItemKind::Capability];

/// The approved and the declined names of one kind of item.
#[derive(Default)]
pub struct Names<'a> {
    pub approved: BTreeSet<&'a str>,
    pub declined: BTreeSet<&'a str>,
}

impl<'a> Names<'a> {
    /// Without a lock there are none.
    pub fn of(lock: Option<&'a Lock>, kind: ItemKind) -> Self {
        lock.map_or_else(Names::default, |lock| Names {
            approved: lock.approved(kind).collect(),
            declined: lock.declined(kind).collect(),
        })
    }

    /// What the command line says to approve and to decline.
    pub fn asked(arguments: &'a args::Lock, kind: ItemKind) -> Self {
        let (allow, decline) = match kind {
            ItemKind::Capability => (&arguments.allow_capability, &arguments.decline_capability),
            ItemKind::Tool => (&arguments.allow, &arguments.decline),
            ItemKind::Prompt => (&arguments.allow_prompt, &arguments.decline_prompt),
            ItemKind::Template => (&arguments.allow_template, &arguments.decline_template),
            _ => {
                let named_if = |is_given: bool| is_given.then_some(INSTRUCTIONS).into_iter().collect();
                let (approved, declined) =
                    (named_if(arguments.allow_instructions), named_if(arguments.decline_instructions));
                return Names { approved, declined };
            }
        };
        let [approved, declined] = [allow, decline].map(|names| names.iter().map(String::as_str).collect());
        Names { approved, declined }
    }

    pub fn all(&self) -> BTreeSet<&'a str> {
        &self.approved | &self.declined
    }
}

/// The options that approve and decline this kind of thing.
pub fn options_for(kind: ItemKind) -> Option<[&'static str; 2]> {
    Some(match kind {
        ItemKind::Capability => ["--allow-capability PATH", "--decline-capability PATH"],
        ItemKind::Tool => ["--allow NAME", "--decline NAME"],
        ItemKind::Prompt => ["--allow-prompt NAME", "--decline-prompt NAME"],
        ItemKind::Template => ["--allow-template URI_TEMPLATE", "--decline-template URI_TEMPLATE"],
        ItemKind::Instructions => ["--allow-instructions", "--decline-instructions"],
        _ => return None,
    })
}

/// The value of `--exempt` for the difference at `path` of an item.
pub fn exemption_for(kind: ItemKind, name: &str, path: &str) -> String {
    match kind {
        ItemKind::Tool => format!("tools.{name}.{path}"),
        ItemKind::Prompt => format!("prompts.{name}.{path}"),
        ItemKind::Template => format!("resourceTemplates.{name}.{path}"),
        _ => INSTRUCTIONS.to_owned(),
    }
}
