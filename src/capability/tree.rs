//! The tree behind every set. The compile-time proof and the runtime check both walk it.

use std::marker::PhantomData;

use typenum::{U0, tarr};

use super::caps::Tools;
use super::hash::{Bool, Hash, Order};
use super::marker::{Capability, CapabilityInfo};
use super::provable::{AddedLast, Availability, AvailabilityOf, RemovedFirst};
use super::search::{Find, Query, SearchResult, Without};
use super::set::CapabilitySet;

pub trait Tree {
    /// Where this tree sorts among the members of a derived set.
    type SortKey: Hash;
    /// The parent of a marker. Any other set gives `Tools` as a placeholder, so that the mistake
    /// `Has<(A, B)>` gives one error, not two.
    type Parent: Capability;
    type Find<Q: Query>: SearchResult;
    type Without<Q: Query>: CapabilitySet;
    /// The member that came into the protocol last.
    type Newest: Availability;
    /// The member that left the protocol first.
    type FirstRemoved: Availability;
    /// Appends every member, each after those that it implies. A member may occur twice.
    fn collect(members: &mut Vec<CapabilityInfo>);
}

type TreeOf<S> = <S as CapabilitySet>::Tree;
type LowestKey = tarr![U0];

pub struct Empty;

impl Tree for Empty {
    type SortKey = LowestKey;
    type Parent = Tools;
    type Find<Q: Query> = Q::Miss;
    type Without<Q: Query> = ();
    type Newest = AvailabilityOf<()>;
    type FirstRemoved = AvailabilityOf<()>;

    fn collect(_: &mut Vec<CapabilityInfo>) {}
}

/// One marker, with all that it implies.
pub struct Leaf<X>(PhantomData<X>);

impl<X: Capability> Tree for Leaf<X> {
    type SortKey = X::Hash;
    type Parent = X::Parent;
    type Find<Q: Query> = <Q::Matches<X> as Bool>::HitOrImplied<X, Q>;
    type Without<Q: Query> = <Q::Matches<X> as Bool>::IfSet<Without<X::Implies, Q>, X>;
    // For a marker that every revision has, these give `()`. The check of `()` passes even when the
    // revision is a type parameter.
    type Newest = AddedLast<AvailabilityOf<()>, AvailabilityOf<X>>;
    type FirstRemoved = RemovedFirst<AvailabilityOf<()>, AvailabilityOf<X>>;

    fn collect(members: &mut Vec<CapabilityInfo>) {
        TreeOf::<X::Implies>::collect(members);
        members.push(CapabilityInfo::of::<X>());
    }
}

/// A union that is searched from left to right. `B` is not searched when `A` has a match, so
/// `B` may be a type parameter. `A` may be one too, if a bound says that it has the match.
pub struct Pair<A, B>(PhantomData<(A, B)>);

impl<A: CapabilitySet, B: CapabilitySet> Tree for Pair<A, B> {
    type SortKey = LowestKey;
    type Parent = Tools;
    // Not `OrIn`: for a generic `A`, a bound tells the compiler only `IsMiss`.
    type Find<Q: Query> = <<Find<A, Q> as SearchResult>::IsMiss as Bool>::FindOr<B, Q, Find<A, Q>>;
    type Without<Q: Query> = (Without<A, Q>, Without<B, Q>);
    type Newest = AddedLast<<A::Tree as Tree>::Newest, <B::Tree as Tree>::Newest>;
    type FirstRemoved = RemovedFirst<<A::Tree as Tree>::FirstRemoved, <B::Tree as Tree>::FirstRemoved>;

    fn collect(members: &mut Vec<CapabilityInfo>) {
        A::Tree::collect(members);
        B::Tree::collect(members);
    }
}

/// A node of a derived set's search tree. The order only picks the part that is tried first, so a
/// wrong order is slow but never unsound.
pub struct Branch<Below, At, Above>(PhantomData<(Below, At, Above)>);

impl<Below: CapabilitySet, At: CapabilitySet, Above: CapabilitySet> Tree for Branch<Below, At, Above> {
    type SortKey = LowestKey;
    type Parent = Tools;
    type Find<Q: Query> = <Q::Direction<<At::Tree as Tree>::SortKey> as Order>::Search<Below, At, Above, Q>;
    type Without<Q: Query> = (Without<At, Q>, (Without<Below, Q>, Without<Above, Q>));
    type Newest = AddedLast<<At::Tree as Tree>::Newest, <Pair<Below, Above> as Tree>::Newest>;
    type FirstRemoved =
        RemovedFirst<<At::Tree as Tree>::FirstRemoved, <Pair<Below, Above> as Tree>::FirstRemoved>;

    fn collect(members: &mut Vec<CapabilityInfo>) {
        Below::Tree::collect(members);
        At::Tree::collect(members);
        Above::Tree::collect(members);
    }
}

/// `SortKey::<S>::VALUE` is the number by which a derived set sorts its member `S`.
#[derive(Debug)]
pub struct SortKey<S>(PhantomData<S>);

impl<S: CapabilitySet> SortKey<S> {
    /// The hash of a marker, and zero for any other set.
    pub const VALUE: u64 = <S::Tree as Tree>::SortKey::VALUE;
    /// Takes precedence over [`NotASet::IS_SET`], because it is an inherent constant.
    pub const IS_SET: bool = true;
}

/// Fallback constants for a field that is not a set, so that the mistake is reported once, at the field.
pub trait NotASet {
    /// Any number will do.
    const VALUE: u64 = 0;
    /// Picks the empty [`Field`].
    const IS_SET: bool = false;
}

impl<S> NotASet for SortKey<S> {}

/// A field of a derived set. If it is not a set it counts as empty, so that using the set adds no errors.
#[derive(Debug)]
pub struct Field<S, const IS_SET: bool>(PhantomData<S>);

#[diagnostic::do_not_recommend]
impl<S: CapabilitySet> CapabilitySet for Field<S, true> {
    type Tree = S::Tree;
}

#[diagnostic::do_not_recommend]
impl<S: 'static> CapabilitySet for Field<S, false> {
    type Tree = Empty;
}

/// The indices of `keys` in ascending order of key, by Shell sort. The compiler caches constant
/// evaluation, but would redo a type-level sort at each use.
pub const fn sorted_order<const N: usize>(keys: [u64; N]) -> [usize; N] {
    let mut order = [0; N];
    let mut next = 0;
    while next < N {
        order[next] = next;
        next += 1;
    }
    let mut gap = N;
    while gap > 1 {
        gap = gap / 3 + 1;
        next = gap;
        while next < N {
            let mut place = next;
            while place >= gap && keys[order[place - gap]] > keys[order[place]] {
                (order[place - gap], order[place]) = (order[place], order[place - gap]);
                place -= gap;
            }
            next += 1;
        }
    }
    order
}

#[cfg(test)]
mod tests {
    use super::sorted_order;

    #[test]
    fn orders_indices_by_key() {
        assert_eq!(sorted_order([50, 10, 40, 20, 70, 30, 60]), [1, 3, 5, 2, 0, 6, 4]);
        assert_eq!(sorted_order([]), [0; 0]);
    }
}
