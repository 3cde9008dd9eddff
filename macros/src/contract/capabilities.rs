//! The markers for a lock file's capabilities.

use mcp_typestate_common::capability::{CoreCapability, EXTENSIONS_IN_SCHEMA, Side};
use mcp_typestate_common::path::ancestors;
use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use super::docs;
use super::lock::Lock;
use super::mapping::names;
use crate::marker::{Kind, Marker, core_marker_type};

/// Refuses a lock whose contract no server could meet.
pub(super) fn check(lock: &Lock) -> Result<(), String> {
    for path in &lock.capabilities {
        if CoreCapability::covering(Side::Server, path).is_some_and(|core| !core.exists_in(lock.revision)) {
            let revision = lock.revision.date();
            return Err(format!(
                "`{path}` does not exist in revision {revision}; remove it from `capabilities`"
            ));
        }
        if let Some(above) = ancestors(path).find(|above| lock.declined_capabilities.contains(*above)) {
            return Err(format!("`{path}` is approved, but `{above}` is declined; approve both or neither"));
        }
    }
    if !lock.tools.approved.is_empty() && !approves(lock, "tools") {
        return Err(
            "it approves tools, but not the capability `tools`; add that to `capabilities`".to_owned()
        );
    }
    Ok(())
}

/// Whether the lock approves the capability `path`, or one that implies it.
pub(super) fn approves(lock: &Lock, path: &str) -> bool {
    lock.capabilities
        .iter()
        .any(|approved| approved == path || ancestors(approved).any(|above| above == path))
}

/// The marker of each approved capability, and the module `caps` if some have to be declared.
pub(super) fn expand(lock: &Lock) -> (Vec<TokenStream>, Option<TokenStream>) {
    let all = lock.capabilities.iter();
    let all = all.filter_map(|path| Some((path, CoreCapability::covering(Side::Server, path)?)));
    // An entry of `extensions` or `experimental` that the library has no marker for gets one here.
    let (core, entries): (Vec<_>, Vec<_>) = all.partition(|(path, core)| core.path == *path);
    let mut members: Vec<_> = core.into_iter().map(|(_, core)| core_marker_type(core)).collect();

    let paths: Vec<_> = entries.iter().map(|(path, _)| path.as_str()).collect();
    let mut declarations = Vec::new();
    for (name, (path, map)) in names::tools(&paths, "").into_iter().zip(entries) {
        let ident = format_ident!("{name}");
        let doc = format!("The server's capability {}.", docs::code(path));
        // As with the derive, an extension's marker reaches back to a handshake only where that is asked for.
        let since =
            if map.path == "extensions" { lock.revision.min(EXTENSIONS_IN_SCHEMA) } else { map.since };
        let marker = Marker {
            ident: ident.clone(),
            wire_name: path.clone(),
            kind: Kind::Object,
            side: Side::Server,
            parent: Some(core_marker_type(map)),
            since,
            until: None,
        }
        .expand_extension(&quote!(::mcp_typestate::protocol::Object));
        members.push(quote!(caps::#ident));
        declarations.push(quote! {
            #[doc = #doc]
            #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default)]
            pub struct #ident;
            #marker
        });
    }
    let module = quote! {
        /// Markers for the server's `extensions` and `experimental` capabilities.
        pub mod caps { #(#declarations)* }
    };
    (members, (!declarations.is_empty()).then_some(module))
}
