//! Sets of markers.

use std::collections::HashSet;
use std::marker::PhantomData;

use super::known::{Both, Concrete};
use super::marker::{Capability, CapabilityInfo};
use super::search::{NotIn, Without};
use super::tree::{Empty, Leaf, Pair, Tree};

/// A set of capabilities, as a type.
///
/// | Type | Members |
/// |---|---|
/// | `()` | none |
/// | a marker | that capability and its parents |
/// | a tuple of up to sixteen sets | their union |
/// | a struct with [`#[derive(CapabilitySet)]`](macro@crate::CapabilitySet) | the union of its fields |
/// | [`Intersection<A, B>`] | those in both |
///
/// ```
/// use mcp_typestate::CapabilitySet;
/// use mcp_typestate::caps::{ResourcesSubscribe, Tools};
///
/// let names: Vec<_> = <(Tools, ResourcesSubscribe)>::members().iter().map(|member| member.name()).collect();
/// assert_eq!(names, ["resources", "resources.subscribe", "tools"]);
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a capability or a set of capabilities",
    label = "use a marker from `mcp_typestate::caps`, a tuple of them, or a struct that derives `CapabilitySet`"
)]
pub trait CapabilitySet: Sized + 'static {
    #[doc(hidden)]
    type Tree: Tree;

    /// Each member once, parents included, in order of name.
    fn members() -> Vec<CapabilityInfo> {
        members_of::<Self>()
    }
}

/// The capabilities that the runtime check requires of a peer. It reads the tree, not
/// [`CapabilitySet::members`], which a hand-written impl could override.
pub(crate) fn members_of<S: CapabilitySet>() -> Vec<CapabilityInfo> {
    let mut members = Vec::new();
    S::Tree::collect(&mut members);
    sorted_unique(members)
}

fn sorted_unique(mut members: Vec<CapabilityInfo>) -> Vec<CapabilityInfo> {
    let mut seen = HashSet::new();
    members.retain(|member| seen.insert(member.marker()));
    members.sort_by_key(CapabilityInfo::name);
    members
}

#[diagnostic::do_not_recommend]
impl<X: Capability> CapabilitySet for X {
    type Tree = Leaf<X>;
}

macro_rules! tuples {
    () => {
        #[diagnostic::do_not_recommend]
        impl CapabilitySet for () {
            type Tree = Empty;
        }

        #[diagnostic::do_not_recommend]
        impl Concrete for () {
            type Witness = ();
        }
    };
    ($first:ident $($rest:ident)*) => {
        #[diagnostic::do_not_recommend]
        impl<$first: CapabilitySet, $($rest: CapabilitySet),*> CapabilitySet for ($first, $($rest,)*) {
            type Tree = tuples!(@tree $first $($rest)*);
        }

        #[diagnostic::do_not_recommend]
        impl<$first: Concrete, $($rest: Concrete),*> Concrete for ($first, $($rest,)*) {
            type Witness = Both<$first, ($($rest,)*)>;
        }

        tuples!($($rest)*);
    };
    (@tree $first:ident $second:ident) => { Pair<$first, $second> };
    (@tree $first:ident $($rest:ident)*) => { Pair<$first, ($($rest,)*)> };
}

tuples!(A B C D E F G H I J K L M N O P);

/// The capabilities that are in both `A` and `B`.
#[derive(Debug)]
pub struct Intersection<A, B>(PhantomData<(A, B)>);

// A derive would require the same of `A` and `B`, which a tool's struct or a named set may not have.
impl<A, B> Clone for Intersection<A, B> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<A, B> Copy for Intersection<A, B> {}

#[diagnostic::do_not_recommend]
impl<A: CapabilitySet, B: CapabilitySet> CapabilitySet for Intersection<A, B> {
    type Tree = <Without<A, NotIn<B>> as CapabilitySet>::Tree;
}

#[diagnostic::do_not_recommend]
impl<A: Concrete, B: Concrete> Concrete for Intersection<A, B> {
    type Witness = Both<A, B>;
}
