//! The modules `prompts` and `templates`. Each item has one struct there, which is also its marker.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use super::approved::Entry;
use super::docs;
use super::item::Scope;
use super::mapping::model::Model;

pub(super) fn prompts(entries: &[Entry<'_>]) -> Option<TokenStream> {
    let summary = |name| format!("The arguments of the prompt {name}.");
    expand(entries, "The approved prompts.", summary)
}

pub(super) fn templates(entries: &[Entry<'_>]) -> Option<TokenStream> {
    let summary = |name| format!("The variables of the resource template {name}.");
    expand(entries, "The approved resource templates.", summary)
}

/// `None` if there are no entries. `summary` is given the name of each as Markdown.
fn expand(entries: &[Entry<'_>], doc: &str, summary: fn(String) -> String) -> Option<TokenStream> {
    let name = format_ident!("{}", entries.first()?.kind.submodule()?);
    let items = entries.iter().map(|entry| {
        let doc = docs::join([entry.description(), Some(summary(docs::code(entry.name)))]);
        Scope::outside(entry).item(Model::ARGUMENTS, &doc)
    });
    Some(quote! {
        #[doc = #doc]
        pub mod #name {
            use super::__support;
            #(#items)*
        }
    })
}
