//! Type-level booleans, digits and hashes, and their comparison.

use typenum::{ATerm, B0, B1, Equal, Greater, Less, TArr, Unsigned};
use typenum::{U0, U1, U2, U3, U4, U5, U6, U7, U8, U9, U10, U11, U12, U13, U14, U15};

use super::marker::Capability;
use super::provable::Availability;
use super::search::{Find, FindInOrder, Hit, Miss, Query, SearchResult};
use super::set::CapabilitySet;

/// `B1` (true) or `B0` (false). There is one `If` for each kind of result, because a generic associated
/// type cannot be generic over its own bound.
pub trait Bool {
    type Not: Bool;
    type IfSet<Then: CapabilitySet, Else: CapabilitySet>: CapabilitySet;
    type IfAvailability<Then: Availability, Else: Availability>: Availability;
    /// `X` itself if true, and otherwise the first match among the markers that `X` implies.
    type HitOrImplied<X: Capability, Q: Query>: SearchResult;
    /// The first match in `S` if true, and otherwise `Found`.
    type FindOr<S: CapabilitySet, Q: Query, Found: SearchResult>: SearchResult;
}

impl Bool for B1 {
    type Not = B0;
    type IfSet<Then: CapabilitySet, Else: CapabilitySet> = Then;
    type IfAvailability<Then: Availability, Else: Availability> = Then;
    type HitOrImplied<X: Capability, Q: Query> = Hit<X>;
    type FindOr<S: CapabilitySet, Q: Query, Found: SearchResult> = Find<S, Q>;
}

impl Bool for B0 {
    type Not = B1;
    type IfSet<Then: CapabilitySet, Else: CapabilitySet> = Else;
    type IfAvailability<Then: Availability, Else: Availability> = Else;
    type HitOrImplied<X: Capability, Q: Query> = Find<X::Implies, Q>;
    type FindOr<S: CapabilitySet, Q: Query, Found: SearchResult> = Found;
}

/// `Less`, `Equal` or `Greater`.
pub trait Order {
    type IsEqual: Bool;
    type IsAtLeast: Bool;
    /// This order, or that of `A` and `B` if this one is `Equal`.
    type ThenCompare<A: Hash, B: Hash>: Order;
    /// Searches the three parts of a branch, beginning with the one that this order points to.
    type Search<Below: CapabilitySet, At: CapabilitySet, Above: CapabilitySet, Q: Query>: SearchResult;
}

impl Order for Less {
    type IsEqual = B0;
    type IsAtLeast = B0;
    type ThenCompare<A: Hash, B: Hash> = Self;
    type Search<Below: CapabilitySet, At: CapabilitySet, Above: CapabilitySet, Q: Query> =
        FindInOrder<Below, At, Above, Q>;
}

impl Order for Equal {
    type IsEqual = B1;
    type IsAtLeast = B1;
    type ThenCompare<A: Hash, B: Hash> = A::Compare<B>;
    type Search<Below: CapabilitySet, At: CapabilitySet, Above: CapabilitySet, Q: Query> =
        FindInOrder<At, Below, Above, Q>;
}

impl Order for Greater {
    type IsEqual = B0;
    type IsAtLeast = B1;
    type ThenCompare<A: Hash, B: Hash> = Self;
    type Search<Below: CapabilitySet, At: CapabilitySet, Above: CapabilitySet, Q: Query> =
        FindInOrder<Above, At, Below, Q>;
}

/// Generates a 16 by 16 comparison table, in which `D::Where3` is the order of 3 relative to `D`.
/// typenum's own `Cmp` would need a `where` clause at every use.
macro_rules! digits {
    ([$($column:ident)*]) => {
        /// A hex digit.
        pub trait Digit: Unsigned {
            type Compare<Other: Digit>: Order;
            $(type $column: Order;)*
        }
    };
    ([$($below:ident)*] $digit:ident $own:ident $($next:ident $above:ident)*) => {
        impl Digit for $digit {
            type Compare<Other: Digit> = Other::$own;
            $(type $below = Less;)*
            type $own = Equal;
            $(type $above = Greater;)*
        }
        digits!([$($below)* $own] $($next $above)*);
    };
}

digits!([] U0 Where0 U1 Where1 U2 Where2 U3 Where3 U4 Where4 U5 Where5 U6 Where6 U7 Where7
    U8 Where8 U9 Where9 U10 Where10 U11 Where11 U12 Where12 U13 Where13 U14 Where14 U15 Where15);

/// A typenum array of hex digits. A comparison stops at the first difference.
pub trait Hash {
    /// The same digits as a number, in the same order as [`Hash::Compare`].
    const VALUE: u64;
    type First: Digit;
    type Rest: Hash;
    type Compare<Other: Hash>: Order;
    /// See [`Query::Miss`].
    type Miss: SearchResult;
}

impl Hash for ATerm {
    const VALUE: u64 = 0;
    type First = U0;
    type Rest = ATerm;
    type Compare<Other: Hash> = Equal;
    type Miss = Miss;
}

impl<First: Digit, Rest: Hash> Hash for TArr<First, Rest> {
    const VALUE: u64 = (First::U64 << 60) | (Rest::VALUE >> 4);
    type First = First;
    type Rest = Rest;
    type Compare<Other: Hash> = <First::Compare<Other::First> as Order>::ThenCompare<Rest, Other::Rest>;
    type Miss = Miss;
}
