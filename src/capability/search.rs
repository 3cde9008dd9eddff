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
pub type FindInOrder<A, B, C, Q> = <<Find<A, Q> as Answer>::OrIn<B, Q> as Answer>::OrIn<C, Q>;

/// The members of `S` that do not match `Q`.
pub type Without<S, Q> = <<S as CapabilitySet>::Tree as Tree>::Without<Q>;

/// The outcome of a search.
pub trait Answer {
    /// What was found, or `()`.
    type Marker;
    type IsMiss: Bool;
    /// This answer if it is a hit, and otherwise the outcome of searching `S`.
    type OrIn<S: CapabilitySet, Q: Query>: Answer;
}

pub struct Miss;

impl Answer for Miss {
    type Marker = ();
    type IsMiss = B1;
    type OrIn<S: CapabilitySet, Q: Query> = Find<S, Q>;
}

pub struct Hit<X>(PhantomData<X>);

impl<X> Answer for Hit<X> {
    type Marker = X;
    type IsMiss = B0;
    type OrIn<S: CapabilitySet, Q: Query> = Self;
}

/// A question about one marker.
pub trait Query {
    type Matches<X: Capability>: Bool;
    /// On which side of a branch with this hash a match is most likely to be.
    type Direction<Branch: Hash>: Order;
    /// Always `Miss`. Asking the query for it holds a search of `()` back until the wanted marker has
    /// been inferred, so that the error names it.
    type Miss: Answer;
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
    type Matches<X: Capability> = <Find<S, SameHash<X>> as Answer>::IsMiss;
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
