//! A marker for each capability of the specification, named after its path on the wire.
//!
//! A marker implies its parent: a set with [`ResourcesSubscribe`] also has [`Resources`]. Where both
//! sides have one path, the client's marker begins with `Client`.

// The table is in `common/src/capability.rs`.
mcp_typestate_macros::core_capabilities!();
