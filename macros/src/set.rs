//! `#[derive(CapabilitySet)]`.

use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Data, DeriveInput, Error, Visibility, parse_quote};

pub(crate) fn derive(input: &DeriveInput) -> TokenStream {
    match members(input) {
        Ok(members) => {
            let (ident, set) = (&input.ident, expand(&input.vis, &input.ident, &members));
            let fields = field_names(input);
            let warning = warn_without_revision(ident);
            // The first constant reports a field that is not a set. The second reads each field, because
            // nothing else does and `dead_code` would warn.
            quote! {
                #set
                const _: () = { #(let _ = <#members as ::mcp_typestate::CapabilitySet>::members;)* };
                const _: fn(#ident) = |set| { let _ = (#(&set.#fields,)*); };
                #warning
            }
        }
        Err(error) => {
            // Emit fallback impls too, so that each use of the set does not add an error of its own.
            let (ident, error) = (&input.ident, error.into_compile_error());
            let mut generics = input.generics.clone();
            generics.make_where_clause().predicates.push(parse_quote!(Self: 'static));
            let (parameters, arguments, bounds) = generics.split_for_impl();
            quote! {
                #error
                impl #parameters ::mcp_typestate::CapabilitySet for #ident #arguments #bounds {
                    type Tree = <() as ::mcp_typestate::CapabilitySet>::Tree;
                }
                impl #parameters ::mcp_typestate::__private::Concrete for #ident #arguments #bounds {
                    type Witness = ();
                }
            }
        }
    }
}

/// Uses a deprecated constant if no revision has all the members. The compiler is silent about that in a
/// derive's own tokens, so these have the span of the set's name.
fn warn_without_revision(set: &Ident) -> TokenStream {
    let check = quote_spanned! {set.span()=>
        ::mcp_typestate::caps::bounds::Members::<{ ::mcp_typestate::__private::share_a_revision::<#set>() }>::SHARE_A_REVISION
    };
    quote!(const _: () = { use ::mcp_typestate::__private::NoWarning as _; #check };)
}

fn members(input: &DeriveInput) -> syn::Result<Vec<TokenStream>> {
    let message =
        format!("a capability set is a struct of markers: write `struct {}(Tools, Resources);`", input.ident);
    match &input.data {
        Data::Enum(data) => Err(Error::new_spanned(data.enum_token, message)),
        Data::Union(data) => Err(Error::new_spanned(data.union_token, message)),
        Data::Struct(_) if !input.generics.params.is_empty() => Err(Error::new_spanned(
            &input.generics,
            "a named set cannot be generic: write a generic union as a tuple, such as `(Tools, S)`",
        )),
        Data::Struct(data) => {
            let members: Vec<_> = data.fields.iter().map(|field| field.ty.to_token_stream()).collect();
            match members.iter().find(|member| names_itself(member, &input.ident)) {
                Some(member) => {
                    Err(Error::new_spanned(member, "a set cannot contain itself: remove this field"))
                }
                None => Ok(members),
            }
        }
    }
}

/// Whether the type `member` mentions `Self` or `set`. A path that only ends in `set` is another type.
fn names_itself(member: &TokenStream, set: &Ident) -> bool {
    let mut follows_colon = false;
    member.clone().into_iter().any(|token| {
        let is_colon = matches!(&token, TokenTree::Punct(punct) if punct.as_char() == ':');
        let begins_path = !std::mem::replace(&mut follows_colon, is_colon);
        match token {
            TokenTree::Ident(ident) => begins_path && (ident == *set || ident == "Self"),
            TokenTree::Group(group) => names_itself(&group.stream(), set),
            TokenTree::Punct(_) | TokenTree::Literal(_) => false,
        }
    })
}

fn field_names(input: &DeriveInput) -> Vec<syn::Member> {
    match &input.data {
        Data::Struct(data) => data.fields.members().collect(),
        Data::Enum(_) | Data::Union(_) => Vec::new(),
    }
}

/// Makes `ident` the union of `members`, as a balanced search tree over their hashes.
///
/// A macro cannot see the hash of a type, so the members go into numbered slots and constant
/// evaluation sorts the numbers. Nodes are named types, which the compiler expands only on demand.
pub(crate) fn expand(visibility: &Visibility, ident: &Ident, members: &[TokenStream]) -> TokenStream {
    let count = members.len();
    let slots = members.iter().enumerate().map(|(index, member)| {
        quote_spanned! {member.span()=>
            #[diagnostic::do_not_recommend]
            impl __Set for __Slot<#index> {
                type Tree = <__mcp::Field<#member, { <__mcp::SortKey<#member>>::IS_SET }> as __Set>::Tree;
            }
        }
    });
    let mut nodes = Vec::new();
    let sorted: Vec<_> = (0..count).map(|place| quote!(__Slot<{ __ORDER[#place] }>)).collect();
    let root = subtree(&sorted, &mut nodes);
    quote! {
        const _: () = {
            use ::mcp_typestate::{__private as __mcp, __private::NotASet as _, CapabilitySet as __Set};
            const __ORDER: [usize; #count] = __mcp::sorted_order([#(<__mcp::SortKey<#members>>::VALUE),*]);
            #visibility struct __Slot<const I: usize>;
            #visibility struct __Node<const K: usize>;
            #(#slots)*
            #(#nodes)*
            #[automatically_derived]
            #[diagnostic::do_not_recommend]
            impl __Set for #ident {
                type Tree = <#root as __Set>::Tree;
            }
            #[diagnostic::do_not_recommend]
            impl __mcp::Concrete for #ident {
                type Witness = ();
            }
        };
    }
}

/// Makes the public type `ident` the union of the set `first` and of markers that are `sorted` by hash already.
#[cfg(feature = "contract")]
pub(crate) fn expand_sorted(ident: &Ident, first: &Ident, sorted: &[TokenStream]) -> TokenStream {
    let mut nodes = Vec::new();
    let root = subtree(sorted, &mut nodes);
    quote! {
        const _: () = {
            use ::mcp_typestate::{__private as __mcp, CapabilitySet as __Set};
            pub struct __Node<const K: usize>;
            #(#nodes)*
            #[automatically_derived]
            #[diagnostic::do_not_recommend]
            impl __Set for #ident {
                type Tree = <(#first, #root) as __Set>::Tree;
            }
            #[diagnostic::do_not_recommend]
            impl __mcp::Concrete for #ident {
                type Witness = ();
            }
        };
    }
}

/// The union of the `sorted` sets. The impl of each node that it needs goes into `nodes`.
fn subtree(sorted: &[TokenStream], nodes: &mut Vec<TokenStream>) -> TokenStream {
    let (below, at, above) = match sorted.split_at(sorted.len() / 2) {
        (_, []) => return quote!(()),
        ([], [only]) => return only.clone(),
        (below, [at, above @ ..]) => (subtree(below, nodes), at, subtree(above, nodes)),
    };
    let index = nodes.len();
    nodes.push(quote! {
        #[diagnostic::do_not_recommend]
        impl __Set for __Node<#index> {
            type Tree = __mcp::Branch<#below, #at, #above>;
        }
    });
    quote!(__Node<#index>)
}

#[cfg(test)]
mod tests {
    use syn::parse_quote;

    use super::members;

    #[test]
    fn a_set_cannot_contain_itself() {
        for input in [
            parse_quote!(
                struct Needs(Tools, Needs);
            ),
            parse_quote!(
                struct Needs((Tools, Box<Self>));
            ),
        ] {
            assert_eq!(
                members(&input).unwrap_err().to_string(),
                "a set cannot contain itself: remove this field"
            );
        }
        assert_eq!(
            members(&parse_quote!(
                struct Needs(Tools, plugin::Needs);
            ))
            .unwrap()
            .len(),
            2
        );
    }
}
