//! Generates `mcp_typestate::caps` from the table of the specification's capabilities.

use mcp_typestate_common::capability::{self, CoreCapability, Side};
use mcp_typestate_common::revision::Revision;
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};

use crate::marker::{Kind, Marker, side_type};

fn marker(row: &CoreCapability) -> Marker {
    Marker {
        ident: format_ident!("{}", row.marker),
        wire_name: row.path.to_owned(),
        kind: if row.is_flag { Kind::Flag } else { Kind::Object },
        side: row.side,
        parent: row.parent.map(|parent| format_ident!("{parent}").into_token_stream()),
        since: row.since,
        until: row.until,
    }
}

pub(crate) fn expand() -> TokenStream {
    let rows: Vec<_> = capability::ALL.iter().map(|row| (row.docs, marker(row))).collect();
    let markers = rows.iter().map(|(docs, marker)| {
        let (ident, impls) = (&marker.ident, marker.expand_core());
        let summary = format!("`{}`:", marker.wire_name);
        quote! {
            #[doc = #summary]
            #(#[doc = #docs])*
            #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default)]
            pub struct #ident;
            #impls
        }
    });
    let idents = rows.iter().map(|(_, marker)| &marker.ident);
    let bounds =
        rows.iter().flat_map(|(_, marker)| [has_bound(marker), side_bound(marker), revision_bound(marker)]);
    quote! {
        #(#markers)*
        /// Bounds that put a wire name and a remedy into the compiler's message.
        ///
        /// You never need to write one: `S: Has<Resources>` gives `S: HasResources`, and so on.
        pub mod bounds {
            use super::*;
            pub use crate::capability::aliases::*;
            #(#bounds)*
        }
        /// Every capability in this module, each after its parent.
        pub const ALL: &[::mcp_typestate::CapabilityInfo] = &[#(::mcp_typestate::CapabilityInfo::of::<#idents>()),*];
    }
}

// A compiler message must be a literal on a trait, so each marker gets a trait per kind of misuse.

/// For a capability that is used and was not proven.
fn has_bound(Marker { ident, wire_name, side, .. }: &Marker) -> TokenStream {
    let bound = format_ident!("Has{}", ident);
    let doc = format!("The same as <code>[Has](crate::Has)&lt;[{ident}]&gt;</code>.");
    let message = format!("the {}'s `{wire_name}` capability has not been proven here", side.as_str());
    let label = format!("needs `{ident}`");
    // `Context<A, B>` is a valid type, in which `B` is the state, so the tuple is spelled out.
    let add = match side {
        Side::Server => "add it".to_owned(),
        Side::Client => format!("add it, as in `Context<({ident}, ..)>`"),
    };
    let note =
        format!("if the set lacks `{ident}`, {add}, or check at run time with `.try_with::<{ident}>()`");
    let generic = format!(
        "with a generic set `S`, require `Has<{ident}>`, check with `.try_as::<{ident}>()`, \
         or write a union in the order `({ident}, S)`"
    );
    quote! {
        #[doc = #doc]
        #[diagnostic::on_unimplemented(message = #message, label = #label, note = #note, note = #generic)]
        pub trait #bound: crate::Has<#ident> {}
        #[diagnostic::do_not_recommend]
        impl<S: crate::Has<#ident>> #bound for S {}
    }
}

/// For a capability that is required of the wrong side.
fn side_bound(Marker { ident, wire_name, side, .. }: &Marker) -> TokenStream {
    let bound = format_ident!("Advertises{}", ident);
    let (owner, other, side) = (side.as_str(), side.opposite().as_str(), side_type(*side));
    let message = format!("`{ident}` is the {owner}'s `{wire_name}` capability, not the {other}'s");
    let label = format!("remove `{ident}` from this set, which lists what the {other} must have");
    quote! {
        #[doc(hidden)]
        #[diagnostic::on_unimplemented(message = #message, label = #label)]
        pub trait #bound {}
        #[diagnostic::do_not_recommend]
        impl #bound for #side {}
        impl<D: #bound> crate::capability::provable::Advertises<#ident> for D {}
    }
}

/// For a capability that is required in revisions that lack it.
fn revision_bound(Marker { ident, wire_name, since, until, .. }: &Marker) -> TokenStream {
    let range = match (*since, *until) {
        // Every revision has `extensions` too, but its two bounds are part of the released API.
        (Revision::OLDEST, None) if wire_name != "extensions" => return TokenStream::new(),
        (since, None) => format!("from {} on", since.date()),
        (since, Some(until)) if since == until => format!("in {}", since.date()),
        (since, Some(until)) => format!("from {} to {}", since.date(), until.date()),
    };
    let bound = format_ident!("Defines{}", ident);
    let doc = format!("Some revision of this range has [`{ident}`].");
    let message =
        format!("the `{wire_name}` capability exists only {range}, which `{{Self}}` does not include");
    let label = format!("choose a revision that has it, or remove `{ident}` from this set");
    let note = "if the revision is generic, check it first with `.try_revision::<..>()`, or require `Provable` of this set";
    quote! {
        #[doc = #doc]
        #[diagnostic::on_unimplemented(message = #message, label = #label, note = #note)]
        pub trait #bound: crate::revision::Revisions + crate::capability::provable::Overlaps<#ident> {}
        #[diagnostic::do_not_recommend]
        impl<V: crate::revision::Revisions + crate::capability::provable::Overlaps<#ident>> #bound for V {}
        impl<V: #bound> crate::capability::provable::Defines<#ident> for V {}
    }
}
