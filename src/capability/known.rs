//! Tells a set whose members the compiler can list from a type parameter, and from what is no set.
//!
//! For an unmet bound, the compiler suggests adding that very bound. Here that would not help: generic code
//! must require `Provable`. It suggests nothing for a bound with an unknown type in it, so [`KnownSet`] has a
//! parameter that stays unknown exactly when the bound fails.

use std::marker::PhantomData;

use super::set::CapabilitySet;

/// A set whose members are known. The macros implement it, and no error names it.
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

/// `Decoy<..>: Never` is the condition of an impl that never applies.
///
/// If a trait has one impl and its condition fails, the compiler reports that condition. With a second impl to
/// choose from, it reports the trait itself, with the trait's own message.
pub struct Decoy<T>(PhantomData<T>);

pub trait Never {}

/// Declares traits that each mean the same as a bound. The parameter `K` is there for the [`Decoy`] alone.
#[cfg(any(feature = "client", feature = "server"))]
macro_rules! aliases {
    ($($name:ident<$($parameter:ident),*> = [$($bound:tt)*] { $($message:tt)* })*) => {$(
        #[doc = concat!("The same as `", stringify!($($bound)*), "`.")]
        #[diagnostic::on_unimplemented($($message)*)]
        pub trait $name<$($parameter,)* K = ()>: $($bound)* {}

        #[diagnostic::do_not_recommend]
        impl<X: $($bound)*, $($parameter),*> $name<$($parameter),*> for X {}

        #[doc(hidden)]
        #[diagnostic::do_not_recommend]
        impl<X: $($bound)*, $($parameter,)* K> $name<$($parameter,)* K> for X
        where
            $crate::capability::known::Decoy<(X, K)>: $crate::capability::known::Never,
        {
        }
    )*};
}

#[cfg(any(feature = "client", feature = "server"))]
pub(crate) use aliases;

/// The same as [`Concrete`]. Its error is never shown, because that of [`KnownSet`] covers it.
pub trait HasKnownMembers<K = ()>: CapabilitySet {
    /// Always `()`.
    type Passed;
    /// Always `Self`.
    type Set: CapabilitySet;
}

#[diagnostic::do_not_recommend]
impl<S: Concrete> HasKnownMembers for S {
    type Passed = ();
    type Set = <S::Witness as Witness>::Same<S>;
}

#[diagnostic::do_not_recommend]
impl<S: Concrete, K> HasKnownMembers<K> for S
where
    Decoy<(S, K)>: Never,
{
    type Passed = ();
    type Set = ();
}

/// A set whose members are known, unlike a type parameter. In generic code, require [`Provable`](crate::Provable).
pub trait KnownSet<Passed>: HasKnownMembers {}

// The error for a type parameter quotes this impl. If it were not recommended, it would quote that of `Provable`.
impl<Markers: HasKnownMembers> KnownSet<()> for Markers {} // of a type parameter, require `Provable`

// The compiler would prefer this impl if its parameter had the name of the user's, as `S` often has.
#[diagnostic::do_not_recommend]
impl<Markers: Concrete> KnownSet<Decoy<()>> for Markers {}
