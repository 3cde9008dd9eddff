//! Protocol revisions, as values and as types.
//!
//! The second parameter of a session's type says which revisions it may have agreed: one
//! ([`V2025_11_25`]), a range ([`Between`]), or by default all five ([`DefaultRevisions`]). A pin is
//! exact: a peer that answers with any other revision is refused.

use std::fmt;
use std::marker::PhantomData;
use std::str::FromStr;

use mcp_typestate_common::revision::Revision as CommonRevision;
use serde::{Deserialize, Serialize};
use typenum::B1;

use super::Sealed;
use super::aliases::BuiltIn;
use super::comparison::{BeginsAt, EndsBefore, Inside};
use super::membership::Is;
use super::provable::{NotAfter, Point};
use super::search::Hit;

macro_rules! revisions {
    ($($name:ident $date:literal $index:ident,)*) => {
        /// A revision of the protocol, as a value. Later revisions compare as greater.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum Revision {
            $(#[doc = $date] #[serde(rename = $date)] $name,)*
        }

        impl Revision {
            /// Every revision that this release speaks, oldest first.
            pub const ALL: &[Revision] = &[$(Revision::$name),*];

            /// Its name on the wire, which is a date.
            pub const fn as_str(self) -> &'static str {
                match self {
                    $(Revision::$name => $date,)*
                }
            }

            pub(crate) fn from_common(revision: CommonRevision) -> Self {
                match revision {
                    $(CommonRevision::$name => Revision::$name,)*
                }
            }

            pub(crate) fn to_common(self) -> CommonRevision {
                match self {
                    $(Revision::$name => CommonRevision::$name,)*
                }
            }
        }

        $(
            #[doc = concat!("Exactly revision ", $date, ".")]
            #[derive(Debug, Clone, Copy, PartialEq, Eq)]
            pub enum $name {}

            #[diagnostic::do_not_recommend]
            impl Sealed for $name {}

            #[diagnostic::do_not_recommend]
            impl Pin for $name {
                const REVISION: Revision = Revision::$name;
            }

            #[diagnostic::do_not_recommend]
            impl Revisions for $name {
                type Oldest = Self;
                type Newest = Self;
            }
        )*

        points!(V2024_11_05, $($name $index)*);
    };
}

/// Implements [`Point`] for each revision of a list, which follows the first one's `Previous`.
macro_rules! points {
    (@one $previous:ident, $name:ident $index:ident, $next:ident) => {
        impl Point for $name {
            const AT: Option<Revision> = Some(Revision::$name);
            type Index = typenum::$index;
            type Previous = $previous;
            type Next = $next;
        }
    };
    ($previous:ident, $name:ident $index:ident) => {
        points!(@one $previous, $name $index, $name);
    };
    ($previous:ident, $name:ident $index:ident $next:ident $($rest:ident)*) => {
        points!(@one $previous, $name $index, $next);
        points!($name, $next $($rest)*);
    };
}

mcp_typestate_common::with_revisions!(revisions);

impl Revision {
    pub(crate) const NEWEST: Revision = Revision::ALL[Revision::ALL.len() - 1];

    /// Whether sessions begin with `initialize`. From 2026-07-28 on, each request stands alone.
    pub const fn has_handshake(self) -> bool {
        (self as u8) < (Revision::V2026_07_28 as u8)
    }
}

impl fmt::Display for Revision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl FromStr for Revision {
    type Err = UnknownRevision;

    fn from_str(date: &str) -> Result<Self, UnknownRevision> {
        Revision::ALL.iter().copied().find(|known| known.as_str() == date).ok_or(UnknownRevision)
    }
}

/// The error from parsing a string that is not the date of a [`Revision`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("not a known protocol revision; use one of {}", RevisionRange::ALL.list())]
#[non_exhaustive]
pub struct UnknownRevision;

/// The type of exactly one revision, such as [`V2025_11_25`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a single protocol revision",
    label = "use a type from `mcp_typestate::revision`, such as `V2025_11_25`"
)]
pub trait Pin: Point + Revisions {
    /// This revision as a value.
    const REVISION: Revision;
}

/// The revisions that a session may have agreed: a [`Pin`], or a range made with [`Between`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a protocol revision or a range of them",
    label = "use a type from `mcp_typestate::revision`: `V2025_11_25`, or `Between<Older, Newer>` in that order"
)]
pub trait Revisions: BuiltIn + Sized + 'static {
    /// The first of them.
    type Oldest: Pin;
    /// The last of them.
    type Newest: Pin;
}

