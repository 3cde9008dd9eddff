//! Each tool's struct, which is also its marker, and a module with its other types.

use mcp_typestate_common::capability::Side;
use mcp_typestate_common::revision::Revision;
use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use super::approved::Entry;
use super::docs;
use super::item::Scope;
use super::mapping::model::{Model, Type};
use super::mapping::{OUTPUT, sharing};
use crate::marker::{Kind, Marker};

/// With `shares_types`, equal types are declared once, and re-exported under each of their other names.
pub(super) fn expand(tools: &[Entry<'_>], shares_types: bool) -> TokenStream {
    let models: Vec<_> = tools.iter().map(|tool| &tool.model).collect();
    let firsts = shares_types.then(|| sharing::first_equals(&models));
    let expand_one = |(position, tool): (usize, &Entry<'_>)| {
        let original = |index: usize| {
            let (owner, first) = firsts.as_ref().map(|firsts| firsts[position][index])?;
            let Entry { module, model, .. } = &tools[owner];
            let name = format_ident!("{}", model.items[first].name);
            ((owner, first) != (position, index)).then(|| quote!(super::#module::#name))
        };
        let (arguments, module) = (arguments(tool), module(tool, &original));
        quote!(#arguments #module)
    };
    tools.iter().enumerate().map(expand_one).collect()
}

fn arguments(tool: &Entry<'_>) -> TokenStream {
    let Entry { name, definition, ident, module, .. } = tool;
    let (output, read, returns) = match tool.output() {
        Some(output) => (output, quote!(__support::output(&result)), format!("[`{module}::{OUTPUT}`]")),
        None => (
            quote!(::mcp_typestate::protocol::CallToolResult),
            quote!(Ok(result)),
            "the whole `CallToolResult`".to_owned(),
        ),
    };
    let doc = docs::join([
        tool.description(),
        Some(format!(
            "The arguments of the tool {}, and its marker. A call gives {returns}.",
            docs::code(name)
        )),
    ]);
    let arguments = Scope::outside(tool).item(Model::ARGUMENTS, &doc);
    let marker = Marker {
        ident: ident.clone(),
        wire_name: (*name).to_owned(),
        kind: Kind::Tool { definition: definition.to_string() },
        side: Side::Server,
        parent: Some(quote!(::mcp_typestate::caps::Tools)),
        since: Revision::OLDEST,
        until: None,
    }
    .expand();
    quote! {
        #arguments
        #marker
        #[automatically_derived]
        #[diagnostic::do_not_recommend]
        impl ::mcp_typestate::TypedTool for #ident {
            type Output = #output;

            fn output(result: ::mcp_typestate::protocol::CallToolResult) -> Result<#output, __support::Error> {
                #read
            }
        }
    }
}

/// The module of the tool's other types, if it has any. `original` gives the path of the type that stands
/// for the item with an index, if that is declared elsewhere.
fn module(tool: &Entry<'_>, original: &dyn Fn(usize) -> Option<TokenStream>) -> Option<TokenStream> {
    let Entry { name, ident, module, model, .. } = tool;
    let scope = Scope::inside(tool);
    let mut types = Vec::new();
    for (index, item) in model.items.iter().enumerate().filter(|(index, _)| *index != Model::ARGUMENTS) {
        if let Some(original) = original(index) {
            let name = format_ident!("{}", item.name);
            types.push(quote!(pub use #original as #name;));
            continue;
        }
        let role = if model.output == Some(Type::Item(index)) { "The result" } else { "A type" };
        let doc = docs::join([
            item.description.map(docs::prose),
            Some(format!("{role} of the tool {}.", docs::code(name))),
        ]);
        types.push(scope.item(index, &doc));
    }
    if let Some(ty) = model.output.as_ref().filter(|ty| !matches!(ty, Type::Item(_))) {
        let doc =
            docs::join([Some(format!("The result of the tool {}.", docs::code(name))), docs::fallback(ty)]);
        let (output, ty) = (format_ident!("{OUTPUT}"), scope.ty(ty));
        types.push(quote!(#[doc = #doc] pub type #output = #ty;));
    }
    let doc = format!("The types of [`{ident}`].");
    (!types.is_empty()).then(|| {
        quote! {
            #[doc = #doc]
            pub mod #module {
                use super::__support;
                #(#types)*
            }
        }
    })
}
