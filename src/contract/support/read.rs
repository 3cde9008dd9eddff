//! Reads generated types from JSON, in time that is linear in the size of the JSON.

use std::cell::Cell;
use std::collections::{BTreeMap, HashSet};
use std::fmt;

use serde_json::Value;

use super::Literal;
use crate::protocol::Object;
use crate::text::Escaped;

/// How many times, on average, each part of a value may be read while unions try their branches.
/// One union has at most 100 branches.
const MAX_TRIES: usize = 256;

/// A type that a schema can map to.
pub trait Read: Sized {
    fn read(json: Json<'_>) -> Result<Self, Mismatch>;
}

/// A part of the value that is being read.
#[derive(Clone, Copy)]
pub struct Json<'a> {
    value: &'a Value,
    state: &'a ReadState,
}

struct ReadState {
    /// The budget that keeps nested unions from backtracking for exponential time.
    work_left: Cell<usize>,
    /// How many properties were dropped because no field matches them.
    dropped: Cell<usize>,
}

/// An object that is being read into a struct.
///
/// It keeps the first mismatch until a required field or [`end`](Self::end) reports it. Generated code then
/// needs few `?`, which are slow to compile.
pub struct ObjectReader<'a> {
    json: Json<'a>,
    /// How many properties no field has taken yet.
    unread: usize,
    mismatch: Option<Mismatch>,
}

/// How and where a value does not match its schema.
#[derive(Debug)]
pub struct Mismatch {
    kind: MismatchKind,
    /// Innermost first.
    path: Vec<String>,
}

#[derive(Debug, PartialEq)]
enum MismatchKind {
    Expected(&'static str),
    Missing,
    NotAllowed,
    TooAmbiguous,
}

type BranchReader<T> = fn(Json<'_>) -> Result<T, Mismatch>;

pub(super) fn from_value<T: Read>(value: &Value) -> Result<T, Mismatch> {
    let work = copy_cost(value).saturating_add(1000).saturating_mul(MAX_TRIES);
    Json { value, state: &ReadState { work_left: Cell::new(work), dropped: Cell::new(0) } }.read()
}

impl<'a> Json<'a> {
    pub fn read<T: Read>(self) -> Result<T, Mismatch> {
        self.charge(1)?;
        T::read(self)
    }

    pub fn object(self) -> ObjectReader<'a> {
        match self.properties() {
            Ok(properties) => ObjectReader { json: self, unread: properties.len(), mismatch: None },
            Err(mismatch) => ObjectReader { json: self, unread: 0, mismatch: Some(mismatch) },
        }
    }

    /// The index of the literal that equals this value.
    pub fn position(self, literals: &[Literal]) -> Option<usize> {
        literals.iter().position(|literal| self.equals(*literal))
    }

    /// The variant whose literal equals this value.
    pub fn one_of<T: Copy>(self, variants: &[(T, Literal)]) -> Result<T, Mismatch> {
        let found = variants.iter().find(|(_, literal)| self.equals(*literal));
        Ok(found.ok_or(MismatchKind::NotAllowed)?.0)
    }

    /// Tries each branch of a union, and picks the first of those that drop the fewest properties.
    pub fn best_of<T>(self, branches: &[BranchReader<T>]) -> Result<T, Mismatch> {
        let dropped = &self.state.dropped;
        let before = dropped.get();
        let (mut best, mut closest) = (None, Mismatch::from(MismatchKind::NotAllowed));
        for branch in branches {
            dropped.set(0);
            match branch(self) {
                Ok(value) if best.as_ref().is_none_or(|(_, fewest)| dropped.get() < *fewest) => {
                    best = Some((value, dropped.get()));
                    if dropped.get() == 0 {
                        break;
                    }
                }
                Err(mismatch) if mismatch.kind == MismatchKind::TooAmbiguous => return Err(mismatch),
                Err(mismatch) if mismatch.closeness() > closest.closeness() => closest = mismatch,
                _ => {}
            }
        }
        let (value, fewest) = best.ok_or(closest)?;
        dropped.set(before + fewest);
        Ok(value)
    }

    fn properties(self) -> Result<&'a Object, Mismatch> {
        Ok(self.value.as_object().ok_or(MismatchKind::Expected("an object"))?)
    }

    fn equals(self, literal: Literal) -> bool {
        match literal {
            Literal::Null => self.value.is_null(),
            Literal::Boolean(flag) => *self.value == flag,
            Literal::Integer(number) => integer(self.value) == Some(number),
            Literal::String(text) => self.value == text,
        }
    }

