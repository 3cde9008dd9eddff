//! The impls that make a type a capability marker, whichever macro declared it.

use mcp_typestate_common::capability::{CoreCapability, Side};
use mcp_typestate_common::escape::Escaped;
use mcp_typestate_common::revision::Revision;
use proc_macro2::{Ident, Literal, TokenStream};
use quote::{format_ident, quote, quote_spanned};

pub(crate) const FNV_OFFSET_BASIS: u64 = 0xcbf2_9ce4_8422_2325;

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
    /// `pin` is the `PinnedTool` that holds it, as an expression.
    #[cfg_attr(not(feature = "contract"), expect(dead_code))]
    Pinned { pin: TokenStream, definition: String },
}

/// The library's type for a side.
pub(crate) fn side_type(side: Side) -> TokenStream {
    let name = side_name(side);
    quote!(::mcp_typestate::#name)
}

fn side_name(side: Side) -> TokenStream {
    match side {
        Side::Server => quote!(ServerSide),
        Side::Client => quote!(ClientSide),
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
        let (prelude, impls) = (prelude(self.hash()), self.expand_after_prelude(self.leading_digits()));
        quote!(const _: () = { #prelude #impls };)
    }

    /// The same where a [`prelude`] is in scope, which many markers can share. Their `leading_digits` must differ.
    pub(crate) fn expand_after_prelude(&self, leading_digits: u32) -> TokenStream {
        self.impls(leading_digits, &quote!(__Tail), &quote!(()))
    }

    /// The impls of the marker of an extension or an experimental capability, whose settings have the type
    /// `settings`. They include a trait whose message has the wire name; see `wire_name.rs` in the library.
    pub(crate) fn expand_extension(&self, settings: &TokenStream) -> TokenStream {
        let (ident, impls) = (&self.ident, self.expand());
        let (bound, set) = (format_ident!("Has{}", ident), format_ident!("{}Set", ident));
        let (side, name) = (self.side.as_str(), self.wire_name.replace('{', "{{").replace('}', "}}"));
        let message = format!("the {side}'s `{}` capability has not been proven here", Escaped::new(&name));
        let label = format!("needs `{ident}`");
        let note = format!("add `{ident}` to the set, or check at run time with `.try_with::<{ident}>()`");
        // With the derive's own span, the compiler would advise writing this impl by hand.
        let asks_for_bound = quote_spanned! {ident.span()=>
            impl<#set: #bound> __bounds::FoundIn<#set, __bounds::Absent> for #ident {}
        };
        quote! {
            #impls
            #[automatically_derived]
            impl ::mcp_typestate::extension::Extension for #ident {
                type Settings = #settings;
            }
            #[allow(non_camel_case_types)]
            const _: () = {
                use ::mcp_typestate::caps::bounds as __bounds;
                #[diagnostic::on_unimplemented(message = #message, label = #label, note = #note)]
                trait #bound: ::mcp_typestate::Has<#ident> {}
                #[diagnostic::do_not_recommend]
                impl<#set: ::mcp_typestate::Has<#ident>> #bound for #set {}
                #asks_for_bound
            };
        }
    }

    /// The impls of one of the library's own markers, which have their own error messages; see `Core` there.
    pub(crate) fn expand_core(&self) -> TokenStream {
        let tail = hex_digits(self.hash() as u32).take(4).map(Literal::u32_unsuffixed);
        let origin = quote!(crate::capability::provable::Core);
        let impls = self.impls(self.leading_digits(), &quote!(__mcp::Tail<#(#tail),*>), &origin);
        quote! {
            const _: () = {
                use ::mcp_typestate::__private::{self as __mcp, digits::*};
                #impls
            };
        }
    }

    /// The first eight hex digits of the marker's hash, by which a set sorts it.
    pub(crate) fn leading_digits(&self) -> u32 {
        let hash = self.hash();
        (hash ^ (hash >> 32)) as u32
    }

    fn impls(&self, leading_digits: u32, tail: &TokenStream, origin: &TokenStream) -> TokenStream {
        let Marker { ident, wire_name, .. } = self;
        let digits = hex_digits(leading_digits).map(|digit| format_ident!("_{digit}"));
        let (side, since) = (side_name(self.side), format_ident!("{}", self.since.type_name()));
        let until = self.until.map_or_else(|| quote!(__mcp::NotRemoved), revision_type);
        let implies = self.parent.clone().unwrap_or_else(|| quote!(()));
        let parent = self.parent.clone().unwrap_or_else(|| quote!(Self));
        let of_kind = match &self.kind {
            Kind::Object => TokenStream::new(),
            Kind::Flag => quote!(
                const IS_FLAG: bool = true;
            ),
            Kind::Pinned { pin, .. } => quote! {
                fn pinned_tool() -> Option<&'static __mcp::PinnedTool> {
                    Some(&#pin)
                }
            },
        };
        quote! {
            #[automatically_derived]
            #[diagnostic::do_not_recommend]
            impl __mcp::Capability for #ident {
                const NAME: &'static str = #wire_name;
                type Side = __mcp::#side;
                type Hash = __mcp::Hash<#(#digits,)* #tail>;
                type Implies = #implies;
                type Parent = #parent;
                type Since = __mcp::revision::#since;
                type Until = #until;
                type Origin = #origin;
                #of_kind
            }
            #[diagnostic::do_not_recommend]
            impl __mcp::Concrete for #ident {
                type Witness = ();
            }
        }
    }

    /// FNV-1a. The package's version is mixed in, so that two versions of one crate can be used together.
    fn hash(&self) -> u64 {
        let version = std::env::var("CARGO_PKG_VERSION").unwrap_or_default();
        let definition = match &self.kind {
            Kind::Pinned { definition, .. } => definition.as_str(),
            Kind::Object | Kind::Flag => "",
        };
        let key = format!("{version} {} {} {} {definition}", self.ident, self.side.as_str(), self.wire_name);
        key.bytes()
            .fold(FNV_OFFSET_BASIS, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
    }
}

/// What the impls of a marker refer to. `__Tail` is the end of its hash, made from `seed` and the module's path.
pub(crate) fn prelude(seed: u64) -> TokenStream {
    quote! {
        use ::mcp_typestate::__private::{self as __mcp, digits::*};
        const __TAIL: [u8; 4] = __mcp::tail_digits(#seed, ::core::module_path!());
        type __Tail = __mcp::Tail<{ __TAIL[0] }, { __TAIL[1] }, { __TAIL[2] }, { __TAIL[3] }>;
    }
}

/// The most significant first.
fn hex_digits(number: u32) -> impl Iterator<Item = u32> {
    (0..8).rev().map(move |place| (number >> (4 * place)) & 15)
}
