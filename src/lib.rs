//! A Model Context Protocol client and server in which using a capability that was not negotiated
//! does not compile.
//!
//! ```no_run
//! # #[cfg(feature = "client")]
//! # async fn run() -> Result<(), Box<dyn std::error::Error>> {
//! use mcp_typestate::caps::{Prompts, Resources, Tools};
//! use mcp_typestate::{Client, Policy};
//!
//! let client = Client::builder("indexer", "1.0")
//!     .policy(Policy::allow_tools(["search"]))
//!     .connect::<(Tools, Resources)>(std::process::Command::new("notes_server"))
//!     .await?; // a proven client, or a list of all that is missing
//!
//! client.resources_list().await?;
//! // `client.prompts_list()` does not compile: "the server's `prompts` capability has not been proven here".
//! if let Ok(client) = client.try_with::<Prompts>() {
//!     client.prompts_list().await?;
//! }
//! # Ok(()) }
//! ```
//!
//! | To | See |
//! |---|---|
//! | learn the library | the [`manual`] |
//! | call a server | [`Client`], [`client::ClientBuilder`], [`transport`] |
//! | write a server | [`server`] |
//! | say what a peer must have | [`caps`], [`CapabilitySet`](trait@CapabilitySet), [`Has`], [`revision`] |
//! | say what may be used | [`Policy`], [`Lock`], [`contract!`] |
//! | add messages of your own | [`extension`] |
//! | get a proof from another SDK's JSON | [`negotiation`] |
//!
//! # Features
//!
//! `client`, `server` and `contract` are on by default. `http-client` and `http-server` add Streamable HTTP, and
//! `validation` checks values against JSON Schemas. Judging a change of a schema needs `contract` or `validation`.
//! With no feature, the crate is its types and pure negotiation, and has no async runtime.

#![cfg_attr(docsrs, feature(doc_cfg))]
// The lower layers serve both roles and every transport, so only a build with all can tell what is unused.
#![cfg_attr(not(all(feature = "http-client", feature = "http-server")), allow(dead_code, unused_imports))]

// Lets the macros name this crate from inside it.
extern crate self as mcp_typestate;

#[cfg(any(feature = "client", feature = "server"))]
mod advice;
mod capability;
#[cfg(feature = "client")]
pub mod client;
mod compat;
#[cfg(any(feature = "client", feature = "server"))]
mod connection;
mod contract;
#[cfg(any(feature = "client", feature = "server"))]
mod error;
pub mod extension;
mod json;
mod lock;
pub mod negotiation;
pub mod policy;
pub mod protocol;
#[cfg(feature = "server")]
pub mod server;
mod sync;
mod text;
#[cfg(any(feature = "client", feature = "server"))]
pub mod transport;
#[cfg(feature = "validation")]
mod validation;

pub use capability::marker::{Capability, CapabilityInfo};
pub use capability::membership::{Has, SubsetOf};
pub use capability::provable::Provable;
pub use capability::set::{CapabilitySet, Intersection};
pub use capability::side::{ClientSide, Role, ServerSide, Side};
pub use capability::{caps, revision};
#[cfg(feature = "client")]
pub use client::Client;
#[cfg(any(feature = "client", feature = "server"))]
pub use connection::Limits;
pub use contract::{Contract, TypedPrompt, TypedTaskTool, TypedTemplate, TypedTool};
#[cfg(any(feature = "client", feature = "server"))]
pub use error::{Closed, Error};
#[cfg(feature = "contract")]
pub use lock::{BrokenConsumer, Consumer};
pub use lock::{Lock, LockError, LockFile, ProjectLock};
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
/// | `extension = "vendor.prefix/name"` | an entry of `extensions`; from 2026-07-28 unless `since` is given |
/// | `experimental = "name"` | an entry of `experimental`, which every revision has |
/// | `side = server` or `side = client` | who advertises it; the server unless given |
/// | `settings = Type` | the object that is advertised with it; any object unless given |
/// | `since = V2025_06_18`, `until = V2025_11_25` | its first and last revision; an earlier `since` puts an extension in `initialize` too |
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
/// Turns a [lock file](Lock) into a module of types, so that the compiler checks each use of a tool,
/// a prompt or a resource template.
///
/// The path is relative to your `Cargo.toml`. The macro never connects to a server, and your crate
/// is rebuilt when the file changes.
///
/// ```
/// use mcp_typestate::{Has, Proof, contract};
///
/// contract!(pub mod notes = "tests/contract/notes.mcp.lock");
///
/// // A tool's struct is its arguments. `client.call(search)` gives a `notes::search::Output`.
/// let search = notes::Search::new("rust").with_limit(5);
/// assert_eq!(search, notes::Search { query: "rust".into(), limit: Some(5), order: None, tag: None });
///
/// // It is also a marker, so a library can ask for just the tools that it uses.
/// fn index<S: Has<notes::Search>>(server: &Proof<S, notes::Revision>) {}
/// ```
///
/// | In the module | What it is |
/// |---|---|
/// | `Contract` | the set of all that is approved; a [`Contract`], for `connect_contract` |
/// | `Capabilities` | the set of the approved capabilities alone |
/// | `Revision` | the pinned [revision] |
/// | `policy()` | the lock file's [policy](Lock::policy) |
/// | `GitLog`, for the tool `git_log` | its arguments and its marker; a [`TypedTool`] |
/// | `git_log::Output` | its result, if it has an output schema; its other types are beside it |
/// | `prompts::…` | the arguments and the marker of each prompt; a [`TypedPrompt`] |
/// | `templates::…` | the variables and the marker of each resource template; a [`TypedTemplate`] |
/// | `caps::…` | a marker for each entry of `extensions` and `experimental` |
///
/// | Option, after the path | Effect |
/// |---|---|
/// | `only = [search, "add-note"]` | just these items get types, and `Contract` requires just these |
/// | `server = "git"` | the module is for this server of a [project's lock](ProjectLock) |
/// | `service` | adds the server's trait `Service`, its `Context`, `service(..)` and `mock()`; equal schemas give one type, and a bounded integer gets the narrowest type |
///
/// Each struct has public fields, `new` for the required ones, and a `with_` method for each of the
/// others. What has no Rust type becomes a [`serde_json::Value`], and the field's documentation says
/// why. `cargo doc --open` shows all that was generated, and `docs/contracts.md` has the rules.
#[cfg(feature = "contract")]
pub use mcp_typestate_macros::contract;
pub use negotiation::Proof;
pub use policy::Policy;
#[cfg(feature = "server")]
pub use server::Server;

/// What generated code refers to. None of it is part of the API.
#[doc(hidden)]
pub mod __private {
    pub use {serde, serde_json, typenum};

    #[cfg(feature = "contract")]
    pub mod contract {
        pub use crate::contract::support::*;
        #[cfg(feature = "server")]
        pub use crate::server::{mock::mock, service::methods::service};
    }

    pub use crate::capability::hash_literal::{Hash, Tail, digits, tail_digits};
    pub use crate::capability::known::Concrete;
    pub use crate::capability::marker::PinnedTool;
    pub use crate::capability::provable::{NoWarning, NotRemoved, share_a_revision};
    pub use crate::capability::tree::{Branch, Field, NotASet, SortKey, sorted_order};
    pub use crate::{Capability, ClientSide, ServerSide, caps, revision};
}

#[cfg(all(doc, feature = "client", feature = "server", feature = "contract"))]
pub mod manual;

#[cfg(all(doctest, feature = "client", feature = "server", feature = "contract"))]
#[doc = include_str!("../README.md")]
mod readme {}
