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
            // A stand-in impl keeps each use of the marker from adding an error of its own.
            let stand_in =
                input.generics.params.is_empty().then(|| expand(input, Declaration::stand_in(input)));
            let error = error.into_compile_error();
            quote!(#error #stand_in)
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
    }
    .expand();
    let settings = settings.map_or_else(|| quote!(::mcp_typestate::protocol::Object), |ty| quote!(#ty));
    quote! {
        #marker
        #[automatically_derived]
        impl ::mcp_typestate::extension::Extension for #ident {
            type Settings = #settings;
        }
    }
}
