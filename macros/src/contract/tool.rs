//! One tool: its struct, which is also its marker, and a module with its other types.

use mcp_typestate_common::capability::Side;
use mcp_typestate_common::revision::Revision;
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use serde_json::Value;

use super::docs;
use super::item::Scope;
use super::mapping::model::{Model, Type};
use super::mapping::{self, OUTPUT};
use crate::marker::{Kind, Marker};

pub(super) fn expand(name: &str, definition: &Value, ident: &Ident, module: &Ident) -> TokenStream {
    let output_schema = definition.get("outputSchema").filter(|schema| !schema.is_null());
    let model = mapping::map(&definition["inputSchema"], output_schema);
    let outside = Scope { model: &model, tool: ident, module, is_inside: false };
    let inside = Scope { is_inside: true, ..outside };

    let output_ident = format_ident!("{OUTPUT}");
    let (output, read, returns) = match model.output {
        Some(_) => (
            quote!(#module::#output_ident),
            quote!(__support::output(&result)),
            format!("[`{module}::{OUTPUT}`]"),
        ),
        None => (
            quote!(::mcp_typestate::protocol::CallToolResult),
            quote!(Ok(result)),
            "the whole `CallToolResult`".to_owned(),
        ),
    };
    let doc = docs::join([
        definition["description"].as_str().or(definition["title"].as_str()).map(docs::prose),
        Some(format!(
            "The arguments of the tool {}, and its marker. A call gives {returns}.",
            docs::code(name)
        )),
    ]);
    let arguments = outside.item(Model::ARGUMENTS, &doc);
    let marker = Marker {
        ident: ident.clone(),
        wire_name: name.to_owned(),
        kind: Kind::Tool { definition: definition.to_string() },
        side: Side::Server,
        parent: Some(quote!(::mcp_typestate::caps::Tools)),
        since: Revision::OLDEST,
        until: None,
    }
    .expand();

    let mut types = Vec::new();
    for (index, item) in model.items.iter().enumerate().filter(|(index, _)| *index != Model::ARGUMENTS) {
        let role = if model.output == Some(Type::Item(index)) { "The result" } else { "A type" };
        let doc = docs::join([
            item.description.map(docs::prose),
            Some(format!("{role} of the tool {}.", docs::code(name))),
        ]);
        types.push(inside.item(index, &doc));
    }
    if let Some(ty) = model.output.as_ref().filter(|ty| !matches!(ty, Type::Item(_))) {
        let doc =
            docs::join([Some(format!("The result of the tool {}.", docs::code(name))), docs::fallback(ty)]);
        let ty = inside.ty(ty);
        types.push(quote!(#[doc = #doc] pub type #output_ident = #ty;));
    }
    let module_doc = format!("The types of [`{ident}`].");
    let module = (!types.is_empty()).then(|| {
        quote! {
            #[doc = #module_doc]
            pub mod #module {
                use super::__support;
                #(#types)*
            }
        }
    });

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
        #module
    }
}
