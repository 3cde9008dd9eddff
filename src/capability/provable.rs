//! Checks at compile time that a set belongs to one side and exists in a range of revisions.

use std::marker::PhantomData;

use typenum::U15;

use super::comparison::{NewestAtLeast, OldestAtMost};
use super::hash::{Bool, Digit, Order};
use super::marker::Capability;
use super::revision::{Pin, Revision, V2024_11_05};
use super::search::{Find, NotOn, SearchResult};
use super::set::CapabilitySet;
use super::side::Side;
use super::tree::Tree;

/// A peer on side `D` could advertise every member of this set, each in some revision of `V`.
///
/// Negotiation and `try_with` ask for it, so that a requirement that can never be met does not
/// compile. Whether the revision that is really agreed has each member is checked at run time.
///
/// You write this bound only in code that is generic over the set that it negotiates, or that is
/// generic over the revision and names a capability that some revisions lack.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not known to be a set of `{D}` capabilities that exist in `{V}`",
    label = "use markers from `caps`; in generic code, add `where {Self}: Provable<{D}, {V}>`"
)]
pub trait Provable<D, V>: CapabilitySet {
    /// Seals the trait: no other crate can name the argument's type. The runtime check compares wire
    /// paths, and both sides have `tasks`, so a hand-written impl could let one side's capability prove
    /// the other's.
    #[doc(hidden)]
    fn implemented_by_the_library_alone(_: Private);
}

pub struct Private;

impl<S: Concrete, D: Side, V> Provable<D, V> for S
where
    D: Advertises<<Find<IfConcrete<S>, NotOn<D>> as SearchResult>::Marker>,
    V: Defines<<Newest<S> as Availability>::Marker, <Newest<S> as Availability>::Origin>,
    V: Defines<<FirstRemoved<S> as Availability>::Marker, <FirstRemoved<S> as Availability>::Origin>,
{
    fn implemented_by_the_library_alone(_: Private) {}
}

/// `S` itself, once it is known to be [`Concrete`].
type IfConcrete<S> = <<S as Concrete>::Witness as Witness>::Same<S>;
type Newest<S> = <<IfConcrete<S> as CapabilitySet>::Tree as Tree>::Newest;
type FirstRemoved<S> = <<IfConcrete<S> as CapabilitySet>::Tree as Tree>::FirstRemoved;

/// A set whose members are known, unlike a type parameter. The bounds of `Provable` reach the set through
/// `Witness`. For a type parameter they are therefore never evaluated, and the only error is `Provable`'s.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not known to be a set of capabilities that this peer could have",
    label = "use markers from `mcp_typestate::caps`; in generic code, require `Provable` of the whole set"
)]
pub trait Concrete: CapabilitySet {
    /// Always `()`.
    type Witness: Witness;
}

/// Only `()` implements this, so a hand-written [`Concrete`] cannot have another set checked in its place.
pub trait Witness {
    type Same<S: CapabilitySet>: CapabilitySet;
    type And<Other: Witness>: Witness;
}

impl Witness for () {
    type Same<S: CapabilitySet> = S;
    type And<Other: Witness> = Other;
}

pub type Both<A, B> = <<A as Concrete>::Witness as Witness>::And<<B as Concrete>::Witness>;

/// The `Capability::Origin` of the markers in `caps`. It selects each one's own error messages, which give
/// its wire name. A marker from a derive or a contract has the origin `()`, and gets the general ones.
pub struct Core;

// In the two traits below, `X` is the marker that fails the check, or `()` if none does. The marker is a
// parameter and not `Self`, because the compiler drops a trait's custom message when its `Self` is the
// same as that of the bound that the user wrote.

#[diagnostic::on_unimplemented(
    message = "`{X}` is not a `{Self}` capability",
    label = "remove `{X}` from this set: the other side advertises it"
)]
pub trait Advertises<X> {}

#[diagnostic::do_not_recommend]
impl<D> Advertises<()> for D {}

#[diagnostic::on_unimplemented(
    message = "the capability `{X}` does not exist in `{Self}`",
    label = "choose a revision that has it, or remove `{X}` from this set",
    note = "the marker of an extension begins at 2026-07-28, unless it has an option such as `since = V2024_11_05`",
    note = "if the revision is generic, check it first with `.try_revision::<..>()`, or require `Provable` of this set"
)]
pub trait Defines<X, Origin = Core> {}

#[diagnostic::do_not_recommend]
impl<V> Defines<()> for V {}

#[diagnostic::do_not_recommend]
impl<V: Overlaps<X>, X> Defines<X, ()> for V {}

/// This range and the revisions of marker `X` have a revision in common.
pub trait Overlaps<X> {}

#[diagnostic::do_not_recommend]
impl<V: NewestAtLeast<X::Since> + OldestAtMost<X::Until>, X: Capability> Overlaps<X> for V {}

/// A position in the order of revisions: one revision, or [`NotRemoved`], which comes after them all.
pub trait Point {
    const AT: Option<Revision>;
    type Index: Digit;
    /// The revision before this one, or `Self` if there is none.
    type Previous: Point;
    /// The revision after this one, or `Self` if there is none.
    type Next: Point;
}

/// The `Until` of a capability that no revision has removed.
#[derive(Debug)]
pub struct NotRemoved;

impl Point for NotRemoved {
    const AT: Option<Revision> = None;
    type Index = U15;
    type Previous = Self;
    type Next = Self;
}

/// Whether `A` is `B` or comes before it.
pub type NotAfter<A, B> = <<<B as Point>::Index as Digit>::Compare<<A as Point>::Index> as Order>::IsAtLeast;

/// A marker together with the revisions that have it.
pub trait Availability {
    type Marker;
    type Origin;
    type Since: Pin;
    type Until: Point;
}

pub struct AvailabilityOf<X>(PhantomData<X>);

impl Availability for AvailabilityOf<()> {
    type Marker = ();
    type Origin = Core;
    type Since = V2024_11_05;
    type Until = NotRemoved;
}

impl<X: Capability> Availability for AvailabilityOf<X> {
    type Marker = X;
    type Origin = X::Origin;
    type Since = X::Since;
    type Until = X::Until;
}

pub type AddedLast<A, B> =
    <NotAfter<<B as Availability>::Since, <A as Availability>::Since> as Bool>::IfAvailability<A, B>;
pub type RemovedFirst<A, B> =
    <NotAfter<<A as Availability>::Until, <B as Availability>::Until> as Bool>::IfAvailability<A, B>;
