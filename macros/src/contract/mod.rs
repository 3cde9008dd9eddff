//! `contract!`.

mod approved;
mod capabilities;
mod docs;
mod item;
mod lock;
mod locked_item;
mod mapping;
mod module;
mod options;
#[cfg(test)]
mod tests;
mod tool;

use std::path::PathBuf;

use proc_macro2::TokenStream;
use quote::quote;
use syn::parse::{Parse, ParseStream};
use syn::{Attribute, Error, Ident, LitStr, Token, Visibility};

use approved::Approved;
use options::{Options, with_remedy};

/// `pub mod git = "git.mcp.lock"`, after any attributes and before any options.
pub(crate) struct Invocation {
    attributes: Vec<Attribute>,
    visibility: Visibility,
    name: Ident,
    path: LitStr,
    /// Parsed later, so that the module exists even if they have an error.
    options: TokenStream,
}

impl Parse for Invocation {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let parse = || {
            let (attributes, visibility) = (input.call(Attribute::parse_outer)?, input.parse()?);
            input.parse::<Token![mod]>()?;
            let name = input.parse()?;
            input.parse::<Token![=]>()?;
            Ok(Invocation { attributes, visibility, name, path: input.parse()?, options: input.parse()? })
        };
        parse().map_err(with_remedy("write `contract!(pub mod name = \"name.mcp.lock\");`"))
    }
}

pub(crate) fn expand(Invocation { attributes, visibility, name, path, options }: &Invocation) -> TokenStream {
    let body = body(path, options).unwrap_or_else(Error::into_compile_error);
    let is_documented = attributes.iter().any(|attribute| attribute.path().is_ident("doc"));
    let doc = (!is_documented).then(|| format!("The contract in {}.", docs::code(&path.value()))).into_iter();
    quote! {
        #(#[doc = #doc])*
        #(#attributes)*
        #visibility mod #name { #body }
    }
}

fn body(path: &LitStr, options: &TokenStream) -> syn::Result<TokenStream> {
    let options: Options = syn::parse2(options.clone())?;
    let (lock, full_path) = read(&path.value()).map_err(|cause| {
        let cause = docs::escape_controls(&cause);
        Error::new(path.span(), format!("the lock file {} cannot be used: {cause}", path.value()))
    })?;
    Ok(module::expand(&lock, &Approved::new(&lock, &options)?, &options, &full_path))
}

/// The lock, and its full path.
fn read(path: &str) -> Result<(lock::Lock, String), String> {
    let folder =
        std::env::var_os("CARGO_MANIFEST_DIR").ok_or("CARGO_MANIFEST_DIR is not set; build with Cargo")?;
    let path = PathBuf::from(folder).join(path);
    let lock = lock::read(&path)?;
    capabilities::check(&lock)?;
    Ok((lock, path.to_str().ok_or("its full path is not UTF-8; move the package")?.to_owned()))
}