/// The revisions from `Oldest` to `Newest`, both included.
#[derive(Debug, Clone, Copy)]
pub struct Between<Oldest, Newest>(PhantomData<(Oldest, Newest)>);

#[diagnostic::do_not_recommend]
impl<Oldest, Newest> Sealed for Between<Oldest, Newest> {}

#[diagnostic::do_not_recommend]
impl<Oldest: Pin, Newest: Pin> Revisions for Between<Oldest, Newest>
where
    Hit<NotAfter<Oldest, Newest>>: Is<B1>,
{
    type Oldest = Oldest;
    type Newest = Newest;
}

/// The five revisions from 2024-11-05 to 2026-07-28.
///
/// This range is fixed. A revision that a later release adds is used only by programs that ask for it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DefaultRevisions {}

#[diagnostic::do_not_recommend]
impl Sealed for DefaultRevisions {}

#[diagnostic::do_not_recommend]
impl Revisions for DefaultRevisions {
    type Oldest = V2024_11_05;
    type Newest = V2026_07_28;
}

/// The four revisions whose sessions begin with `initialize`.
pub type HandshakeRevisions = Between<V2024_11_05, V2025_11_25>;

/// Every revision in this range is older than `R`. As a bound, it implies the same of each later revision.
#[diagnostic::on_unimplemented(
    message = "this needs a revision before `{R}`, which `{Self}` does not promise",
    label = "pin an older revision with `.revision::<..>()`, or check at run time with `.try_revision::<..>()`"
)]
pub trait Before<R: Pin>: Revisions + EndsBefore<R> {}

#[diagnostic::do_not_recommend]
impl<V: Revisions + EndsBefore<R>, R: Pin> Before<R> for V {}

/// Every revision in this range is `R` or newer. As a bound, it implies the same of each earlier revision.
#[diagnostic::on_unimplemented(
    message = "this needs revision `{R}` or newer, which `{Self}` does not promise",
    label = "pin such a revision with `.revision::<..>()`, or check at run time with `.try_revision::<..>()`"
)]
pub trait Since<R: Pin>: Revisions + BeginsAt<R> {}

#[diagnostic::do_not_recommend]
impl<V: Revisions + BeginsAt<R>, R: Pin> Since<R> for V {}

/// Every revision in this range is also in `W`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` may have a revision that `{W}` lacks",
    label = "check at run time with `.try_revision::<{W}>()`; in generic code, require `Within<{W}>`"
)]
pub trait Within<W: Revisions>: Revisions + Inside<W> {}

#[diagnostic::do_not_recommend]
impl<V: Revisions + Inside<W>, W: Revisions> Within<W> for V {}

/// A client, a context or a proof whose type says which of the protocol's two styles was agreed.
/// Their method `era` gives it.
///
/// It covers [`DefaultRevisions`], so a later release adds no variant.
#[derive(Debug, Clone)]
pub enum Era<H, S> {
    /// The session began with `initialize`. The type's revisions are [`HandshakeRevisions`].
    Handshake(H),
    /// Each request stands alone. The type's revision is [`V2026_07_28`].
    Stateless(S),
}

/// A [`Revisions`] type as a value.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct RevisionRange {
    pub oldest: Revision,
    pub newest: Revision,
}

impl RevisionRange {
    pub(crate) const ALL: Self = RevisionRange { oldest: Revision::ALL[0], newest: Revision::NEWEST };

    pub(crate) const fn of<V: Revisions>() -> Self {
        RevisionRange { oldest: V::Oldest::REVISION, newest: V::Newest::REVISION }
    }

    pub(crate) fn contains(self, revision: Revision) -> bool {
        (self.oldest..=self.newest).contains(&revision)
    }

    pub(crate) fn intersection(self, other: Self) -> Option<Self> {
        let (oldest, newest) = (self.oldest.max(other.oldest), self.newest.min(other.newest));
        (oldest <= newest).then_some(RevisionRange { oldest, newest })
    }

    /// Oldest first.
    pub(crate) fn iter(self) -> impl DoubleEndedIterator<Item = Revision> {
        Revision::ALL.iter().copied().filter(move |revision| self.contains(*revision))
    }

    pub(crate) fn list(self) -> String {
        self.iter().map(Revision::as_str).collect::<Vec<_>>().join(", ")
    }
}

impl From<Revision> for RevisionRange {
    fn from(revision: Revision) -> Self {
        RevisionRange { oldest: revision, newest: revision }
    }
}

impl fmt::Display for RevisionRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let RevisionRange { oldest, newest } = self;
        if oldest == newest { write!(f, "{oldest}") } else { write!(f, "{oldest} to {newest}") }
    }
}
