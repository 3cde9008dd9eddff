//! The contents of the generated module.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use super::approved::{Approved, Entry};
use super::lock::Lock;
use super::options::Options;
use super::{capabilities, tool};
use crate::marker::revision_type;
use crate::set;

/// `path` is where `lock` was read from. Including that file makes Cargo rebuild when it changes.
pub(super) fn expand(lock: &Lock, approved: &Approved<'_>, options: &Options, path: &str) -> TokenStream {
    let tools = tool::expand(&approved.tools, options.service.is_some());

    let public = syn::parse_quote!(pub);
    let (mut members, caps) = capabilities::expand(lock);
    let capabilities = set::expand(&public, &format_ident!("Capabilities"), &members);
    members.extend(approved.tools.iter().map(Entry::path));
    let contract = set::expand(&public, &format_ident!("Contract"), &members);
    let revision = revision_type(lock.revision);

    quote! {
        use ::mcp_typestate::__private::contract as __support;

        /// The approved capabilities and tools, as a set.
        #[derive(Debug, Clone, Copy)]
        pub struct Contract;
        #contract

        /// The approved capabilities, without the tools.
        #[derive(Debug, Clone, Copy)]
        pub struct Capabilities;
        #capabilities

        /// The pinned revision.
        pub type Revision = #revision;

        /// Allows the pinned revision, the approved capabilities, and each tool as it was approved.
        pub fn policy() -> ::mcp_typestate::Policy {
            __support::policy(::core::include_str!(#path))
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
    }
}
