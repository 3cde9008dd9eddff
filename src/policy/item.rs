//! The kinds of things that a peer offers, and those of them that can be pinned.

use std::fmt;
use std::sync::Arc;

use mcp_typestate_common::number::normalize_numbers;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::protocol::{Prompt, ResourceTemplate, Tool};

/// A kind of thing that a peer may offer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ItemKind {
    /// A revision of the protocol.
    Revision,
    /// A capability.
    Capability,
    /// A method.
    Method,
    /// A tool.
    Tool,
    /// A prompt.
    Prompt,
    /// A resource. Also a template of them, where it is judged by the URIs that it makes.
    Resource,
    /// A resource template, where it is judged by its definition. Its name is its `uriTemplate`.
    Template,
    /// The server's `instructions`.
    Instructions,
}

/// Something that a server says and that can be pinned.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(untagged)]
pub(crate) enum Item {
    Tool(Arc<Tool>),
    Prompt(Box<Prompt>),
    Template(Box<ResourceTemplate>),
    /// `None` if the server has none.
    Instructions(Option<String>),
}

/// A wire type that a server lists, and that a policy can hold to a definition.
pub(crate) trait Listable: Into<Item> + Clone + PartialEq + Serialize + DeserializeOwned {
    const KIND: ItemKind;

    /// Its name, or a template's `uriTemplate`.
    fn key(&self) -> &str;

    fn from_item(item: &Item) -> Option<&Self>;
}

macro_rules! listable {
    ($($ty:ident: $variant:ident, by $key:ident;)*) => {$(
        impl From<$ty> for Item {
            fn from(item: $ty) -> Self {
                Item::$variant(item.into())
            }
        }

        impl Listable for $ty {
            const KIND: ItemKind = ItemKind::$variant;

            fn key(&self) -> &str {
                &self.$key
            }

            fn from_item(item: &Item) -> Option<&Self> {
                if let Item::$variant(item) = item { Some(item) } else { None }
            }
        }
    )*};
}

listable! {
    Tool: Tool, by name;
    Prompt: Prompt, by name;
    ResourceTemplate: Template, by uri_template;
}

impl ItemKind {
    /// The kinds that a server lists with their definitions.
    pub(crate) const LISTED: [ItemKind; 3] = [ItemKind::Tool, ItemKind::Prompt, ItemKind::Template];
}

impl Item {
    /// The name under which the instructions appear in a refusal, in drift and in an exemption.
    pub(crate) const INSTRUCTIONS: &str = "instructions";

    /// Its name, or a template's `uriTemplate`.
    pub(crate) fn key(&self) -> &str {
        match self {
            Item::Tool(tool) => &tool.name,
            Item::Prompt(prompt) => &prompt.name,
            Item::Template(template) => &template.uri_template,
            Item::Instructions(_) => Item::INSTRUCTIONS,
        }
    }

    /// Its JSON, with sorted keys and normalized numbers.
    pub(super) fn canonical(&self) -> Result<Value, serde_json::Error> {
        let mut value = serde_json::to_value(self)?;
        normalize_numbers(&mut value)?;
        value.sort_all_objects();
        Ok(value)
    }
}

impl fmt::Display for ItemKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            ItemKind::Revision => "revision",
            ItemKind::Capability => "capability",
            ItemKind::Method => "method",
            ItemKind::Tool => "tool",
            ItemKind::Prompt => "prompt",
            ItemKind::Resource => "resource",
            ItemKind::Template => "resource template",
            ItemKind::Instructions => "text",
        })
    }
}
