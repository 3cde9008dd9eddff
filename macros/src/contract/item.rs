//! Generates one struct or enum.
//!
//! The serde impls are a few calls into the library's `contract::support`, which explains why they are
//! not derived.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote};

use super::approved::{Entry, Kind};
use super::docs;
use super::mapping::model::{Constant, Content, Field, Literal, Model, Shape, Struct, Type, Variant};
use super::mapping::names::{self, EXTRA};

/// Where the code is generated: next to the tool's struct, or inside the tool's module. Paths differ.
#[derive(Clone, Copy)]
pub(super) struct Scope<'a> {
    kind: Kind,
    model: &'a Model<'a>,
    tool: &'a Ident,
    module: &'a Ident,
    is_inside: bool,
}

/// A type's declaration, and the bodies of its `serialize` and its `read`.
struct Parts {
    declaration: TokenStream,
    write: TokenStream,
    read: TokenStream,
}

impl<'a> Scope<'a> {
    pub(super) fn outside(entry: &'a Entry<'a>) -> Self {
        Scope {
            kind: entry.kind,
            model: &entry.model,
            tool: &entry.ident,
            module: &entry.module,
            is_inside: false,
        }
    }

    pub(super) fn inside(entry: &'a Entry<'a>) -> Self {
        Scope { is_inside: true, ..Scope::outside(entry) }
    }

