//! `Deserialize` for the library's wire structs, which keep their unknown fields in `extra`.
//!
//! serde's derive does the same with `flatten`, but writes some 25 functions for each struct, and every
//! user's cold build compiles them. This writes one, and reads the same `#[serde(..)]` attributes.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Data, DeriveInput, Error, Field, Ident, LitStr, Path, Result, Token, Type, parse_quote};

/// How one field is read.
struct Member<'a> {
    ident: &'a Ident,
    ty: &'a Type,
    key: String,
    aliases: Vec<String>,
    /// The function that gives the value of an absent field. Without one, the field is required.
    default: Option<Path>,
    deserialize_with: Option<Path>,
}

pub(crate) fn derive(input: &DeriveInput) -> Result<TokenStream> {
    let Data::Struct(data) = &input.data else { return Err(Error::new_spanned(input, "expected a struct")) };
    let named = data.fields.iter().filter_map(|field| Some((field.ident.as_ref()?, field)));
    let members =
        named.filter(|(ident, _)| *ident != "extra").map(|(ident, field)| Member::parse(ident, field));
    let members = members.collect::<Result<Vec<_>>>()?;

    let slots: Vec<_> = members.iter().map(Member::slot).collect();
    let (arms, values) = (members.iter().map(Member::arm), members.iter().map(Member::value));
    let (name, expecting) = (&input.ident, format!("struct {}", input.ident));
    Ok(quote! {
        #[automatically_derived]
        impl crate::protocol::read::WireObject for #name {
            const EXPECTING: &str = #expecting;

            fn read<'de, A: serde::de::MapAccess<'de>>(mut map: A) -> Result<Self, A::Error> {
                use crate::protocol::read;
                #(let mut #slots = None;)*
                let mut extra = crate::protocol::Object::new();
                while let Some(read::BorrowedStr(key)) = map.next_key()? {
                    match &*key {
                        #(#arms)*
                        unknown => read::unknown_field(&mut map, unknown, &mut extra),
                    }?;
                }
                Ok(#name { #(#values,)* extra })
            }
        }

        #[automatically_derived]
        impl<'de> serde::Deserialize<'de> for #name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                crate::protocol::read::object(deserializer)
            }
        }
    })
}

impl<'a> Member<'a> {
    fn parse(ident: &'a Ident, field: &'a Field) -> Result<Self> {
        let key = camel_case(&syn::ext::IdentExt::unraw(ident).to_string());
        let mut member =
            Member { ident, ty: &field.ty, key, aliases: Vec::new(), default: None, deserialize_with: None };
        if matches!(&field.ty, Type::Path(ty) if ty.path.segments[0].ident == "Option") {
            member.default = Some(parse_quote!(Default::default));
        }
        for attribute in field.attrs.iter().filter(|attribute| attribute.path().is_ident("serde")) {
            attribute.parse_nested_meta(|option| {
                let text = || option.value()?.parse::<LitStr>();
                match option.path.require_ident()?.to_string().as_str() {
                    "rename" => member.key = text()?.value(),
                    "alias" => member.aliases.push(text()?.value()),
                    "deserialize_with" => member.deserialize_with = Some(text()?.parse()?),
                    "default" if option.input.peek(Token![=]) => member.default = Some(text()?.parse()?),
                    "default" => member.default = Some(parse_quote!(Default::default)),
                    "skip_serializing_if" => _ = text()?,
                    _ => return Err(option.error("the derive `WireObject` does not know this option")),
                }
                Ok(())
            })?;
        }
        Ok(member)
    }

    /// The variable that holds the field once it has been read.
    fn slot(&self) -> Ident {
        format_ident!("field_{}", self.ident)
    }

    fn arm(&self) -> TokenStream {
        let (Member { ty, key, aliases, .. }, slot) = (self, self.slot());
        let Some(function) = &self.deserialize_with else {
            return quote!(#key #(| #aliases)* => read::field(&mut map, #key, &mut #slot, std::marker::PhantomData),);
        };
        quote!(#key #(| #aliases)* => {
            struct With;
            impl<'de> serde::de::DeserializeSeed<'de> for With {
                type Value = #ty;
                fn deserialize<D: serde::Deserializer<'de>>(self, deserializer: D) -> Result<#ty, D::Error> {
                    #function(deserializer)
                }
            }
            read::field(&mut map, #key, &mut #slot, With)
        })
    }

    fn value(&self) -> TokenStream {
        let (Member { ident, key, .. }, slot) = (self, self.slot());
        match &self.default {
            Some(default) => quote!(#ident: match #slot { Some(value) => value, None => #default() }),
            None => quote!(#ident: match #slot {
                Some(value) => value,
                None => return Err(serde::de::Error::missing_field(#key)),
            }),
        }
    }
}

fn camel_case(snake_case: &str) -> String {
    let mut words = snake_case.split('_');
    let first = words.next().unwrap_or_default().to_owned();
    words.fold(first, |mut text, word| {
        let mut letters = word.chars();
        text.extend(letters.next().map(|initial| initial.to_ascii_uppercase()).into_iter().chain(letters));
        text
    })
}
