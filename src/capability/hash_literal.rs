//! What the macros write a marker's hash with.
//!
//! A hash has twelve digits, and a macro computes the first eight. The last four depend on the path of the
//! marker's module, so that equal markers in two modules differ. Only constant evaluation knows that path.

use typenum::{TArr, tarr};

/// Eight digits, and then the list `Tail`.
pub type Hash<A, B, C, D, E, F, G, H, Tail> =
    TArr<A, TArr<B, TArr<C, TArr<D, TArr<E, TArr<F, TArr<G, TArr<H, Tail>>>>>>>>;

/// The last four digits of a hash.
pub type Tail<const A: u8, const B: u8, const C: u8, const D: u8> = tarr![
    <Hex<A> as ToDigit>::Digit,
    <Hex<B> as ToDigit>::Digit,
    <Hex<C> as ToDigit>::Digit,
    <Hex<D> as ToDigit>::Digit
];

/// The four digits of a [`Tail`]: FNV-1a of `module_path`, continued from the hash `seed`.
pub const fn tail_digits(seed: u64, module_path: &str) -> [u8; 4] {
    let (mut hash, mut rest) = (seed, module_path.as_bytes());
    while let [byte, after @ ..] = rest {
        (hash, rest) = ((hash ^ *byte as u64).wrapping_mul(0x100_0000_01b3), after);
    }
    let [a, b, ..] = (hash ^ (hash >> 16) ^ (hash >> 32) ^ (hash >> 48)).to_le_bytes();
    [a >> 4, a & 15, b >> 4, b & 15]
}

/// A digit as a constant.
#[derive(Debug)]
pub struct Hex<const N: u8>;

/// Turns a constant into a type, which the search can compare.
pub trait ToDigit {
    /// The same digit.
    type Digit;
}

macro_rules! digits {
    ($($value:literal $digit:ident $short:ident,)*) => {
        $(impl ToDigit for Hex<$value> {
            type Digit = typenum::$digit;
        })*

        /// Short names for the digits. No generated type begins with an underscore, so generated code
        /// can import them all.
        pub mod digits {
            pub use typenum::{$($digit as $short),*};
        }
    };
}

digits!(0 U0 _0, 1 U1 _1, 2 U2 _2, 3 U3 _3, 4 U4 _4, 5 U5 _5, 6 U6 _6, 7 U7 _7,
    8 U8 _8, 9 U9 _9, 10 U10 _10, 11 U11 _11, 12 U12 _12, 13 U13 _13, 14 U14 _14, 15 U15 _15,);
