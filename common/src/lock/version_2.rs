//! The JSON of `lockVersion` 2. Users have stored such files, so what this accepts must never change.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::entries::{self, AnyEntry};
use super::{Accept, Additions, Document, Section};
use crate::revision::Revision;

pub(super) const VERSION: u64 = 2;

/// A key that is left out approves nothing.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, bound(deserialize = "T: AnyEntry"))]
struct File<T> {
    lock_version: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    server: Option<String>,
    revision: Revision,
    #[serde(default)]
    accept: Accept,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    exempt: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    client_capabilities: BTreeSet<String>,
    capabilities: BTreeSet<String>,
    #[serde(default)]
    declined_capabilities: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    instructions: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    declined_instructions: bool,
    #[serde(deserialize_with = "entries::tools")]
    tools: BTreeMap<String, T>,
    #[serde(default)]
    declined_tools: BTreeSet<String>,
    #[serde(default, deserialize_with = "entries::prompts", skip_serializing_if = "BTreeMap::is_empty")]
    prompts: BTreeMap<String, T>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    declined_prompts: BTreeSet<String>,
    #[serde(default, deserialize_with = "entries::templates", skip_serializing_if = "BTreeMap::is_empty")]
    resource_templates: BTreeMap<String, T>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    declined_resource_templates: BTreeSet<String>,
}

pub(super) fn parse<T: AnyEntry>(text: &str) -> serde_json::Result<Document<T>> {
    let file: File<T> = serde_json::from_str(text)?;
    Ok(Document {
        server: file.server,
        revision: file.revision,
        capabilities: file.capabilities,
        declined_capabilities: file.declined_capabilities,
        tools: Section { approved: file.tools, declined: file.declined_tools },
        additions: Some(Additions {
            accept: file.accept,
            exempt: file.exempt,
            client_capabilities: file.client_capabilities,
            instructions: file.instructions,
            declined_instructions: file.declined_instructions,
            prompts: Section { approved: file.prompts, declined: file.declined_prompts },
            templates: Section {
                approved: file.resource_templates,
                declined: file.declined_resource_templates,
            },
        }),
    })
}

pub(super) fn to_json<T: Serialize>(document: Document<T>, additions: Additions<T>) -> String {
    let file = File {
        lock_version: VERSION,
        server: document.server,
        revision: document.revision,
        accept: additions.accept,
        exempt: additions.exempt,
        client_capabilities: additions.client_capabilities,
        capabilities: document.capabilities,
        declined_capabilities: document.declined_capabilities,
        instructions: additions.instructions,
        declined_instructions: additions.declined_instructions,
        tools: document.tools.approved,
        declined_tools: document.tools.declined,
        prompts: additions.prompts.approved,
        declined_prompts: additions.prompts.declined,
        resource_templates: additions.templates.approved,
        declined_resource_templates: additions.templates.declined,
    };
    serde_json::to_string_pretty(&file).unwrap_or_default()
}