    fn child<T: Read>(self, key: impl fmt::Display, value: &'a Value) -> Result<T, Mismatch> {
        Json { value, ..self }.read().map_err(|mismatch| mismatch.at_key(key))
    }

    fn entries<T: Read>(
        self,
        entries: impl Iterator<Item = (&'a String, &'a Value)>,
    ) -> Result<BTreeMap<String, T>, Mismatch> {
        let entry = |(key, value): (&String, _)| {
            self.charge(text_cost(key))?;
            Ok((key.clone(), self.child(key, value)?))
        };
        entries.map(entry).collect()
    }

    fn charge(self, work: usize) -> Result<(), Mismatch> {
        let left = self.state.work_left.get().checked_sub(work).ok_or(MismatchKind::TooAmbiguous)?;
        self.state.work_left.set(left);
        Ok(())
    }
}

impl<'a> ObjectReader<'a> {
    pub fn constant(&mut self, key: &str, literal: Literal, is_required: bool) {
        let kind = match self.take(key) {
            Some(value) if !(Json { value, ..self.json }).equals(literal) => MismatchKind::NotAllowed,
            None if is_required => MismatchKind::Missing,
            _ => return,
        };
        self.mismatch.get_or_insert_with(|| Mismatch::from(kind).at_key(key));
    }

    pub fn required<T: Read>(&mut self, key: &str) -> Result<T, Mismatch> {
        self.check()?;
        let value = self.take(key).ok_or_else(|| Mismatch::from(MismatchKind::Missing).at_key(key))?;
        self.json.child(key, value)
    }

    /// Reads `null` as absent unless `T` accepts it, since servers often send it for a missing property.
    pub fn optional<T: Read>(&mut self, key: &str) -> Option<T> {
        let value = self.take(key)?;
        match self.json.child(key, value) {
            Ok(read) => return Some(read),
            Err(mismatch) if value.is_null() && mismatch.kind != MismatchKind::TooAmbiguous => {}
            Err(mismatch) => self.mismatch = Some(mismatch),
        }
        None
    }

    pub fn extra<T: Read>(&mut self, listed: &[&str]) -> Result<BTreeMap<String, T>, Mismatch> {
        self.check()?;
        if std::mem::take(&mut self.unread) == 0 {
            return Ok(BTreeMap::new());
        }
        let listed: HashSet<_> = listed.iter().copied().collect();
        self.json.entries(self.json.properties()?.iter().filter(|(key, _)| !listed.contains(key.as_str())))
    }

    pub fn end<T>(mut self, value: T) -> Result<T, Mismatch> {
        self.check()?;
        self.json.state.dropped.update(|dropped| dropped + self.unread);
        Ok(value)
    }

    fn check(&mut self) -> Result<(), Mismatch> {
        self.mismatch.take().map_or(Ok(()), Err)
    }

    /// After a mismatch nothing more is read.
    fn take(&mut self, key: &str) -> Option<&'a Value> {
        if self.mismatch.is_some() {
            return None;
        }
        self.json.value.get(key).inspect(|_| self.unread -= 1)
    }
}

impl Mismatch {
    fn at_key(mut self, key: impl fmt::Display) -> Self {
        self.path.push(Escaped::new(&key.to_string()).to_string());
        self
    }

    /// Ranks failed branches, so that the error comes from the one that the server most likely meant. A
    /// deeper mismatch ranks higher, and at equal depth a wrong tag ranks lowest.
    fn closeness(&self) -> (usize, bool) {
        (self.path.len(), !self.path.is_empty() && self.kind != MismatchKind::NotAllowed)
    }
}

impl From<MismatchKind> for Mismatch {
    fn from(kind: MismatchKind) -> Self {
        Mismatch { kind, path: Vec::new() }
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path: Vec<_> = self.path.iter().rev().map(String::as_str).collect();
        if path.is_empty() {
            f.write_str("the value ")?
        } else {
            write!(f, "`{}` ", path.join("."))?
        }
        match self.kind {
            MismatchKind::Expected(kind) => write!(f, "is not {kind}"),
            MismatchKind::Missing => f.write_str("is missing"),
            MismatchKind::NotAllowed => f.write_str("is none of the values that its schema allows"),
            MismatchKind::TooAmbiguous => f.write_str("fits its schema's unions in too many ways to try"),
        }
    }
}

