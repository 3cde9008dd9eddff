//! `contract!`.

mod approved;
mod capabilities;
mod docs;
mod item;
mod lock;
mod locked_item;
mod mapping;
mod module;
mod only;
mod options;
mod service;
mod submodule;
#[cfg(test)]
mod tests;
mod tool;

use std::path::PathBuf;

use mcp_typestate_common::lock::Accept;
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
        #[allow(
            clippy::derive_partial_eq_without_eq,
            clippy::enum_variant_names,
            clippy::large_enum_variant,
            clippy::self_named_constructors,
            clippy::too_many_arguments,
            unexpected_cfgs
        )]
        #(#attributes)*
        #visibility mod #name { #body }
    }
}

fn body(path: &LitStr, options: &TokenStream) -> syn::Result<TokenStream> {
    let options: Options = syn::parse2(options.clone())?;
    let server = options.server.as_ref().map(LitStr::value);
    let (lock, full_path) = read(&path.value(), server.as_deref()).map_err(|cause| {
        let cause = docs::escape_controls(&cause);
        Error::new(path.span(), format!("the lock file {} cannot be used: {cause}", path.value()))
    })?;
    let module = module::expand(&lock, &Approved::new(&lock, &options)?, &options, &full_path);
    let validation = require_validation(&lock, path);
    Ok(quote!(#validation #module))
}

/// A lock that accepts compatible changes holds each call to the approved schema, which takes a validator.
fn require_validation(lock: &lock::Lock, path: &LitStr) -> Option<TokenStream> {
    lock.additions.as_ref().filter(|additions| additions.accept == Accept::Compatible)?;
    let message = format!(
        "the lock file {} accepts `compatible` changes, which needs the feature `validation` of mcp-typestate: \
         add it in Cargo.toml, or lock again with `--accept wording`",
        path.value()
    );
    let error = Error::new(path.span(), message).into_compile_error();
    Some(quote!(::mcp_typestate::__private::contract::without_validation! { #error }))
}

/// The lock, and its full path.
fn read(path: &str, server: Option<&str>) -> Result<(lock::Lock, String), String> {
    let folder =
        std::env::var_os("CARGO_MANIFEST_DIR").ok_or("CARGO_MANIFEST_DIR is not set; build with Cargo")?;
    let path = PathBuf::from(folder).join(path);
    let lock = lock::read(&path, server)?;
    capabilities::check(&lock)?;
    Ok((lock, path.to_str().ok_or("its full path is not UTF-8; move the package")?.to_owned()))
}
