//! The modules `prompts` and `templates`. Each item has one struct there, which is also its marker.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use super::approved::Entry;
use super::docs;
use super::item::Scope;
use super::mapping::model::Model;

pub(super) fn prompts(entries: &[Entry<'_>]) -> Option<TokenStream> {
    let summary =
        |name| format!("The arguments of the prompt {name}, and its marker. `Client::prompt` fetches it.");
    expand(entries, "The approved prompts.", &quote!(TypedPrompt), summary)
}

pub(super) fn templates(entries: &[Entry<'_>]) -> Option<TokenStream> {
    let summary = |name| {
        format!("The variables of the resource template {name}, and its marker. `Client::read` reads it.")
    };
    expand(entries, "The approved resource templates.", &quote!(TypedTemplate), summary)
}

/// `None` if there are no entries. `summary` is given the name of each as Markdown.
fn expand(
    entries: &[Entry<'_>],
    doc: &str,
    typed_trait: &TokenStream,
    summary: fn(String) -> String,
) -> Option<TokenStream> {
    let name = format_ident!("{}", entries.first()?.kind.submodule()?);
    let items = entries.iter().map(|entry| {
        let doc = docs::join([entry.description(), Some(summary(docs::code(entry.name)))]);
        let (ident, marker) = (&entry.ident, entry.marker_impls());
        let arguments = Scope::outside(entry).item(Model::ARGUMENTS, &doc);
        quote! {
            #arguments
            #marker
            #[diagnostic::do_not_recommend]
            impl ::mcp_typestate::#typed_trait for #ident {}
        }
    });
    Some(quote! {
        #[doc = #doc]
        pub mod #name {
            use super::{__PINS, __Tail, __mcp, __support};
            use __mcp::digits::*;
            #(#items)*
        }
    })
}
