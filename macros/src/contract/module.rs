//! The contents of the generated module.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use super::lock::Lock;
use super::mapping::names;
use super::{capabilities, tool};
use crate::marker::revision_type;
use crate::set;

/// `path` is where `lock` was read from. Including that file makes Cargo rebuild when it changes.
pub(super) fn expand(lock: &Lock, path: &str) -> TokenStream {
    let wire_names: Vec<_> = lock.tools.approved.keys().map(String::as_str).collect();
    let idents = |names: Vec<String>| names.iter().map(|name| format_ident!("{name}")).collect::<Vec<_>>();
    let (structs, modules) = (idents(names::tools(&wire_names)), idents(names::modules(&wire_names)));
    let tools = lock.tools.approved.iter().zip(structs.iter().zip(&modules));
    let tools = tools.map(|((name, tool), (ident, module))| tool::expand(name, &tool.0, ident, module));

    let public = syn::parse_quote!(pub);
    let (mut members, caps) = capabilities::expand(lock);
    let capabilities = set::expand(&public, &format_ident!("Capabilities"), &members);
    members.extend(structs.iter().map(|ident| quote!(#ident)));
    let contract = set::expand(&public, &format_ident!("Contract"), &members);
    let revision = revision_type(lock.revision);

    quote! {
        use ::mcp_typestate::__private::contract as __support;

        /// The approved capabilities and tools, as a set.
        #[derive(Debug)]
        pub struct Contract;
        #contract

        /// The approved capabilities, without the tools.
        #[derive(Debug)]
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
        #(#tools)*
    }
}
