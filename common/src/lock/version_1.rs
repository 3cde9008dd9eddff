//! The JSON of `lockVersion` 1. Users have stored such files, so what this accepts must never change.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::entries::{self, Entry, Tools};
use super::{Document, Section};
use crate::revision::Revision;

pub(super) const VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, bound(deserialize = "T: Entry<Tools>"))]
struct File<T> {
    lock_version: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    server: Option<String>,
    revision: Revision,
    capabilities: BTreeSet<String>,
    #[serde(default)]
    declined_capabilities: BTreeSet<String>,
    #[serde(deserialize_with = "entries::tools")]
    tools: BTreeMap<String, T>,
    #[serde(default)]
    declined_tools: BTreeSet<String>,
}

pub(super) fn parse<T: Entry<Tools>>(text: &str) -> serde_json::Result<Document<T>> {
    let File { server, revision, capabilities, declined_capabilities, tools, declined_tools, .. } =
        serde_json::from_str(text)?;
    let tools = Section { approved: tools, declined: declined_tools };
    Ok(Document { server, revision, capabilities, declined_capabilities, tools, additions: None })
}

pub(super) fn to_json<T: Serialize>(document: Document<T>) -> String {
    let file = File {
        lock_version: VERSION,
        server: document.server,
        revision: document.revision,
        capabilities: document.capabilities,
        declined_capabilities: document.declined_capabilities,
        tools: document.tools.approved,
        declined_tools: document.tools.declined,
    };
    serde_json::to_string_pretty(&file).unwrap_or_default()
}
