//! A search extension, declared with the public API alone. `examples/extension.rs` serves and calls it.

use mcp_typestate::extension::{ExtensionMethod, ExtensionNotification, ExtensionRequest};
use mcp_typestate::{Capability, extension_method};
use serde::{Deserialize, Serialize};

/// The server can search.
#[derive(Capability)]
#[capability(extension = "com.example/search", settings = SearchSettings)]
pub struct Search;

/// The client shows how a search is going.
#[derive(Capability)]
#[capability(extension = "com.example/search-status", side = client)]
pub struct SearchStatus;

/// What a server advertises with [`Search`].
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SearchSettings {
    /// The most hits that one query gives.
    pub most_hits: usize,
}

/// A request for the documents that hold a text.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Query {
    /// The text.
    pub text: String,
}

/// The answer to a [`Query`].
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Hits {
    /// The documents.
    pub documents: Vec<String>,
}

impl ExtensionRequest for Query {
    const METHOD: ExtensionMethod = extension_method!("com.example/search/query");
    type Capability = Search;
    type Result = Hits;
}

/// Tells the server of a document to search from now on.
#[derive(Debug, Serialize, Deserialize)]
pub struct Index {
    /// Its text.
    pub document: String,
}

impl ExtensionNotification for Index {
    const METHOD: ExtensionMethod = extension_method!("notifications/com.example/search/index");
    type Capability = Search;
}

/// Tells the client how much was searched.
#[derive(Debug, Serialize, Deserialize)]
pub struct Scanned {
    /// The number of documents.
    pub count: usize,
}

impl ExtensionNotification for Scanned {
    const METHOD: ExtensionMethod = extension_method!("notifications/com.example/search/scanned");
    type Capability = SearchStatus;
}
