//! `contract!`.

mod capabilities;
mod docs;
mod item;
mod lock;
mod locked_item;
mod mapping;
mod module;
#[cfg(test)]
mod tests;
mod tool;

use std::path::PathBuf;

use proc_macro2::TokenStream;
use quote::quote;
use syn::parse::{Parse, ParseStream};
use syn::{Attribute, Error, Ident, LitStr, Token, Visibility};

/// `pub mod git = "git.mcp.lock"`, after any attributes.
pub(crate) struct Invocation {
    attributes: Vec<Attribute>,
    visibility: Visibility,
    name: Ident,
    path: LitStr,
}

impl Parse for Invocation {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let parse = || {
            let (attributes, visibility) = (input.call(Attribute::parse_outer)?, input.parse()?);
            input.parse::<Token![mod]>()?;
            let name = input.parse()?;
            input.parse::<Token![=]>()?;
            let path = input.parse()?;
            input.parse::<Option<Token![;]>>()?;
            Ok(Invocation { attributes, visibility, name, path })
        };
        parse().map_err(|error: Error| {
            Error::new(error.span(), format!("{error}: write `contract!(pub mod name = \"name.mcp.lock\");`"))
        })
    }
}

pub(crate) fn expand(Invocation { attributes, visibility, name, path }: &Invocation) -> TokenStream {
    let body = body(&path.value()).unwrap_or_else(|cause| {
        let message =
            format!("the lock file {} cannot be used: {}", path.value(), docs::escape_controls(&cause));
        Error::new(path.span(), message).into_compile_error()
    });
    let is_documented = attributes.iter().any(|attribute| attribute.path().is_ident("doc"));
    let doc = (!is_documented).then(|| format!("The contract in {}.", docs::code(&path.value()))).into_iter();
    quote! {
        #(#[doc = #doc])*
        #(#attributes)*
        #visibility mod #name { #body }
    }
}

fn body(path: &str) -> Result<TokenStream, String> {
    let folder =
        std::env::var_os("CARGO_MANIFEST_DIR").ok_or("CARGO_MANIFEST_DIR is not set; build with Cargo")?;
    let path = PathBuf::from(folder).join(path);
    let lock = lock::read(&path)?;
    capabilities::check(&lock)?;
    Ok(module::expand(&lock, path.to_str().ok_or("its full path is not UTF-8; move the package")?))
}
