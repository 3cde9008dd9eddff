//! The messages of `initialize` and `server/discover`.

use super::RawJson;
use crate::revision::Revision::{V2025_06_18, V2025_11_25};

/// The reserved keys of `_meta`, from 2026-07-28.
pub(crate) mod meta_key {
    pub(crate) const PROTOCOL_VERSION: &str = "io.modelcontextprotocol/protocolVersion";
    pub(crate) const CLIENT_CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
    pub(crate) const CLIENT_INFO: &str = "io.modelcontextprotocol/clientInfo";
    pub(crate) const SERVER_INFO: &str = "io.modelcontextprotocol/serverInfo";
    pub(crate) const LOG_LEVEL: &str = "io.modelcontextprotocol/logLevel";
    pub(crate) const SUBSCRIPTION_ID: &str = "io.modelcontextprotocol/subscriptionId";

    /// Whether the library sets `key` itself, ignoring case.
    pub(crate) fn is_reserved(key: &str) -> bool {
        let own = [
            PROTOCOL_VERSION,
            CLIENT_CAPABILITIES,
            CLIENT_INFO,
            LOG_LEVEL,
            SUBSCRIPTION_ID,
            "progressToken",
            crate::protocol::digest_check::IF_MATCH,
        ];
        own.iter().any(|own| own.to_uppercase() == key.to_uppercase())
    }
}

wire_object! {
    /// How a client or a server introduces itself. Nothing in it is verified.
    pub struct Implementation {
        /// A name for programs.
        name: String,
        /// Its version.
        #[serde(default)]
        version: String,
    } optional {
        /// A name for people.
        title: String where V2025_06_18..,
        /// What it does.
        description: String where V2025_11_25..,
        /// Its web site.
        website_url: String where V2025_11_25..,
        /// Icons for it.
        icons: Vec<Icon> where V2025_11_25..,
    }

    /// A picture for a user interface.
    pub struct Icon {
        /// An `https:` or `data:` URI.
        src: String,
    } optional {
        /// Its media type.
        mime_type: String,
        /// Its sizes, such as `48x48` or `any`.
        sizes: Vec<String>,
        /// The background that it suits: `light` or `dark`.
        theme: String,
    }

    /// The answer to `initialize`.
    pub struct InitializeResult {
        /// The revision that the server wants to use.
        protocol_version: String,
        /// What it advertises.
        capabilities: RawJson,
        /// Who it is.
        server_info: Implementation,
    } optional {
        /// How to use it, written for the model.
        instructions: String,
        /// Metadata.
        #[serde(rename = "_meta")]
        meta: RawJson,
    }

    /// The answer to `server/discover`.
    pub struct DiscoverResult {
        /// The revisions that the server speaks.
        supported_versions: Vec<String>,
        /// What it advertises.
        capabilities: RawJson,
    } optional {
        /// How to use it, written for the model.
        instructions: String,
        /// For how many milliseconds the answer stays fresh.
        #[serde(default, deserialize_with = "super::lenient::milliseconds")]
        ttl_ms: i64,
        /// Who may share the answer.
        cache_scope: CacheScope,
        /// The kind of result.
        result_type: ResultType,
        /// Metadata, with who the server is.
        #[serde(rename = "_meta")]
        meta: RawJson,
    }
}

wire_enum! {
    /// Who may be served a cached result.
    pub enum CacheScope {
        /// Only the caller who asked for it.
        Private = "private",
        /// Anyone.
        Public = "public",
    }

    /// The kind of a result, from 2026-07-28. The library sets it and acts on it.
    pub enum ResultType {
        /// The request is done.
        Complete = "complete",
        /// The server needs input, and the request must be sent again.
        InputRequired = "input_required",
        /// The request goes on as a task.
        Task = "task",
    }
}
