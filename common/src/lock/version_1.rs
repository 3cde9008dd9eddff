//! The JSON of `lockVersion` 1. Users have stored such files, so what this accepts must never change.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::de::{Error as _, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Document, ToolEntry};
use crate::revision::Revision;

pub(super) const VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, bound(deserialize = "T: ToolEntry"))]
struct File<T> {
    lock_version: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    server: Option<String>,
    revision: Revision,
    capabilities: BTreeSet<String>,
    #[serde(default)]
    declined_capabilities: BTreeSet<String>,
    #[serde(deserialize_with = "tools")]
    tools: BTreeMap<String, T>,
    #[serde(default)]
    declined_tools: BTreeSet<String>,
}

pub(super) fn parse<T: ToolEntry>(text: &str) -> serde_json::Result<Document<T>> {
    let File { server, revision, capabilities, declined_capabilities, tools, declined_tools, .. } =
        serde_json::from_str(text)?;
    Ok(Document { server, revision, capabilities, declined_capabilities, tools, declined_tools })
}

pub(super) fn to_json<T: Serialize>(document: Document<T>) -> String {
    let Document { server, revision, capabilities, declined_capabilities, tools, declined_tools } = document;
    let lock_version = VERSION;
    let file =
        File { lock_version, server, revision, capabilities, declined_capabilities, tools, declined_tools };
    serde_json::to_string_pretty(&file).unwrap_or_default()
}

fn tools<'de, D: Deserializer<'de>, T: ToolEntry>(deserializer: D) -> Result<BTreeMap<String, T>, D::Error> {
    deserializer.deserialize_map(ToolsVisitor(BTreeMap::new()))
}

/// serde's own impl for a map would silently keep the last of two tools with one name.
struct ToolsVisitor<T>(BTreeMap<String, T>);

impl<'de, T: ToolEntry> Visitor<'de> for ToolsVisitor<T> {
    type Value = BTreeMap<String, T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object that maps each approved tool's name to its definition")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self::Value, A::Error> {
        while let Some((name, parsed)) = map.next_entry::<String, T::Parsed>()? {
            let error = |problem: &str| A::Error::custom(format!("the tool `{name}` {problem}"));
            if T::name(&parsed) != name {
                return Err(error(&format!("has the `name` `{}`", T::name(&parsed))));
            }
            let tool = T::from_parsed(parsed).map_err(|cause| error(&format!("is unusable ({cause})")))?;
            if self.0.insert(name.clone(), tool).is_some() {
                return Err(error("is there twice"));
            }
        }
        Ok(self.0)
    }
}

impl Serialize for Revision {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.date())
    }
}

impl<'de> Deserialize<'de> for Revision {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_str(RevisionVisitor)
    }
}

/// An error from within a visitor has the position of the value, and not that of the next token.
struct RevisionVisitor;

impl Visitor<'_> for RevisionVisitor {
    type Value = Revision;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the date of a protocol revision")
    }

    fn visit_str<E: serde::de::Error>(self, date: &str) -> Result<Revision, E> {
        Revision::ALL.iter().copied().find(|known| known.date() == date).ok_or_else(|| {
            let dates: Vec<_> = Revision::ALL.iter().map(|known| known.date()).collect();
            E::custom(format!("unknown revision `{date}`, expected one of `{}`", dates.join("`, `")))
        })
    }
}
