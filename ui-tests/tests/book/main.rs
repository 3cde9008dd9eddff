//! Compiles the book of misuse, and holds its errors, its index and `docs/gates.md` to their rules.

mod case;
mod compile;
mod gates;
mod index;
mod quality;
