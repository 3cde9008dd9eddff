//! Resources, their templates and their contents.

use super::{Annotations, CacheScope, Icon, RawJson, ResultType};
use crate::revision::Revision::{V2025_06_18, V2025_11_25, V2026_07_28};

wire_object! {
    /// Something that a server can read.
    pub struct Resource {
        /// Its address.
        uri: String,
        /// A name for programs.
        #[serde(default)]
        name: String,
    } optional {
        /// A name for people.
        title: String where V2025_06_18..,
        /// What it holds.
        description: String,
        /// Its media type.
        mime_type: String,
        /// Its size in bytes.
        #[serde(default, deserialize_with = "super::lenient::optional_integer")]
        size: i64,
        /// Hints for the client.
        annotations: Annotations,
        /// Icons for it.
        icons: Vec<Icon> where V2025_11_25..,
        /// Metadata.
        #[serde(rename = "_meta")]
        meta: RawJson where V2025_06_18..,
    }

    /// A family of resources.
    pub struct ResourceTemplate {
        /// Their addresses, as an RFC 6570 template.
        uri_template: String,
        /// A name for programs.
        #[serde(default)]
        name: String,
    } optional {
        /// A name for people.
        title: String where V2025_06_18..,
        /// What they hold.
        description: String,
        /// Their media type, if they share one.
        mime_type: String,
        /// Hints for the client.
        annotations: Annotations,
        /// Icons for them.
        icons: Vec<Icon> where V2025_11_25..,
        /// Metadata.
        #[serde(rename = "_meta")]
        meta: RawJson where V2025_06_18..,
    }

    /// What a resource holds: either `text` or `blob`.
    pub struct ResourceContents {
        /// The resource's address.
        uri: String,
    } optional {
        /// Its media type.
        mime_type: String,
        /// The contents of a text resource.
        text: String,
        /// The contents of a binary resource, in Base64.
        blob: String,
        /// Metadata.
        #[serde(rename = "_meta")]
        meta: RawJson where V2025_06_18..,
    } shaped by default_to_empty_text;

    /// The answer to `resources/read`.
    pub struct ReadResourceResult {
        /// The resource, or its parts.
        contents: Vec<ResourceContents>,
    } optional {
        /// For how many milliseconds the contents stay fresh.
        #[serde(default, deserialize_with = "super::lenient::milliseconds")]
        ttl_ms: i64 where V2026_07_28..,
        /// Who may share them.
        cache_scope: CacheScope where V2026_07_28..,
        /// The kind of result.
        result_type: ResultType where V2026_07_28..,
        /// Metadata.
        #[serde(rename = "_meta")]
        meta: RawJson,
    }
}

wire_page! {
    /// One page of resources.
    pub struct ListResourcesResult { resources: Resource }
}

wire_page! {
    /// One page of resource templates.
    pub struct ListResourceTemplatesResult { resource_templates: ResourceTemplate }
}

impl ReadResourceResult {
    /// The text parts, with a newline between them.
    pub fn text(&self) -> String {
        self.contents.iter().filter_map(|part| part.text.as_deref()).collect::<Vec<_>>().join("\n")
    }
}

/// `uri`, and each resource that it may be a part of: `a/b#c` is within `a/b`, `a/` and `a`.
pub(crate) fn enclosing_uris(uri: &str) -> impl Iterator<Item = &str> {
    uri.match_indices(['/', '?', '#']).flat_map(|(at, _)| [&uri[..at], &uri[..=at]]).chain([uri])
}

/// The schema requires either `text` or `blob`.
fn default_to_empty_text(contents: &mut ResourceContents, _: crate::revision::Revision) {
    if contents.blob.is_none() {
        contents.text.get_or_insert_default();
    }
}
