//! Puts an extension's wire name into the error for a set that lacks it.
//!
//! A message must be a literal on a trait, so the macros generate a trait for each extension's marker. Generic
//! code cannot name that trait. [`FoundIn`] therefore has a parameter for the outcome of the search, and only
//! each marker's own impl for [`Absent`] asks for it.

use typenum::{B0, B1};

use super::known::{Decoy, Never};
use super::marker::Capability;
use super::membership::Has;
use super::search::{Find, SameHash, SearchResult};
use super::set::CapabilitySet;

/// The same as <code>S: [Has]&lt;Self&gt;</code>, for an extension's marker.
// This message is shown where the set or the marker is generic, and so the search has no outcome.
#[diagnostic::on_unimplemented(
    message = "the extension `{Self}` has not been proven here",
    label = "with a generic set `S`, require `Has<{Self}>`, check with `.try_as::<{Self}>()`, or write a union in the order `({Self}, S)`"
)]
pub trait ProvenIn<S>: MemberOf<S> {}

impl<X: SoughtIn<S> + FoundIn<S, <X as SoughtIn<S>>::Outcome>, S> ProvenIn<S> for X {}

/// The condition behind [`ProvenIn`]. The macros implement it for [`Absent`].
pub trait FoundIn<S, Outcome>: MemberOf<S> + SoughtIn<S> {}

#[diagnostic::do_not_recommend]
impl<X: Capability, S: Has<X>> FoundIn<S, Present> for X {}

#[doc(hidden)]
#[diagnostic::do_not_recommend]
impl<X: Capability, S: Has<X>> FoundIn<S, Decoy<()>> for X {}

/// Keeps a hand-written impl of [`ProvenIn`] or [`FoundIn`] from proving anything.
pub trait MemberOf<S> {}

#[diagnostic::do_not_recommend]
impl<X: Capability, S: Has<X>> MemberOf<S> for X {}

/// The search for this marker in `S` has an outcome. Its error is never shown, because that of [`FoundIn`] covers it.
pub trait SoughtIn<S, K = ()> {
    /// [`Present`] or [`Absent`].
    type Outcome;
}

impl<X: Capability, S: CapabilitySet> SoughtIn<S> for X
where
    IsMiss<S, X>: Settled,
{
    type Outcome = <IsMiss<S, X> as Settled>::Outcome;
}

impl<X, S, K> SoughtIn<S, K> for X
where
    Decoy<(X, K)>: Never,
{
    type Outcome = Absent;
}

type IsMiss<S, X> = <Find<S, SameHash<X>> as SearchResult>::IsMiss;

pub trait Settled {
    type Outcome;
}

impl Settled for B0 {
    type Outcome = Present;
}

impl Settled for B1 {
    type Outcome = Absent;
}

#[derive(Debug)]
pub enum Present {}

/// The outcome of a search for a marker that the set lacks.
#[derive(Debug)]
pub enum Absent {}
