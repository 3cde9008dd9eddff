//! The folders in which a client wants a server to work.

use super::RawJson;
use crate::revision::Revision::V2025_06_18;

wire_object! {
    /// A folder or a file.
    pub struct Root {
        /// Its `file://` URI.
        uri: String,
    } optional {
        /// A name for people.
        name: String,
        /// Metadata.
        #[serde(rename = "_meta")]
        meta: RawJson where V2025_06_18..,
    }

    /// The answer to `roots/list`.
    pub struct ListRootsResult {
        /// The roots.
        roots: Vec<Root>,
    } optional {
        /// Metadata.
        #[serde(rename = "_meta")]
        meta: RawJson,
    }
}
