//! The macros of `mcp-typestate`. Use them through that crate, which documents them.

mod capability;
#[cfg(feature = "contract")]
mod contract;
mod manual;
mod marker;
mod renamed;
mod set;
mod wire_object;

use proc_macro::TokenStream;
use syn::parse_macro_input;

/// Declares a marker for an `extensions` or `experimental` capability.
#[proc_macro_derive(Capability, attributes(capability))]
pub fn derive_capability(input: TokenStream) -> TokenStream {
    renamed::apply(capability::derive(&parse_macro_input!(input))).into()
}

/// Names the union of a struct's fields, each of which is a marker or another set.
#[proc_macro_derive(CapabilitySet)]
pub fn derive_capability_set(input: TokenStream) -> TokenStream {
    renamed::apply(set::derive(&parse_macro_input!(input))).into()
}

/// Turns a lock file into a module of types.
#[cfg(feature = "contract")]
#[proc_macro]
pub fn contract(input: TokenStream) -> TokenStream {
    renamed::apply(contract::expand(&parse_macro_input!(input))).into()
}

/// Declares the markers of the specification's own capabilities.
#[doc(hidden)]
#[proc_macro]
pub fn core_capabilities(_: TokenStream) -> TokenStream {
    capability::table::expand().into()
}

/// Implements `Deserialize` for one of the library's wire structs.
#[doc(hidden)]
#[proc_macro_derive(WireObject, attributes(serde))]
pub fn derive_wire_object(input: TokenStream) -> TokenStream {
    wire_object::derive(&parse_macro_input!(input)).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Gives a page of the library's manual as a string, for `#[doc = ..]`.
#[doc(hidden)]
#[proc_macro]
pub fn manual_page(input: TokenStream) -> TokenStream {
    manual::page(&parse_macro_input!(input)).into()
}
