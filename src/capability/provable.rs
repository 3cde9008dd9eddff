//! Checks at compile time that a set belongs to one side and exists in a range of revisions.

use std::marker::PhantomData;

use typenum::U15;

use super::comparison::{NewestAtLeast, OldestAtMost};
use super::hash::{Bool, Digit, Order};
use super::known::{HasKnownMembers, KnownSet};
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
    label = "use a marker from `caps`, a tuple of up to sixteen, or a struct of them that derives `CapabilitySet`",
    note = "leave out what is optional, and check for it with `try_with`; in generic code, add `where {Self}: Provable<{D}, {V}>`"
)]
pub trait Provable<D, V>: CapabilitySet {
    /// Seals the trait: no other crate can name the argument's type. The runtime check compares wire
    /// paths, and both sides have `tasks`, so a hand-written impl could let one side's capability prove
    /// the other's.
    #[doc(hidden)]
    fn implemented_by_the_library_alone(_: Private);
}

pub struct Private;

impl<S, D: Side, V> Provable<D, V> for S
where
    S: KnownSet<<S as HasKnownMembers>::Passed> + HasKnownMembers,
    D: Advertises<<Find<Known<S>, NotOn<D>> as SearchResult>::Marker>,
    V: Defines<<Newest<S> as Availability>::Marker, <Newest<S> as Availability>::Origin>,
    V: Defines<<FirstRemoved<S> as Availability>::Marker, <FirstRemoved<S> as Availability>::Origin>,
{
    fn implemented_by_the_library_alone(_: Private) {}
}

/// `S` itself, if its members are known. If not, the bounds that use this are never evaluated, and add no error.
type Known<S> = <S as HasKnownMembers>::Set;
type Newest<S> = <<Known<S> as CapabilitySet>::Tree as Tree>::Newest;
type FirstRemoved<S> = <<Known<S> as CapabilitySet>::Tree as Tree>::FirstRemoved;

/// Whether some revision has every member of `S`.
pub const fn share_a_revision<S: CapabilitySet>() -> bool {
    let added = <<<S::Tree as Tree>::Newest as Availability>::Since as Pin>::REVISION;
    match <<<S::Tree as Tree>::FirstRemoved as Availability>::Until as Point>::AT {
        Some(last) => added as u8 <= last as u8,
        None => true,
    }
}

/// Turns the result of [`share_a_revision`] into a warning, for a derived set.
#[derive(Debug)]
pub struct Members<const HOLDS: bool>;

/// What `Members` has in any other case, even if a member is a type that does not exist.
pub trait NoWarning {
    /// Gives no warning.
    const SHARE_A_REVISION: () = ();
}

impl<const HOLDS: bool> NoWarning for Members<HOLDS> {}

impl Members<false> {
    /// Gives the warning. It takes precedence, because it is an inherent constant.
    #[deprecated = "no revision has all the members of this set, so no peer can prove it: keep those of one revision, and check for the others with `try_as`"]
    pub const SHARE_A_REVISION: () = ();
}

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
