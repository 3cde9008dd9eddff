//! Finds NaN and the infinities, which JSON lacks and serde_json writes as `null`.

use serde::ser::{self, Error as _, Serialize, Serializer};
use serde_json::Error;

/// Fails if `value`, which was written as `json`, has such a number. The error gives its path.
pub(crate) fn check_finite(value: &impl Serialize, json: &str) -> Result<(), String> {
    // Tracking the path allocates, so it is done only after a failure.
    if !json.contains("null") || value.serialize(Finite).is_ok() {
        return Ok(());
    }
    serde_path_to_error::serialize(value, Finite).map_err(|error| match error.path().to_string().as_str() {
        "." => format!("it {}", error.inner()),
        path => format!("`{}` {}", crate::text::Escaped::new(path), error.inner()),
    })
}

/// A serializer that writes nothing.
#[derive(Clone, Copy)]
struct Finite;

macro_rules! accept {
    ($($method:ident($($type:ty),*) -> $ok:ty = $value:expr;)*) => {$(
        fn $method(self, $(_: $type),*) -> Result<$ok, Error> {
            Ok($value)
        }
    )*};
    ($($method:ident($($type:ty),*)),*) => { accept! { $($method($($type),*) -> () = ();)* } };
}

macro_rules! check_inner {
    ($($method:ident($($type:ty),*)),*) => {$(
        fn $method<T: Serialize + ?Sized>(self, $(_: $type,)* inner: &T) -> Result<(), Error> {
            inner.serialize(self)
        }
    )*};
}

impl Serializer for Finite {
    type Ok = ();
    type Error = Error;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    fn serialize_f64(self, number: f64) -> Result<(), Error> {
        if number.is_finite() { Ok(()) } else { Err(Error::custom(format_args!("is {number}"))) }
    }

    fn serialize_f32(self, number: f32) -> Result<(), Error> {
        self.serialize_f64(number.into())
    }

    fn collect_str<T: std::fmt::Display + ?Sized>(self, _: &T) -> Result<(), Error> {
        Ok(())
    }

    accept! {
        serialize_i8(i8), serialize_i16(i16), serialize_i32(i32), serialize_i64(i64), serialize_i128(i128),
        serialize_u8(u8), serialize_u16(u16), serialize_u32(u32), serialize_u64(u64), serialize_u128(u128),
        serialize_bool(bool), serialize_char(char), serialize_str(&str), serialize_bytes(&[u8]),
        serialize_none(), serialize_unit(), serialize_unit_struct(&'static str),
        serialize_unit_variant(&'static str, u32, &'static str)
    }

    accept! {
        serialize_seq(Option<usize>) -> Self = Finite;
        serialize_tuple(usize) -> Self = Finite;
        serialize_tuple_struct(&'static str, usize) -> Self = Finite;
        serialize_tuple_variant(&'static str, u32, &'static str, usize) -> Self = Finite;
        serialize_map(Option<usize>) -> Self = Finite;
        serialize_struct(&'static str, usize) -> Self = Finite;
        serialize_struct_variant(&'static str, u32, &'static str, usize) -> Self = Finite;
    }

    check_inner! {
        serialize_some(), serialize_newtype_struct(&'static str),
        serialize_newtype_variant(&'static str, u32, &'static str)
    }
}

macro_rules! containers {
    ($($container:ident: $($method:ident($($type:ty)?)),+;)*) => {$(
        impl ser::$container for Finite {
            type Ok = ();
            type Error = Error;

            $(fn $method<T: Serialize + ?Sized>(&mut self, $(_: $type,)? inner: &T) -> Result<(), Error> {
                inner.serialize(Finite)
            })+

            accept! { end() }
        }
    )*};
}

containers! {
    SerializeSeq: serialize_element();
    SerializeTuple: serialize_element();
    SerializeTupleStruct: serialize_field();
    SerializeTupleVariant: serialize_field();
    SerializeMap: serialize_key(), serialize_value();
    SerializeStruct: serialize_field(&'static str);
    SerializeStructVariant: serialize_field(&'static str);
}
