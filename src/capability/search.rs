//! Finds the first marker of a set that matches a query.

use std::marker::PhantomData;

use typenum::{B0, B1, Equal};

use super::hash::{Bool, Digit, Hash, Order};
use super::marker::Capability;
use super::set::CapabilitySet;
use super::side::Side;
use super::tree::Tree;

/// The first member of `S`, implied ones included, that matches `Q`.
pub type Find<S, Q> = <<S as CapabilitySet>::Tree as Tree>::Find<Q>;

/// The first match in `A`, else in `B`, else in `C`.
pub type FindInOrder<A, B, C, Q> = <<Find<A, Q> as SearchResult>::OrIn<B, Q> as SearchResult>::OrIn<C, Q>;

/// The members of `S` that do not match `Q`.
pub type Without<S, Q> = <<S as CapabilitySet>::Tree as Tree>::Without<Q>;

/// The outcome of a search.
pub trait SearchResult {
    /// What was found, or `()`.
    type Marker;
    type IsMiss: Bool;
    /// This result if it is a hit, and otherwise the outcome of searching `S`.
    type OrIn<S: CapabilitySet, Q: Query>: SearchResult;
}

pub struct Miss;

impl SearchResult for Miss {
    type Marker = ();
    type IsMiss = B1;
    type OrIn<S: CapabilitySet, Q: Query> = Find<S, Q>;
}

pub struct Hit<X>(PhantomData<X>);

impl<X> SearchResult for Hit<X> {
    type Marker = X;
    type IsMiss = B0;
    type OrIn<S: CapabilitySet, Q: Query> = Self;
}

/// A predicate on markers.
pub trait Query {
    type Matches<X: Capability>: Bool;
    /// Which part of a branch with this hash to search first.
    type Direction<Branch: Hash>: Order;
    /// Always `Miss`. Getting it from the query makes the compiler infer the wanted marker before it
    /// finishes searching the empty set, so that the error can name that marker.
    type Miss: SearchResult;
}

/// Matches a marker that has the hash of `Wanted`.
pub struct SameHash<Wanted>(PhantomData<Wanted>);

impl<Wanted: Capability> Query for SameHash<Wanted> {
    type Matches<X: Capability> = <<X::Hash as Hash>::Compare<Wanted::Hash> as Order>::IsEqual;
    type Direction<Branch: Hash> = <Wanted::Hash as Hash>::Compare<Branch>;
    type Miss = <Wanted::Hash as Hash>::Miss;
}

/// Matches a marker that `S` lacks.
pub struct NotIn<S>(PhantomData<S>);

impl<S: CapabilitySet> Query for NotIn<S> {
    type Matches<X: Capability> = <Find<S, SameHash<X>> as SearchResult>::IsMiss;
    type Direction<Branch: Hash> = Equal;
    type Miss = Miss;
}

/// Matches a marker that side `D` does not advertise.
pub struct NotOn<D>(PhantomData<D>);

impl<D: Side> Query for NotOn<D> {
    type Matches<X: Capability> =
        <<<D::Index as Digit>::Compare<<X::Side as Side>::Index> as Order>::IsEqual as Bool>::Not;
    type Direction<Branch: Hash> = Equal;
    type Miss = Miss;
}
