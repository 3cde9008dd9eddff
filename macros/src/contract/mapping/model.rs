//! The Rust types of one tool, before they become tokens. Each `name` is a valid identifier.

use std::fmt;

use serde_json::Value;

use super::{MAX_BRANCHES, MAX_DEPTH, MAX_TEXT_BYTES, MAX_VALUES};

#[derive(Debug, PartialEq)]
pub(crate) struct Model<'a> {
    pub items: Vec<Item<'a>>,
    pub output: Option<Type>,
}

impl Model<'_> {
    /// The index of the struct of arguments. It is named after the tool, so it has no name here.
    pub(crate) const ARGUMENTS: usize = 0;
}

/// A named type.
#[derive(Debug, PartialEq)]
pub(crate) struct Item<'a> {
    pub name: String,
    pub description: Option<&'a str>,
    pub shape: Shape<'a>,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Shape<'a> {
    Struct(Struct<'a>),
    Enum(Vec<Variant<'a>>),
}

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Struct<'a> {
    /// The required ones first, in the order of `required`.
    pub fields: Vec<Field<'a>>,
    pub constants: Vec<Constant<'a>>,
    /// The type of the properties that are not listed, if there may be any.
    pub extra: Option<Type>,
}

#[derive(Debug, PartialEq)]
pub(crate) struct Field<'a> {
    pub name: String,
    pub key: &'a str,
    pub description: Option<&'a str>,
    pub default: Option<&'a Value>,
    pub is_required: bool,
    pub ty: Type,
}

/// A property with one possible value. It is always sent, and needs no field.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Constant<'a> {
    pub key: &'a str,
    pub value: Literal<'a>,
    pub is_required: bool,
}

#[derive(Debug, PartialEq)]
pub(crate) struct Variant<'a> {
    pub name: String,
    pub description: Option<&'a str>,
    pub content: Content<'a>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Content<'a> {
    Literal(Literal<'a>),
    Holds(Type),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Literal<'a> {
    Null,
    Boolean(bool),
    Integer(i64),
    String(&'a str),
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Type {
    Null,
    Boolean,
    Integer(Integer),
    Number,
    String,
    Json(Fallback),
    Nullable(Box<Type>),
    List(Box<Type>),
    Map(Box<Type>),
    /// An index into [`Model::items`].
    Item(usize),
    /// The same, in a `Box`.
    Boxed(usize),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Integer {
    U8,
    U16,
    U32,
    U64,
    I8,
    I16,
    I32,
    I64,
}

/// Why a schema is mapped to an untyped JSON value.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Fallback {
    Any,
    Unsupported,
    Reference,
    Cycle,
    TooDeep,
    TooManyValues,
    TooManyBranches,
    TooLarge,
}

impl Type {
    pub(super) fn nullable(self) -> Type {
        match self {
            Type::Null | Type::Json(_) | Type::Nullable(_) => self,
            _ => Type::Nullable(Box::new(self)),
        }
    }

    /// Why this type is a JSON value, or a collection of them.
    pub(crate) fn fallback(&self) -> Option<Fallback> {
        match self {
            Type::Json(reason) => Some(*reason),
            Type::Nullable(inner) | Type::List(inner) | Type::Map(inner) => inner.fallback(),
            _ => None,
        }
    }
}

impl Integer {
    /// The name of the primitive type.
    pub(crate) fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    /// The lowest value and the highest.
    pub(super) fn range(self) -> (i128, i128) {
        match self {
            Integer::U8 => (0, u8::MAX.into()),
            Integer::U16 => (0, u16::MAX.into()),
            Integer::U32 => (0, u32::MAX.into()),
            Integer::U64 => (0, u64::MAX.into()),
            Integer::I8 => (i8::MIN.into(), i8::MAX.into()),
            Integer::I16 => (i16::MIN.into(), i16::MAX.into()),
            Integer::I32 => (i32::MIN.into(), i32::MAX.into()),
            Integer::I64 => (i64::MIN.into(), i64::MAX.into()),
        }
    }
}

impl<'a> Literal<'a> {
    pub(super) fn of(value: &'a Value) -> Option<Self> {
        const LARGEST_EXACT: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;
        match value {
            Value::Null => Some(Literal::Null),
            Value::Bool(flag) => Some(Literal::Boolean(*flag)),
            Value::String(text) => (text.len() <= MAX_TEXT_BYTES).then_some(Literal::String(text)),
            Value::Number(number) => {
                let whole =
                    number.as_f64().filter(|float| float.fract() == 0.0 && float.abs() <= LARGEST_EXACT);
                number.as_i64().or(whole.map(|float| float as i64)).map(Literal::Integer)
            }
            Value::Array(_) | Value::Object(_) => None,
        }
    }
}

/// Strings come without quotes.
impl fmt::Display for Literal<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Literal::Null => f.write_str("null"),
            Literal::Boolean(flag) => flag.fmt(f),
            Literal::Integer(number) => number.fmt(f),
            Literal::String(text) => f.write_str(text),
        }
    }
}

impl fmt::Display for Fallback {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Fallback::Any => f.write_str("the schema gives it no type"),
            Fallback::Unsupported => f.write_str("its schema has no counterpart in Rust"),
            Fallback::Reference => f.write_str("its `$ref` is not a JSON pointer into the same schema"),
            Fallback::Cycle => f.write_str("its schema is defined as itself"),
            Fallback::TooDeep => write!(f, "its schema nests more than {MAX_DEPTH} levels deep"),
            Fallback::TooManyValues => write!(f, "its `enum` has more than {MAX_VALUES} values"),
            Fallback::TooManyBranches => write!(f, "its schema has more than {MAX_BRANCHES} branches"),
            Fallback::TooLarge => f.write_str("the tool's schema is too large to be given types in full"),
        }
    }
}
