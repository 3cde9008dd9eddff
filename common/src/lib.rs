//! What `mcp-typestate` and its macros both know: the revisions, the capabilities, the lock file
//! format, URI templates and escaping. A macro crate cannot depend on the library that uses it, so both
//! depend on this.
//!
//! Nothing here is public API. Both crates pin this one's exact version.

pub mod capability;
pub mod escape;
#[cfg(feature = "lock")]
pub mod lock;
#[cfg(feature = "lock")]
pub mod number;
pub mod path;
pub mod revision;
pub mod text_file;
pub mod uri_template;
