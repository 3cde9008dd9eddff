//! A Model Context Protocol client and server in which using a capability that was not negotiated
//! does not compile.

#![cfg_attr(docsrs, feature(doc_cfg))]

// Lets the macros name this crate from inside it.
extern crate self as mcp_typestate;

mod capability;
pub mod extension;
mod lock;
pub mod negotiation;
pub mod policy;
pub mod protocol;
mod text;

pub use capability::marker::{Capability, CapabilityInfo};
pub use capability::membership::{Has, SubsetOf};
pub use capability::provable::Provable;
pub use capability::set::{CapabilitySet, Intersection};
pub use capability::side::{ClientSide, Role, ServerSide, Side};
pub use capability::{caps, revision};
pub use lock::{Contract, Lock, LockError, TypedTool};
/// Declares a marker for an entry of `extensions` or `experimental`.
///
/// ```
/// use mcp_typestate::Capability;
///
/// #[derive(Capability)]
/// #[capability(extension = "com.example/search")]
/// struct Search;
///
/// #[derive(Capability)]
/// #[capability(experimental = "previews", side = client, since = V2025_06_18)]
/// struct Previews;
///
/// assert_eq!(Search::NAME, "extensions.com.example/search");
/// ```
///
/// | Option | Meaning |
/// |---|---|
/// | `extension = "vendor.prefix/name"` | an entry of `extensions`, which exists from 2026-07-28 |
/// | `experimental = "name"` | an entry of `experimental`, which every revision has |
/// | `side = server` or `side = client` | who advertises it; the server unless given |
/// | `settings = Type` | the object that is advertised with it; any object unless given |
/// | `since = V2025_06_18`, `until = V2025_11_25` | its first and last revision, if it has fewer |
///
/// The [`extension`] module shows how to give it requests and notifications.
pub use mcp_typestate_macros::Capability;
/// Names a set of capabilities. Each field is a marker or another set.
///
/// ```
/// use mcp_typestate::caps::{Prompts, Resources, Tools};
/// use mcp_typestate::CapabilitySet;
///
/// #[derive(CapabilitySet)]
/// struct Reader(Tools, Resources);
///
/// #[derive(CapabilitySet)]
/// struct Assistant(Reader, Prompts);
/// ```
pub use mcp_typestate_macros::CapabilitySet;
pub use negotiation::Proof;
pub use policy::Policy;

/// What generated code refers to. None of it is part of the API.
#[doc(hidden)]
pub mod __private {
    pub use {serde, serde_json, typenum};

    pub use crate::capability::marker::PinnedTool;
    pub use crate::capability::provable::{Concrete, NotRemoved, UserDeclared};
    pub use crate::capability::tree::{Branch, NotASet, SortKey, sorted_order};
}
