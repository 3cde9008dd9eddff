//! The contents of the generated module.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use super::approved::{Approved, Entry};
use super::lock::Lock;
use super::options::Options;
use super::{capabilities, service, submodule, tool};
use crate::marker::{self, FNV_OFFSET_BASIS, revision_type};
use crate::set;

/// `path` is where `lock` was read from.
pub(super) fn expand(lock: &Lock, approved: &Approved<'_>, options: &Options, path: &str) -> TokenStream {
    let tools = tool::expand(lock, &approved.tools, options.service.is_some());
    let submodules = [submodule::prompts(&approved.prompts), submodule::templates(&approved.templates)];

    let service = options.service.map_or_else(service::left_out, |_| service::expand(lock, approved));

    let public = syn::parse_quote!(pub);
    let (members, caps) = capabilities::expand(lock);
    let capabilities = set::expand(&public, &format_ident!("Capabilities"), &members);
    let mut items: Vec<_> = approved.all().collect();
    items.sort_by_key(|item| item.leading_digits);
    let items: Vec<_> = items.into_iter().map(Entry::path).collect();
    let contract = set::expand_sorted(&format_ident!("Contract"), &format_ident!("Capabilities"), &items);
    let prelude = marker::prelude(FNV_OFFSET_BASIS);
    let revision = revision_type(lock.revision);
    let (text, pins) = (text(lock, options, path), approved.pins());

    quote! {
        use ::mcp_typestate::__private::contract as __support;
        #prelude

        const __LOCK: &str = #text;
        #pins

        /// The approved capabilities, tools, prompts and resource templates, as a set.
        #[derive(Debug, Clone, Copy)]
        pub struct Contract;
        #contract

        /// The approved capabilities alone.
        #[derive(Debug, Clone, Copy)]
        pub struct Capabilities;
        #capabilities

        /// The pinned revision.
        pub type Revision = #revision;

        /// Allows the pinned revision, the approved capabilities, and each item as it was approved.
        pub fn policy() -> ::mcp_typestate::Policy {
            __support::policy(__LOCK)
        }

        #[automatically_derived]
        impl ::mcp_typestate::Contract for Contract {
            type Revision = Revision;

            fn policy() -> ::mcp_typestate::Policy {
                policy()
            }
        }

        #caps
        #tools
        #(#submodules)*
        #service
    }
}

/// The text of the lock. Including its file makes Cargo rebuild when that changes. Of a project's file,
/// only this server's entry goes into the program.
fn text(lock: &Lock, options: &Options, path: &str) -> TokenStream {
    if options.server.is_none() {
        return quote!(::core::include_str!(#path));
    }
    let entry = lock.clone().to_json();
    quote!({ let _ = ::core::include_bytes!(#path); #entry })
}