    pub(super) fn item(self, index: usize, doc: &str) -> TokenStream {
        let item = &self.model.items[index];
        let ident =
            if index == Model::ARGUMENTS { self.tool.clone() } else { format_ident!("{}", item.name) };
        let Parts { declaration, write, read } = match &item.shape {
            Shape::Struct(found) => self.struct_parts(&ident, found),
            Shape::Enum(variants) => self.enum_parts(&ident, variants),
        };
        quote! {
            #[doc = #doc]
            #declaration
            #[automatically_derived]
            impl __support::Serialize for #ident {
                fn serialize<__S: __support::Serializer>(&self, to: __S) -> Result<__S::Ok, __S::Error> {
                    #write
                }
            }
            #[automatically_derived]
            impl<'de> __support::Deserialize<'de> for #ident {
                fn deserialize<__D: __support::Deserializer<'de>>(from: __D) -> Result<Self, __D::Error> {
                    __support::deserialize(from)
                }
            }
            #[automatically_derived]
            impl __support::Read for #ident {
                fn read(json: __support::Json<'_>) -> Result<Self, __support::Mismatch> {
                    #read
                }
            }
        }
    }

    pub(super) fn ty(self, ty: &Type) -> TokenStream {
        let generic = |outer: TokenStream, inner: &Type| {
            let inner = self.ty(inner);
            quote!(#outer<#inner>)
        };
        let Scope { tool, module, .. } = self;
        // Prelude types need no full path, because no generated name shadows them.
        match ty {
            Type::Null => quote!(()),
            Type::Boolean => quote!(bool),
            Type::Integer(integer) => format_ident!("{}", integer.name()).into_token_stream(),
            Type::Number => quote!(f64),
            Type::String => quote!(String),
            Type::Json(_) => quote!(__support::Value),
            Type::Nullable(inner) => generic(quote!(Option), inner),
            Type::List(inner) => generic(quote!(Vec), inner),
            Type::Map(inner) => {
                let inner = self.ty(inner);
                quote!(::std::collections::BTreeMap<String, #inner>)
            }
            Type::Boxed(index) => generic(quote!(Box), &Type::Item(*index)),
            Type::Item(Model::ARGUMENTS) if self.is_inside => quote!(super::#tool),
            Type::Item(Model::ARGUMENTS) => quote!(#tool),
            Type::Item(index) => {
                let name = format_ident!("{}", self.model.items[*index].name);
                if self.is_inside { quote!(#name) } else { quote!(#module::#name) }
            }
        }
    }

    fn struct_parts(self, ident: &Ident, found: &Struct<'_>) -> Parts {
        let (mut fields, mut writes, mut checks, mut reads) = (vec![], vec![], vec![], vec![]);
        for Constant { key, value, is_required } in &found.constants {
            let value = literal(*value);
            writes.push(quote!(object.required(#key, &#value);));
            checks.push(quote!(object.constant(#key, #value, #is_required);));
        }
        for field in &found.fields {
            let (name, key, ty) = (field_ident(field), field.key, self.ty(&field.ty));
            let doc = field_doc(field, self.kind);
            let (ty, method, or_return) = match field.is_required {
                true => (ty, quote!(required), Some(quote!(?))),
                false => (quote!(Option<#ty>), quote!(optional), None),
            };
            fields.push(quote!(#[doc = #doc] pub #name: #ty));
            writes.push(quote!(object.#method(#key, &self.#name);));
            reads.push(quote!(#name: object.#method(#key) #or_return));
        }
        if let Some(values) = &found.extra {
            let (name, ty) = (format_ident!("{EXTRA}"), self.ty(&Type::Map(Box::new(values.clone()))));
            let doc =
                docs::join([Some("The properties that have no field.".to_owned()), docs::fallback(values)]);
            let keys = found.constants.iter().map(|constant| constant.key);
            let keys: Vec<_> = keys.chain(found.fields.iter().map(|field| field.key)).collect();
            fields.push(quote!(#[doc = #doc] pub #name: #ty));
            writes.push(quote!(object.extra(&[#(#keys),*], &self.#name);));
            reads.push(quote!(#name: object.extra(&[#(#keys),*])?));
        }
        let default = found.fields.iter().all(|field| !field.is_required).then(|| quote!(Default));
        let methods = self.methods(found);
        let mutable = (!writes.is_empty()).then(|| quote!(mut));
        Parts {
            declaration: quote! {
                #[derive(Debug, Clone, PartialEq, #default)]
                pub struct #ident { #(#fields,)* }
                impl #ident { #methods }
            },
            write: quote! {
                let #mutable object = __support::write_object(to);
                #(#writes)*
                object.end()
            },
            read: quote! {
                let #mutable object = json.object();
                #(#checks)*
                let value = Self { #(#reads,)* };
                object.end(value)
            },
        }
    }

    /// `new`, and a `with_` method for each optional field. The prefix keeps a field such as `clone`
    /// or `new` from hiding a method.
    fn methods(self, found: &Struct<'_>) -> TokenStream {
        let (mut parameters, mut values, mut setters) = (vec![], vec![], vec![]);
        let value = format_ident!("value");
        for field in &found.fields {
            let name = field_ident(field);
            if field.is_required {
                let (ty, value) = self.parameter(&field.ty, &name);
                parameters.push(quote!(#name: #ty));
                values.push(quote!(#name: #value));
                continue;
            }
            let (ty, value) = match &field.ty {
                Type::Nullable(inner) => {
                    let (ty, value) = self.parameter(inner, &value);
                    (ty, quote!(Some(#value)))
                }
                ty => self.parameter(ty, &value),
            };
            let (setter, doc) = (format_ident!("with_{}", field.name), format!("Sets `{}`.", field.name));
            values.push(quote!(#name: None));
            setters.push(quote! {
                #[doc = #doc]
                #[must_use]
                pub fn #setter(mut self, value: #ty) -> Self {
                    self.#name = Some(#value);
                    self
                }
            });
        }
        if let Some(ty) = &found.extra {
            let (name, setter) = (format_ident!("{EXTRA}"), format_ident!("with_{EXTRA}"));
            let (ty, value) = self.parameter(ty, &value);
            values.push(quote!(#name: ::std::collections::BTreeMap::new()));
            setters.push(quote! {
                /// Adds a property that has no field.
                #[must_use]
                pub fn #setter(mut self, key: impl Into<String>, value: #ty) -> Self {
                    self.#name.insert(key.into(), #value);
                    self
                }
            });
        }
        quote! {
            /// Sets the required fields, and no others.
            #[must_use]
            pub fn new(#(#parameters),*) -> Self {
                Self { #(#values,)* }
            }
            #(#setters)*
        }
    }

    /// The type of a parameter, and the expression that converts it to `ty`.
    fn parameter(self, ty: &Type, name: &Ident) -> (TokenStream, TokenStream) {
        let tokens = self.ty(ty);
        match ty {
            Type::String | Type::Json(_) | Type::Boxed(_) => {
                (quote!(impl Into<#tokens>), quote!(#name.into()))
            }
            _ => (tokens, quote!(#name)),
        }
    }

    fn enum_parts(self, ident: &Ident, variants: &[Variant<'_>]) -> Parts {
        let (mut declared, mut writes) = (vec![], vec![]);
        let (mut literals, mut picks, mut readers) = (vec![], vec![], vec![]);
        for Variant { name, description, content } in variants {
            let (name, description) = (format_ident!("{name}"), description.map(docs::prose));
            match content {
                Content::Literal(value) => {
                    let doc = docs::join([
                        description,
                        Some(format!("The value {}.", docs::code(&value.to_string()))),
                    ]);
                    let (value, position) = (literal(*value), literals.len());
                    declared.push(quote!(#[doc = #doc] #name));
                    writes.push(quote!(Self::#name => __support::Serialize::serialize(&#value, to)));
                    picks.push(quote!(Some(#position) => Ok(Self::#name)));
                    literals.push(value);
                }
                Content::Holds(ty) => {
                    let doc = docs::join([
                        description,
                        Some("One form of the value.".to_owned()),
                        docs::fallback(ty),
                    ]);
                    let ty = self.ty(ty);
                    declared.push(quote!(#[doc = #doc] #name(#ty)));
                    writes.push(quote!(Self::#name(value) => __support::Serialize::serialize(value, to)));
                    readers.push(quote!(|json| json.read().map(Self::#name)));
                }
            }
        }
        if readers.is_empty() {
            let names = variants.iter().map(|variant| format_ident!("{}", variant.name));
            return Parts {
                declaration: quote! {
                    #[derive(Debug, Clone, PartialEq, Copy, Eq, Hash)]
                    pub enum #ident { #(#declared,)* }
                    impl #ident {
                        const __ALL: &[(Self, __support::Literal)] = &[#((Self::#names, #literals)),*];
                    }
                },
                write: quote!(__support::Serialize::serialize(&Self::__ALL[*self as usize].1, to)),
                read: quote!(json.one_of(Self::__ALL)),
            };
        }
        Parts {
            declaration: quote! {
                #[derive(Debug, Clone, PartialEq)]
                pub enum #ident { #(#declared,)* }
            },
            write: quote!(match self { #(#writes,)* }),
            read: quote! {
                match json.position(&[#(#literals),*]) {
                    #(#picks,)*
                    _ => json.best_of(&[#(#readers),*]),
                }
            },
        }
    }
}

fn field_ident(Field { name, .. }: &Field<'_>) -> Ident {
    if names::is_keyword(name) { Ident::new_raw(name, Span::call_site()) } else { format_ident!("{name}") }
}

fn field_doc(field: &Field<'_>, kind: Kind) -> String {
    let noun = match kind {
        Kind::Tool => "property",
        Kind::Prompt => "argument",
        Kind::Template => "variable",
    };
    let mut facts = format!("The {noun} {}.", docs::code(field.key));
    if let Some(default) = field.default.filter(|_| !field.is_required) {
        facts += &format!(" The server's default is {}.", docs::code(&default.to_string()));
    }
    if !field.is_required && matches!(field.ty, Type::Nullable(_)) {
        facts += " `None` leaves it out, and `Some(None)` is `null`.";
    }
    docs::join([field.description.map(docs::prose), Some(facts), docs::fallback(&field.ty)])
}

fn literal(value: Literal<'_>) -> TokenStream {
    match value {
        Literal::Null => quote!(__support::Literal::Null),
        Literal::Boolean(flag) => quote!(__support::Literal::Boolean(#flag)),
        Literal::Integer(number) => quote!(__support::Literal::Integer(#number)),
        Literal::String(text) => quote!(__support::Literal::String(#text)),
    }
}
