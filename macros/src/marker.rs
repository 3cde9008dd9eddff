//! The impls that make a type a capability marker, whichever macro declared it.

use mcp_typestate_common::capability::{CoreCapability, Side};
use mcp_typestate_common::revision::Revision;
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

/// One marker. The type itself is declared by the caller.
pub(crate) struct Marker {
    pub ident: Ident,
    /// The dotted wire path, or the name of an item of a contract.
    pub wire_name: String,
    pub kind: Kind,
    pub side: Side,
    /// The marker that is proven together with this one.
    pub parent: Option<TokenStream>,
    /// The first revision that has it.
    pub since: Revision,
    /// The last revision that has it, if it has been removed.
    pub until: Option<Revision>,
}

pub(crate) enum Kind {
    /// On when present.
    Object,
    /// On only when `true`.
    Flag,
    /// A tool, a prompt or a resource template, whose live definition must match this JSON text.
    /// `constructor` names the function of `PinnedTool` for that kind of item.
    #[cfg_attr(not(feature = "contract"), expect(dead_code))]
    Pinned { constructor: Ident, definition: String },
}

/// The library's type for a side.
pub(crate) fn side_type(side: Side) -> TokenStream {
    match side {
        Side::Server => quote!(::mcp_typestate::ServerSide),
        Side::Client => quote!(::mcp_typestate::ClientSide),
    }
}

/// The library's type for a revision.
pub(crate) fn revision_type(revision: Revision) -> TokenStream {
    let name = format_ident!("{}", revision.type_name());
    quote!(::mcp_typestate::revision::#name)
}

/// The library's marker for one of the specification's capabilities.
pub(crate) fn core_marker_type(capability: &CoreCapability) -> TokenStream {
    let name = format_ident!("{}", capability.marker);
    quote!(::mcp_typestate::caps::#name)
}

impl Marker {
    /// The impls of a marker that is declared outside the library.
    pub(crate) fn expand(&self) -> TokenStream {
        self.expand_with_origin(&quote!(()))
    }

    /// `origin` selects the compiler's error messages; see `Core` in the library.
    pub(crate) fn expand_with_origin(&self, origin: &TokenStream) -> TokenStream {
        let Marker { ident, wire_name, .. } = self;
        let (side, since, hash) = (side_type(self.side), revision_type(self.since), self.hash());
        let until = self.until.map_or_else(|| quote!(__mcp::NotRemoved), revision_type);
        let implies = self.parent.clone().unwrap_or_else(|| quote!(()));
        let parent = self.parent.clone().unwrap_or_else(|| quote!(Self));
        let is_flag = matches!(self.kind, Kind::Flag);
        let pinned_tool = match &self.kind {
            Kind::Pinned { constructor, definition } => Some(quote! {
                fn pinned_tool() -> ::core::option::Option<&'static __mcp::PinnedTool> {
                    static TOOL: __mcp::PinnedTool = __mcp::PinnedTool::#constructor(#definition);
                    ::core::option::Option::Some(&TOOL)
                }
            }),
            Kind::Object | Kind::Flag => None,
        };
        quote! {
            const _: () = {
                use ::mcp_typestate::__private as __mcp;
                #[automatically_derived]
                #[diagnostic::do_not_recommend]
                impl ::mcp_typestate::Capability for #ident {
                    const NAME: &'static str = #wire_name;
                    const IS_FLAG: bool = #is_flag;
                    type Side = #side;
                    type Hash = #hash;
                    type Implies = #implies;
                    type Parent = #parent;
                    type Since = #since;
                    type Until = #until;
                    type Origin = #origin;
                    #pinned_tool
                }
                #[diagnostic::do_not_recommend]
                impl __mcp::Concrete for #ident {
                    type Witness = ();
                }
            };
        }
    }

    /// The marker's FNV-1a hash, as a typenum array of twelve hex digits.
    /// The crate's name is mixed in, so that two crates may
    /// each have a marker for one wire path.
    fn hash(&self) -> TokenStream {
        let krate = std::env::var("CARGO_CRATE_NAME").unwrap_or_default();
        let definition = match &self.kind {
            Kind::Pinned { definition, .. } => definition.as_str(),
            Kind::Object | Kind::Flag => "",
        };
        let key = format!("{krate} {} {} {} {definition}", self.ident, self.side.as_str(), self.wire_name);
        let fnv = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        let hash = key.bytes().fold(0xcbf2_9ce4_8422_2325, fnv);
        (0..12).fold(quote!(__mcp::typenum::ATerm), |tail, place| {
            let digit = format_ident!("U{}", ((hash ^ (hash >> 32)) >> (4 * place)) & 15);
            quote!(__mcp::typenum::TArr<__mcp::typenum::#digit, #tail>)
        })
    }
}
