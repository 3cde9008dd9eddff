//! Capabilities as types: markers, sets of them, and the search that proves membership.
//!
//! # A guide to this module
//!
//! A **marker** is a type that implements [`Capability`] (`marker.rs`). A **set** is a marker, a
//! tuple of sets or a derived struct (`set.rs`). Each set has one **tree** (`tree.rs`) with markers
//! at its leaves. The compiler walks that tree to decide `S: Has<X>`, and negotiation walks the same
//! tree to list what the peer must have. That is why a type cannot claim more than was checked.
//!
//! Rust has no "these two types differ" test, which a search needs in order to move on. So each
//! marker carries a **hash** of its name and module as a list of typenum digits (`hash.rs`), and hashes
//! can be compared. `Find<S, Q>` (`search.rs`) is the first marker of `S` that matches a query:
//! `Hit<Marker>` or `Miss`. A derived set sorts its members into a balanced tree, so a search takes
//! a logarithmic number of steps and stays far below the recursion limit.
//!
//! The hash only guides the search. Membership is `Find<S, SameHash<X>>: Is<X>`, and `Is<X>` is implemented
//! for `Hit<X>` alone (`membership.rs`). If two markers have the same hash, the search for one may
//! find the other and fail, but one can never prove the other.
//!
//! `Provable` (`provable.rs`) checks a set's side and revisions, once `known.rs` has found that it is a set
//! whose members are known. `aliases.rs` and `wire_name.rs` only choose the words of an error.
//!
//! Type-level functions are written as generic associated types. `Bool::If<T, E>`, for example, is
//! `T` on `B1` and `E` on `B0`. They need no `where` clauses, and the branch not taken is never
//! evaluated.
//!
//! The traits that do the work are public in private modules: other crates can rely on them, but
//! cannot name them, and so cannot implement them.

mod aliases;
pub mod caps;
mod comparison;
pub(crate) mod hash;
pub(crate) mod hash_literal;
pub(crate) mod known;
pub(crate) mod marker;
pub(crate) mod membership;
pub(crate) mod path;
pub(crate) mod provable;
pub mod revision;
mod search;
pub(crate) mod set;
pub(crate) mod side;
pub(crate) mod tree;
pub(crate) mod wire_name;

use std::marker::PhantomData;

/// Holds the type parameters of a proof. It is invariant, because subtyping could otherwise swap
/// one set for another, and it leaves `Send` and `Sync` alone.
pub(crate) type Invariant<T> = PhantomData<fn(T) -> T>;

/// Keeps other crates from implementing a public trait that has `caps::bounds::BuiltIn` as a supertrait.
#[diagnostic::on_unimplemented(
    message = "only the library's own types can implement this trait",
    label = "use one of those in place of `{Self}`: proofs rest on what they mean"
)]
pub trait Sealed {}
