//! The macros that declare wire types, and the trait that adapts them to a revision.

use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;

use serde::de::value::MapAccessDeserializer;
use serde::de::{self, Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::Value;

use super::read::BorrowedStr;
use super::{Object, RawJson, RpcError};
use crate::revision::Revision;

/// Adapts a value to a revision before it is sent.
///
/// Each impl is `#[inline]`, so that it is compiled only for a program that sends such a value.
pub(crate) trait Shape {
    /// Removes or rewrites what `revision` does not define.
    fn shape(&mut self, _revision: Revision) {}
}

impl Shape for bool {}
impl Shape for f64 {}
impl Shape for i64 {}
impl Shape for String {}
impl Shape for RawJson {}
impl Shape for RpcError {}
impl<T> Shape for BTreeMap<String, T> {}

impl<T: Shape> Shape for Vec<T> {
    fn shape(&mut self, revision: Revision) {
        self.iter_mut().for_each(|item| item.shape(revision));
    }
}

impl<T: Shape> Shape for Option<T> {
    fn shape(&mut self, revision: Revision) {
        if let Some(value) = self {
            value.shape(revision);
        }
    }
}

/// Declares a wire struct: `{ required fields } optional { fields }`. `where RANGE` after an optional
/// field gives the revisions that have it. `shaped by FUNCTION` names a function that makes any other
/// change that a revision needs.
macro_rules! wire_object {
    ($(
        $(#[$attribute:meta])*
        pub struct $name:ident {
            $($(#[$required_attribute:meta])* $required:ident: $required_type:ty,)*
        } optional {
            $($(#[$optional_attribute:meta])* $optional:ident: $optional_type:ty $(where $revisions:expr)?,)*
        } $(shaped by $custom:path;)?
    )*) => {$(
        $(#[$attribute])*
        #[derive(Debug, Clone, PartialEq, serde::Serialize, mcp_typestate_macros::WireObject)]
        #[serde(rename_all = "camelCase")]
        #[non_exhaustive]
        pub struct $name {
            $($(#[$required_attribute])* pub $required: $required_type,)*
            $(
                $(#[$optional_attribute])*
                #[serde(skip_serializing_if = "Option::is_none")]
                pub $optional: Option<$optional_type>,
            )*
            /// The fields that this release does not know.
            #[serde(flatten)]
            pub extra: $crate::protocol::Object,
        }

        impl $name {
            /// Sets the required fields, and no others.
            pub fn new($($required: impl Into<$required_type>),*) -> Self {
                $name { $($required: $required.into(),)* $($optional: None,)* extra: Default::default() }
            }

            $(
                #[doc = concat!("Sets [`", stringify!($optional), "`](field@Self::", stringify!($optional), ").")]
                #[must_use]
                pub fn $optional(mut self, value: impl Into<$optional_type>) -> Self {
                    self.$optional = Some(value.into());
                    self
                }
            )*
        }

        impl $crate::protocol::Shape for $name {
            #[inline]
            fn shape(&mut self, revision: $crate::revision::Revision) {
                $($custom(self, revision);)?
                $(self.$required.shape(revision);)*
                $(
                    $(if !($revisions).contains(&revision) {
                        self.$optional = None;
                    })?
                    self.$optional.shape(revision);
                )*
            }
        }
    )*};
}

/// Declares the result of a list method.
macro_rules! wire_page {
    ($(#[$attribute:meta])* pub struct $name:ident { $items:ident: $item:ty }) => {
        wire_object! {
            $(#[$attribute])*
            pub struct $name {
                /// The items on this page.
                #[serde(default)]
                $items: Vec<$item>,
            } optional {
                /// Where the next page begins.
                next_cursor: String,
                /// For how many milliseconds the page stays fresh.
                #[serde(default, deserialize_with = "super::lenient::milliseconds")]
                ttl_ms: i64 where V2026_07_28..,
                /// Who may share the page.
                cache_scope: CacheScope where V2026_07_28..,
                /// The kind of result.
                result_type: ResultType where V2026_07_28..,
                /// Metadata.
                #[serde(rename = "_meta")]
                meta: RawJson,
            }
        }
    };
}

/// Declares an enum whose variants are fixed strings on the wire.
macro_rules! wire_enum {
    ($(
        $(#[$attribute:meta])*
        pub enum $name:ident { $($(#[$variant_attribute:meta])* $variant:ident = $text:literal,)* }
    )*) => {$(
        $(#[$attribute])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$variant_attribute])* #[serde(rename = $text)] $variant,)*
        }

        impl $crate::protocol::Shape for $name {}
    )*};
}

/// Declares an enum of objects that are told apart by their `type`. A type that is not listed is
/// kept whole in `Other`.
macro_rules! wire_union {
    (
        $(#[$attribute:meta])*
        pub enum $name:ident { $($(#[$variant_attribute:meta])* $variant:ident($inner:ty) = $tag:literal,)* }
    ) => {
        $(#[$attribute])*
        #[derive(Debug, Clone, PartialEq, serde::Serialize)]
        #[serde(tag = "type")]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$variant_attribute])* #[serde(rename = $tag)] $variant($inner),)*
            /// A kind that this release does not know, with its `type`.
            #[serde(untagged)]
            Other($crate::protocol::Object),
        }

        impl $crate::protocol::object::Union for $name {
            fn variant<'de, D: serde::Deserializer<'de>>(tag: &str, fields: D) -> Result<Self, D::Error> {
                match tag {
                    $($tag => serde::Deserialize::deserialize(fields).map($name::$variant),)*
                    _ => $crate::protocol::object::unknown_variant(tag, fields).map($name::Other),
                }
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                $crate::protocol::object::deserialize_union(deserializer)
            }
        }
    };
}

/// An enum that is deserialized by its `type`. serde's own tagged enums are not used, because they
/// buffer every field, which is slow and cannot hold a [`RawJson`].
pub(crate) trait Union: Sized {
    /// Reads the fields other than `type`.
    fn variant<'de, D: Deserializer<'de>>(tag: &str, fields: D) -> Result<Self, D::Error>;
}

pub(crate) fn unknown_variant<'de, D: Deserializer<'de>>(tag: &str, fields: D) -> Result<Object, D::Error> {
    let mut object = Object::deserialize(fields)?;
    object.insert("type".into(), tag.into());
    Ok(object)
}

pub(crate) fn deserialize_union<'de, T: Union, D: Deserializer<'de>>(deserializer: D) -> Result<T, D::Error> {
    deserializer.deserialize_map(UnionVisitor(PhantomData))
}

struct UnionVisitor<T>(PhantomData<T>);

impl<'de, T: Union> Visitor<'de> for UnionVisitor<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object with a `type`")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<T, A::Error> {
        let BorrowedStr(first) = map.next_key()?.ok_or_else(|| de::Error::missing_field("type"))?;
        if first == "type" {
            let BorrowedStr(tag) = map.next_value()?;
            return T::variant(&tag, MapAccessDeserializer::new(map));
        }
        let value = map.next_value()?;
        let mut fields = Object::deserialize(MapAccessDeserializer::new(map))?;
        fields.insert(first.into_owned(), value);
        let Some(Value::String(tag)) = fields.remove("type") else {
            return Err(de::Error::missing_field("type"));
        };
        T::variant(&tag, Value::Object(fields)).map_err(de::Error::custom)
    }
}
