//! `Has` and `SubsetOf`.

use typenum::B0;

use super::marker::Capability;
use super::search::{Find, Hit, SameHash, SearchResult};
use super::set::CapabilitySet;
use super::tree::{Branch, Empty, Leaf, Pair, Tree};

/// The set proves capability `X`, and so its parents too.
///
/// This is the bound for code that works with any session that has what it needs:
///
/// ```
/// use mcp_typestate::caps::{Resources, ResourcesSubscribe};
/// use mcp_typestate::{Has, Proof};
///
/// fn index<S: Has<Resources>>(_: &Proof<S>) {}
///
/// // `resources.subscribe` implies `resources`.
/// fn watch<S: Has<ResourcesSubscribe>>(proof: &Proof<S>) {
///     index(proof);
/// }
/// ```
///
/// It cannot be implemented by hand: it holds exactly when `X` is a member of the set.
#[diagnostic::on_unimplemented(
    message = "the capability `{X}` has not been proven here",
    label = "needs `{X}`",
    note = "if the set lacks `{X}`, add it, or check at run time with `.try_with::<{X}>()`",
    note = "with a generic set `S`, require `Has<{X}>`, check with `.try_as::<{X}>()`, or write a union in the order `({X}, S)`"
)]
pub trait Has<X: Capability>: Proves<X> {}

#[diagnostic::do_not_recommend]
impl<S: Proves<X>, X: Capability> Has<X> for S {}

/// Every member of this set is also in `S`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a subset of `{S}`",
    label = "this can only drop capabilities",
    note = "if `{S}` lacks a member, add it, or on a client or a context check for it at run time with `try_with`",
    note = "if a set is generic, check with `.try_as::<{Self}>()`, clone a handle that has this set, or add `where {Self}: SubsetOf<{S}>`"
)]
pub trait SubsetOf<S>: ProvenBy<S> {}

#[diagnostic::do_not_recommend]
impl<T: ProvenBy<S>, S> SubsetOf<S> for T {}

/// The condition behind [`SubsetOf`]. It has a name so that errors show that name, and not the search.
pub trait ProvenBy<S>: CapabilitySet<Tree: AllIn<S>> {}

#[diagnostic::do_not_recommend]
impl<T: CapabilitySet<Tree: AllIn<S>>, S> ProvenBy<S> for T {}

/// Holds when a search found exactly the type `X`, and not just a marker with the same hash.
pub trait Is<X>: SearchResult<IsMiss = B0> {}

impl<X> Is<X> for Hit<X> {}

/// `X` itself is a member. The condition is a supertrait bound, so that generic code can rely on it
/// without repeating it.
pub trait Contains<X: Capability>: CapabilitySet<Tree: Tree<Find<SameHash<X>>: Is<X>>> {}

#[diagnostic::do_not_recommend]
impl<S: CapabilitySet, X: Capability> Contains<X> for S where Find<S, SameHash<X>>: Is<X> {}

/// A marker whose parent is `P`. As a supertrait, it lets generic code get `Has<P>` from `Has<Self>`.
pub trait ChildOf<P>: CapabilitySet<Tree: Tree<Parent = P>> {}

#[diagnostic::do_not_recommend]
impl<X: Capability<Parent = P>, P> ChildOf<P> for X {}

/// The parent of `X`, or `X` itself if it has none.
type Up<X> = <<X as CapabilitySet>::Tree as Tree>::Parent;

/// `X` and its parents are members. The longest path, `tasks.requests.tools.call`, has four levels.
pub trait Proves<X: Capability>:
    Contains<X> + Contains<Up<X>> + Contains<Up<Up<X>>> + Contains<Up<Up<Up<X>>>>
{
}

#[diagnostic::do_not_recommend]
impl<S, X: Capability> Proves<X> for S where
    S: Contains<X> + Contains<Up<X>> + Contains<Up<Up<X>>> + Contains<Up<Up<Up<X>>>>
{
}

/// Every leaf of this tree is a member of `S`.
pub trait AllIn<S> {}

impl<S> AllIn<S> for Empty {}

// A search finds `X` only at its own leaf, which brings all that `X` implies into `S`.
impl<S: Contains<X>, X: Capability> AllIn<S> for Leaf<X> {}

impl<S, A: CapabilitySet<Tree: AllIn<S>>, B: CapabilitySet<Tree: AllIn<S>>> AllIn<S> for Pair<A, B> {}

impl<S, Below, At, Above> AllIn<S> for Branch<Below, At, Above>
where
    Below: CapabilitySet<Tree: AllIn<S>>,
    At: CapabilitySet<Tree: AllIn<S>>,
    Above: CapabilitySet<Tree: AllIn<S>>,
{
}
