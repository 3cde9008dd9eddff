//! Which changes of an approved definition a lock accepts.

use serde::{Deserialize, Serialize};

/// The values of the key `accept`. The library has a public enum with the same variants.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Accept {
    /// No change of meaning.
    #[default]
    Exact,
    /// Changes of the text that a model or a person reads.
    Wording,
    /// Those, and changes that are proven to keep every approved call working.
    Compatible,
}
