//! The conditions behind `Before`, `Since`, `Within` and the revision check of `Provable`.
//!
//! The compiler cannot reason that "before 2025-11-25" implies "before 2026-07-28". So each condition lists
//! all that follows from it as supertraits, and generic code can use those without asking for them.

use typenum::{B0, B1};

use super::membership::Is;
use super::provable::{NotAfter, NotRemoved, Point};
use super::revision::{Pin, Revisions, V2024_11_05};
use super::search::Hit;

type Next<R> = <R as Point>::Next;
type Previous<R> = <R as Point>::Previous;

/// Declares traits that each compare one end of the range `V` with the revision `R`.
macro_rules! comparisons {
    ($($name:ident<$r:ident> for $v:ident = $comparison:ty: $outcome:ty;)*) => {$(
        pub trait $name<$r> {}

        impl<$v: Revisions, $r: Pin> $name<$r> for $v where Hit<$comparison>: Is<$outcome> {}
    )*};
}

comparisons! {
    OldestAtLeast<R> for V = NotAfter<R, V::Oldest>: B1;
    OldestAtMost<R> for V = NotAfter<V::Oldest, R>: B1;
    NewestAtLeast<R> for V = NotAfter<R, V::Newest>: B1;
    NewestAtMost<R> for V = NotAfter<V::Newest, R>: B1;
    NewestBelow<R> for V = NotAfter<R, V::Newest>: B0;
}

impl<V> OldestAtMost<NotRemoved> for V {}

/// Declares traits that each hold exactly when all of their supertraits do.
macro_rules! conjunctions {
    ($($(#[$doc:meta])* $name:ident<$r:ident> = [$($bounds:tt)*])*) => {$(
        $(#[$doc])*
        pub trait $name<$r: Point>: $($bounds)* {}

        impl<V: $($bounds)*, $r: Point> $name<$r> for V {}
    )*};
}

conjunctions! {
    /// The range ends before `R`, and so before each later revision. There is one term for each revision.
    EndsBefore<R> = [
        Below<R> + Below<Next<R>> + Below<Next<Next<R>>> + Below<Next<Next<Next<R>>>>
            + Below<Next<Next<Next<Next<R>>>>>
            + OldestAtLeast<V2024_11_05> + NewestAtLeast<V2024_11_05>
    ]
    Below<R> = [
        NewestBelow<R> + NewestAtMost<R> + OldestAtMost<R> + NewestAtMost<Previous<R>> + OldestAtMost<Previous<R>>
    ]

    /// The range begins at `R` or later, and so at each earlier revision or later. There is one term for each revision.
    BeginsAt<R> = [
        AtLeast<R> + AtLeast<Previous<R>> + AtLeast<Previous<Previous<R>>> + AtLeast<Previous<Previous<Previous<R>>>>
            + AtLeast<Previous<Previous<Previous<Previous<R>>>>>
    ]
    AtLeast<R> = [OldestAtLeast<R> + NewestAtLeast<R>]
}

/// Both ends of the range are in `W`.
pub trait Inside<W: Revisions>: OldestAtLeast<W::Oldest> + NewestAtMost<W::Newest> {}

impl<V: OldestAtLeast<W::Oldest> + NewestAtMost<W::Newest>, W: Revisions> Inside<W> for V {}
