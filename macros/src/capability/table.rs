//! The table of core capabilities in `mcp_typestate::caps`.
//!
//! A row is `/// docs` then `Name[: Parent] = side kind "wire.path", First..[=Last];`.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::parse::{Parse, ParseStream};
use syn::{Attribute, Ident, LitStr, Token};

use super::attribute::side;
use crate::marker::{Kind, Marker, REVISIONS, parse_revision};

pub(crate) struct Table(Vec<(Vec<Attribute>, Marker)>);

impl Parse for Table {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let mut rows = Vec::new();
        while !input.is_empty() {
            rows.push((input.call(Attribute::parse_outer)?, row(input)?));
        }
        Ok(Table(rows))
    }
}

fn row(input: ParseStream<'_>) -> syn::Result<Marker> {
    let ident = input.parse()?;
    let parent = input.parse::<Option<Token![:]>>()?.map(|_| input.parse::<Ident>()).transpose()?;
    input.parse::<Token![=]>()?;
    let side = side(&input.parse()?)?;
    let kind = if input.parse::<Ident>()? == "flag" { Kind::Flag } else { Kind::Object };
    let wire_name = input.parse::<LitStr>()?.value();
    input.parse::<Token![,]>()?;
    let since = parse_revision(&input.parse()?)?;
    let until = if input.parse::<Option<Token![..=]>>()?.is_some() {
        Some(parse_revision(&input.parse()?)?)
    } else {
        input.parse::<Token![..]>()?;
        None
    };
    input.parse::<Token![;]>()?;
    Ok(Marker { ident, wire_name, kind, side, parent: parent.map(|parent| quote!(#parent)), since, until })
}

pub(crate) fn expand(Table(rows): Table) -> TokenStream {
    let markers = rows.iter().map(|(attributes, marker)| {
        let (ident, impls) =
            (&marker.ident, marker.expand_with_origin(&quote!(crate::capability::provable::Core)));
        let summary = format!("`{}`:", marker.wire_name);
        quote! {
            #[doc = #summary]
            #(#attributes)*
            #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default)]
            pub struct #ident;
            #impls
        }
    });
    let idents = rows.iter().map(|(_, marker)| &marker.ident);
    let bounds = rows.iter().flat_map(|(_, marker)| [has(marker), declares(marker), defines(marker)]);
    quote! {
        #(#markers)*
        /// Bounds that put a wire name and a remedy into the compiler's message.
        ///
        /// You never need to write one: `S: Has<Resources>` gives `S: HasResources`, and so on.
        pub mod bounds {
            use super::*;
            pub use crate::capability::aliases::*;
            #(#bounds)*
        }
        /// Every capability in this module, each after its parent.
        pub const ALL: &[::mcp_typestate::CapabilityInfo] = &[#(::mcp_typestate::CapabilityInfo::of::<#idents>()),*];
    }
}

// A compiler message must be a literal on a trait, so each marker gets a trait per kind of misuse.

fn has(Marker { ident, wire_name, side, .. }: &Marker) -> TokenStream {
    let bound = format_ident!("Has{}", ident);
    let doc = format!("The same as <code>[Has](crate::Has)&lt;[{ident}]&gt;</code>.");
    let message = format!("the {}'s `{wire_name}` capability has not been proven here", side.noun());
    let label = format!("needs `{ident}`");
    let note = format!(
        "add `{ident}` to the set (in generic code, require `Has<{ident}>`), \
         or check at run time with `.try_with::<{ident}>()`"
    );
    quote! {
        #[doc = #doc]
        #[diagnostic::on_unimplemented(message = #message, label = #label, note = #note)]
        pub trait #bound: crate::Has<#ident> {}
        #[diagnostic::do_not_recommend]
        impl<S: crate::Has<#ident>> #bound for S {}
    }
}

fn declares(Marker { ident, wire_name, side, .. }: &Marker) -> TokenStream {
    let bound = format_ident!("Advertises{}", ident);
    let (owner, other, side) = (side.noun(), side.opposite().noun(), side.tokens());
    let message = format!("`{ident}` is the {owner}'s `{wire_name}` capability, not the {other}'s");
    let label = format!("remove `{ident}` from this set, which lists what the {other} must have");
    quote! {
        #[doc(hidden)]
        #[diagnostic::on_unimplemented(message = #message, label = #label)]
        pub trait #bound {}
        #[diagnostic::do_not_recommend]
        impl #bound for #side {}
        impl<D: #bound> crate::capability::provable::Advertises<#ident> for D {}
    }
}

fn defines(Marker { ident, wire_name, since, until, .. }: &Marker) -> TokenStream {
    let span = match (*since, *until) {
        (0, None) => return TokenStream::new(),
        (since, None) => format!("from {} on", REVISIONS[since]),
        (since, Some(until)) if since == until => format!("in {}", REVISIONS[since]),
        (since, Some(until)) => format!("from {} to {}", REVISIONS[since], REVISIONS[until]),
    };
    let bound = format_ident!("Defines{}", ident);
    let doc = format!("Some revision of this range has [`{ident}`].");
    let message =
        format!("the `{wire_name}` capability exists only {span}, which `{{Self}}` does not include");
    let label = format!("choose a revision that has it, or remove `{ident}` from this set");
    let note = "if the revision is generic, check it first with `.try_revision::<..>()`, or require `Provable` of this set";
    quote! {
        #[doc = #doc]
        #[diagnostic::on_unimplemented(message = #message, label = #label, note = #note)]
        pub trait #bound: crate::revision::Revisions + crate::capability::provable::Overlaps<#ident> {}
        #[diagnostic::do_not_recommend]
        impl<V: crate::revision::Revisions + crate::capability::provable::Overlaps<#ident>> #bound for V {}
        impl<V: #bound> crate::capability::provable::Defines<#ident> for V {}
    }
}
