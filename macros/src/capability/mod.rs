//! `#[derive(Capability)]`.

mod attribute;
pub(crate) mod table;

use proc_macro2::TokenStream;
use quote::quote;
use syn::DeriveInput;

use crate::marker::{Kind, Marker, core_marker_type};
use attribute::Declaration;

pub(crate) fn derive(input: &DeriveInput) -> TokenStream {
    match Declaration::parse(input) {
        Ok(declaration) => expand(input, declaration),
        Err(error) => {
            // Emit a fallback impl too, so that each use of the marker does not add an error of its own.
            let fallback =
                input.generics.params.is_empty().then(|| expand(input, Declaration::fallback(input)));
            let error = error.into_compile_error();
            quote!(#error #fallback)
        }
    }
}

fn expand(input: &DeriveInput, declaration: Declaration) -> TokenStream {
    let Declaration { map, key, side, since, until, settings } = declaration;
    let ident = &input.ident;
    let marker = Marker {
        ident: ident.clone(),
        wire_name: format!("{}.{key}", map.wire_name()),
        kind: Kind::Object,
        side,
        parent: Some(core_marker_type(map.capability(side))),
        since,
        until,
    };
    let settings = settings.map_or_else(|| quote!(::mcp_typestate::protocol::Object), |ty| quote!(#ty));
    marker.expand_extension(&settings)
}