macro_rules! scalars {
    ($($ty:ty: $kind:literal, $read:expr;)*) => {$(
        impl Read for $ty {
            fn read(json: Json<'_>) -> Result<Self, Mismatch> {
                Ok($read(json.value).ok_or(MismatchKind::Expected($kind))?)
            }
        }
    )*};
}

scalars! {
    (): "null", Value::as_null;
    bool: "a boolean", Value::as_bool;
    i64: "an integer that fits `i64`", integer;
    u64: "an integer that fits `u64`", |value: &Value| value.as_u64().or_else(|| integer(value)?.try_into().ok());
    f64: "a number", Value::as_f64;
}

macro_rules! narrow_integers {
    ($($ty:ty)*) => {$(
        impl Read for $ty {
            fn read(json: Json<'_>) -> Result<Self, Mismatch> {
                let kind = MismatchKind::Expected(concat!("an integer that fits `", stringify!($ty), "`"));
                Ok(integer(json.value).and_then(|number| number.try_into().ok()).ok_or(kind)?)
            }
        }
    )*};
}

narrow_integers!(i8 i16 i32 u8 u16 u32);

impl Read for String {
    fn read(json: Json<'_>) -> Result<Self, Mismatch> {
        let text = json.value.as_str().ok_or(MismatchKind::Expected("a string"))?;
        json.charge(text_cost(text)).map(|()| text.to_owned())
    }
}

impl Read for Value {
    fn read(json: Json<'_>) -> Result<Self, Mismatch> {
        json.charge(copy_cost(json.value)).map(|()| json.value.clone())
    }
}

impl<T: Read> Read for Option<T> {
    fn read(json: Json<'_>) -> Result<Self, Mismatch> {
        if json.value.is_null() { Ok(None) } else { T::read(json).map(Some) }
    }
}

impl<T: Read> Read for Box<T> {
    fn read(json: Json<'_>) -> Result<Self, Mismatch> {
        T::read(json).map(Box::new)
    }
}

impl<T: Read> Read for Vec<T> {
    fn read(json: Json<'_>) -> Result<Self, Mismatch> {
        let items = json.value.as_array().ok_or(MismatchKind::Expected("an array"))?;
        items.iter().enumerate().map(|(index, item)| json.child(index, item)).collect()
    }
}

impl<T: Read> Read for BTreeMap<String, T> {
    fn read(json: Json<'_>) -> Result<Self, Mismatch> {
        json.entries(json.properties()?.iter())
    }
}

/// To JSON Schema, `1.0` is an integer. A float from 2^53 up may have been rounded, so it is not one.
fn integer(value: &Value) -> Option<i64> {
    const FIRST_INEXACT: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;
    let from_float = || value.as_f64().filter(|float| float.fract() == 0.0 && float.abs() < FIRST_INEXACT);
    value.as_i64().or_else(|| from_float().map(|float| float as i64))
}

/// The cost of cloning `value`, in units of the work budget.
fn copy_cost(value: &Value) -> usize {
    1 + match value {
        Value::String(text) => text_cost(text),
        Value::Array(items) => items.iter().map(copy_cost).sum(),
        Value::Object(entries) => entries.iter().map(|(key, value)| text_cost(key) + copy_cost(value)).sum(),
        _ => 0,
    }
}

fn text_cost(text: &str) -> usize {
    text.len() / 64
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{Json, Literal, Mismatch, Read, from_value};

    /// Reads as a generated struct does.
    struct Order;

    impl Read for Order {
        fn read(json: Json<'_>) -> Result<Self, Mismatch> {
            let mut object = json.object();
            object.constant("kind", Literal::String("order"), false);
            let _: (Option<i64>, String, Option<bool>) =
                (object.optional("count"), object.required("item")?, object.optional("rush"));
            object.end(Order)
        }
    }

    #[test]
    fn the_first_mismatch_of_an_object_is_reported() {
        for (value, expected) in [
            (json!([]), Some("the value is not an object")),
            (
                json!({"kind": "refund", "count": "1"}),
                Some("`kind` is none of the values that its schema allows"),
            ),
            (json!({"count": "1", "rush": 1}), Some("`count` is not an integer that fits `i64`")),
            (json!({"rush": 1}), Some("`item` is missing")),
            (json!({"item": "tea", "rush": 1}), Some("`rush` is not a boolean")),
            (json!({"item": "tea", "rush": null}), None),
        ] {
            let mismatch = from_value::<Order>(&value).err().map(|mismatch| mismatch.to_string());
            assert_eq!(mismatch.as_deref(), expected, "{value}");
        }
    }
}
