//! The server's side of a contract: the trait `Service`, and the functions that make a server and a mock.

use std::collections::{HashMap, HashSet};

use mcp_typestate_common::capability::{CoreCapability, Side};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote};

use super::approved::{Approved, Entry, Kind};
use super::docs;
use super::lock::Lock;
use super::mapping::names;
use crate::marker::core_marker_type;

/// The client's capabilities that a method of `Context` uses. Any other would only turn clients away.
const ASKABLE: [&str; 6] =
    ["elicitation.form", "elicitation.url", "roots", "sampling", "sampling.context", "sampling.tools"];

pub(super) fn expand(lock: &Lock, approved: &Approved<'_>) -> TokenStream {
    let methods = approved.all().zip(method_names(lock, approved));
    let (declarations, bindings): (Vec<_>, Vec<_>) =
        methods.map(|(entry, method)| (declaration(entry, &method), binding(entry, &method))).unzip();
    let needs = client_markers(lock);
    let needs = if let [one] = needs.as_slice() { one.clone() } else { quote!((#(#needs),*)) };
    // A crate that has only the client can share the module.
    quote! {
        __support::with_server! {
            /// What each method of [`Service`] gets. It proves what the lock file says that the client declares.
            pub type Context = ::mcp_typestate::server::Context<#needs>;

            /// The server's side of the contract. Implement each method as an `async fn`, and pass the value
            /// to [`service()`].
            #[allow(clippy::wrong_self_convention, clippy::new_ret_no_self, clippy::len_without_is_empty)]
            #[diagnostic::on_unimplemented(
                message = "`{Self}` does not implement this contract's `Service`",
                label = "write an impl of the module's `Service` for `{Self}`, with an `async fn` for each item"
            )]
            pub trait Service: Send + Sync + 'static {
                #(#declarations)*
            }

            /// Pairs `implementation` with the lock file's definitions, for `ServerBuilder::service`.
            pub fn service(implementation: impl Service) -> ::mcp_typestate::server::ContractService {
                __support::service::<_, #needs>(__LOCK, implementation, |_methods| { #(#bindings)* })
            }

            /// A server for tests, which lists all that the lock file approves and has no replies yet.
            #[must_use]
            pub fn mock() -> ::mcp_typestate::server::Mock {
                __support::mock(__LOCK)
            }
        }
    }
}

/// Stands for [`expand`] without the option `service`. No build has these items, but the error for a use
/// of one says that it "is gated behind" the text of its `cfg`.
pub(super) fn left_out() -> TokenStream {
    let items = [
        quote!(
            type Context = ();
        ),
        quote!(
            trait Service {}
        ),
        quote!(
            fn service() {}
        ),
        quote!(
            fn mock() {}
        ),
    ];
    quote!(#(#[cfg(feature = "contract!(.., service)")] pub #items)*)
}

fn declaration(entry: &Entry<'_>, method: &Ident) -> TokenStream {
    let (action, parameter, output) = match entry.kind {
        Kind::Tool => {
            let whole = || quote!(::mcp_typestate::protocol::CallToolResult);
            ("Runs the tool", quote!(arguments), entry.output().unwrap_or_else(whole))
        }
        Kind::Prompt => {
            ("Fills in the prompt", quote!(arguments), quote!(::mcp_typestate::protocol::GetPromptResult))
        }
        Kind::Template => {
            ("Reads a resource of", quote!(variables), quote!(::mcp_typestate::server::ResourceOutput))
        }
    };
    let doc = docs::join([entry.description(), Some(format!("{action} {}.", docs::code(entry.name)))]);
    let input = entry.path();
    quote! {
        #[doc = #doc]
        fn #method(&self, cx: Context, #parameter: #input)
            -> impl ::core::future::Future<Output = Result<#output, ::mcp_typestate::server::HandlerError>> + Send;
    }
}

fn binding(entry: &Entry<'_>, method: &Ident) -> TokenStream {
    let add = match entry.kind {
        Kind::Tool => quote!(tool),
        Kind::Prompt => quote!(prompt),
        Kind::Template => quote!(template),
    };
    quote!(_methods.#add(|this, cx, input| async move { Service::#method(&*this, cx, input).await });)
}

/// A method's name for each of `approved.all()`. A tool's is its own, and so has priority.
fn method_names(lock: &Lock, approved: &Approved<'_>) -> Vec<Ident> {
    let wire_names: Vec<_> = lock.tools.approved.keys().map(String::as_str).collect();
    let of_tools: HashMap<_, _> = wire_names.iter().copied().zip(names::fields(&wire_names, false)).collect();
    let mut taken: HashSet<_> = of_tools.values().cloned().collect();
    let mut unique = |mut name: String| {
        while !taken.insert(name.clone()) {
            name.push('_');
        }
        name
    };
    let chosen = approved.all().map(|entry| match entry.kind {
        Kind::Tool => of_tools[entry.name].clone(),
        Kind::Prompt => unique(format!("prompt_{}", entry.module)),
        Kind::Template => unique(format!("template_{}", entry.module)),
    });
    let ident = |name: String| match names::is_keyword(&name) {
        true => Ident::new_raw(&name, Span::call_site()),
        false => format_ident!("{name}"),
    };
    chosen.map(ident).collect()
}

/// The markers of what the lock's client declares and a method can ask for.
fn client_markers(lock: &Lock) -> Vec<TokenStream> {
    let Some(declared) = lock.additions.as_ref().map(|additions| &additions.client_capabilities) else {
        return Vec::new();
    };
    // A client that names no mode of elicitation has forms.
    let has_forms = declared.contains("elicitation") && !declared.contains("elicitation.url");
    let paths = ASKABLE
        .into_iter()
        .filter(|path| declared.contains(*path) || (has_forms && *path == "elicitation.form"));
    let rows = paths.filter_map(|path| CoreCapability::find(Side::Client, path));
    rows.filter(|row| row.exists_in(lock.revision)).map(core_marker_type).collect()
}
