//! The identity of a tool's, a prompt's or a resource template's definition.

use std::fmt;
use std::sync::Arc;

use mcp_typestate_common::number::normalize_numbers;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;
use sha2::{Digest as _, Sha256};

use crate::capability::marker::PinnedTool;
use crate::compat::{self, Difference, Kind};
use crate::protocol::{Prompt, ResourceTemplate, Tool};

/// The SHA-256 of a whole definition, unknown fields included, as compact JSON with sorted keys. It
/// reads `sha256:` and 64 hex digits.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Digest([u8; 32]);

/// A digest, with the item itself where it is available. Only the digest is stored and compared.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Definition {
    pub digest: Digest,
    #[serde(skip)]
    item: Option<Arc<Item>>,
}

/// Something that a server lists and that can be pinned.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(untagged)]
pub(crate) enum Item {
    Tool(Arc<Tool>),
    Prompt(Box<Prompt>),
    Template(Box<ResourceTemplate>),
}

impl From<Tool> for Item {
    fn from(tool: Tool) -> Self {
        Item::Tool(Arc::new(tool))
    }
}

impl From<Prompt> for Item {
    fn from(prompt: Prompt) -> Self {
        Item::Prompt(Box::new(prompt))
    }
}

impl From<ResourceTemplate> for Item {
    fn from(template: ResourceTemplate) -> Self {
        Item::Template(Box::new(template))
    }
}

impl Item {
    /// Its name, or a template's `uriTemplate`.
    pub(crate) fn key(&self) -> &str {
        match self {
            Item::Tool(tool) => &tool.name,
            Item::Prompt(prompt) => &prompt.name,
            Item::Template(template) => &template.uri_template,
        }
    }

    fn kind(&self) -> Kind {
        match self {
            Item::Tool(_) => Kind::Tool,
            Item::Prompt(_) => Kind::Prompt,
            Item::Template(_) => Kind::Template,
        }
    }

    fn canonical(&self) -> Result<Value, serde_json::Error> {
        let mut value = serde_json::to_value(self)?;
        normalize_numbers(&mut value)?;
        value.sort_all_objects();
        Ok(value)
    }
}

impl Definition {
    /// Matches no item.
    const NONE: Definition = Definition { digest: Digest([0; 32]), item: None };

    /// Fails for JSON that cannot be parsed into a `Value`, such as a number too large for an `f64`.
    pub(crate) fn of(item: impl Into<Item>) -> Result<Self, serde_json::Error> {
        let item = item.into();
        let digest = Digest(Sha256::digest(item.canonical()?.to_string()).into());
        Ok(Definition { digest, item: Some(Arc::new(item)) })
    }

    /// An item that has no digest gets one that matches nothing.
    pub(crate) fn of_own(item: impl Into<Item>) -> (String, Self) {
        let item = item.into();
        (item.key().to_owned(), Definition::of(item).unwrap_or(Definition::NONE))
    }

    pub(crate) fn item(&self) -> Option<&Item> {
        self.item.as_deref()
    }

    pub(crate) fn tool(&self) -> Option<&Arc<Tool>> {
        if let Item::Tool(tool) = self.item()? { Some(tool) } else { None }
    }

    /// The JSON from which the digest was computed, unless only the digest is known.
    pub(crate) fn canonical(&self) -> Option<Value> {
        self.item()?.canonical().ok()
    }

    /// Empty if either definition has only its digest.
    pub(crate) fn differences(&self, after: &Definition) -> Vec<Difference> {
        let all = self.item().zip(self.canonical().zip(after.canonical()));
        all.map(|(item, (before, after))| compat::compare(item.kind(), &before, &after)).unwrap_or_default()
    }
}

impl PartialEq for Definition {
    fn eq(&self, other: &Self) -> bool {
        self.digest == other.digest
    }
}

impl Eq for Definition {}

impl PinnedTool {
    /// Has only the digest, which is computed on first use.
    pub(crate) fn definition(&self) -> Definition {
        let parse = || {
            serde_json::from_str::<Tool>(self.json)
                .and_then(Definition::of)
                .unwrap_or(Definition::NONE)
                .digest
                .0
        };
        Definition { digest: Digest(*self.digest.get_or_init(parse)), item: None }
    }
}

/// Sorts keys and normalizes numbers, so that equal values serialize to equal text.
pub(crate) fn make_canonical(value: &mut Value) {
    // A number that is out of range stays as it was written.
    let _ = normalize_numbers(value);
    value.sort_all_objects();
}

impl Digest {
    fn parse(text: &str) -> Option<Self> {
        let hex = text.strip_prefix("sha256:").filter(|hex| hex.len() == 64)?;
        let mut bytes = [0; 32];
        for (index, byte) in bytes.iter_mut().enumerate() {
            *byte = u8::from_str_radix(hex.get(2 * index..2 * index + 2)?, 16).ok()?;
        }
        Some(Digest(bytes))
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("sha256:")?;
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for Digest {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Digest {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Digest::parse(&String::deserialize(deserializer)?)
            .ok_or_else(|| serde::de::Error::custom("a digest is `sha256:` and 64 hex digits"))
    }
}
