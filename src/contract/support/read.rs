//! From JSON to generated types, in time that is linear in the JSON.

use std::cell::Cell;
use std::collections::{BTreeMap, HashSet};
use std::fmt;

use serde_json::Value;

use super::Literal;
use crate::protocol::Object;
use crate::text::Escaped;

/// How often, on average, unions may try each part of a value. One union has at most 100 branches.
const MAX_TRIES: usize = 256;

/// A type that a schema can map to.
pub trait Read: Sized {
    fn read(json: Json<'_>) -> Result<Self, Mismatch>;
}

/// A part of the value that is being read.
#[derive(Clone, Copy)]
pub struct Json<'a> {
    value: &'a Value,
    progress: &'a Progress,
}

struct Progress {
    work_left: Cell<usize>,
    /// How many properties have found no field.
    dropped: Cell<usize>,
}

/// An object that is being read into a struct.
pub struct ObjectReader<'a> {
    json: Json<'a>,
    properties: &'a Object,
    unread: usize,
}

/// Where a value departs from its schema.
#[derive(Debug)]
pub struct Mismatch {
    fault: Fault,
    /// Innermost first.
    path: Vec<String>,
}

#[derive(Debug, PartialEq)]
enum Fault {
    Expected(&'static str),
    Missing,
    NotAllowed,
    TooAmbiguous,
}

type Reader<T> = fn(Json<'_>) -> Result<T, Mismatch>;

pub(super) fn whole<T: Read>(value: &Value) -> Result<T, Mismatch> {
    let work = weight(value).saturating_add(1000).saturating_mul(MAX_TRIES);
    Json { value, progress: &Progress { work_left: Cell::new(work), dropped: Cell::new(0) } }.read()
}

impl<'a> Json<'a> {
    pub fn read<T: Read>(self) -> Result<T, Mismatch> {
        self.spend(1)?;
        T::read(self)
    }

    pub fn object(self) -> Result<ObjectReader<'a>, Mismatch> {
        let properties = self.value.as_object().ok_or(Fault::Expected("an object"))?;
        Ok(ObjectReader { json: self, properties, unread: properties.len() })
    }

    pub fn position(self, literals: &[Literal]) -> Option<usize> {
        literals.iter().position(|literal| match *literal {
            Literal::Null => self.value.is_null(),
            Literal::Boolean(flag) => *self.value == flag,
            Literal::Integer(number) => integer(self.value) == Some(number),
            Literal::String(text) => self.value == text,
        })
    }

    /// The first of the branches of a union that keep the most of the value.
    pub fn best_of<T>(self, branches: &[Reader<T>]) -> Result<T, Mismatch> {
        let dropped = &self.progress.dropped;
        let before = dropped.get();
        let (mut best, mut closest) = (None, Mismatch::from(Fault::NotAllowed));
        for branch in branches {
            dropped.set(0);
            match branch(self) {
                Ok(value) if best.as_ref().is_none_or(|(_, fewest)| dropped.get() < *fewest) => {
                    best = Some((value, dropped.get()));
                    if dropped.get() == 0 {
                        break;
                    }
                }
                Err(mismatch) if mismatch.fault == Fault::TooAmbiguous => return Err(mismatch),
                Err(mismatch) if mismatch.closeness() > closest.closeness() => closest = mismatch,
                _ => {}
            }
        }
        let (value, fewest) = best.ok_or(closest)?;
        dropped.set(before + fewest);
        Ok(value)
    }

    fn child<T: Read>(self, key: impl fmt::Display, value: &'a Value) -> Result<T, Mismatch> {
        Json { value, ..self }.read().map_err(|mismatch| mismatch.under(key))
    }

    fn entries<T: Read>(
        self,
        entries: impl Iterator<Item = (&'a String, &'a Value)>,
    ) -> Result<BTreeMap<String, T>, Mismatch> {
        let entry = |(key, value): (&String, _)| {
            self.spend(text_weight(key))?;
            Ok((key.clone(), self.child(key, value)?))
        };
        entries.map(entry).collect()
    }

    fn spend(self, work: usize) -> Result<(), Mismatch> {
        let left = self.progress.work_left.get().checked_sub(work).ok_or(Fault::TooAmbiguous)?;
        self.progress.work_left.set(left);
        Ok(())
    }
}

impl<'a> ObjectReader<'a> {
    pub fn constant(&mut self, key: &str, literal: Literal, is_required: bool) -> Result<(), Mismatch> {
        let fault = match self.take(key) {
            Some(value) if (Json { value, ..self.json }).position(&[literal]).is_none() => Fault::NotAllowed,
            None if is_required => Fault::Missing,
            _ => return Ok(()),
        };
        Err(Mismatch::from(fault).under(key))
    }

    pub fn required<T: Read>(&mut self, key: &str) -> Result<T, Mismatch> {
        let value = self.take(key).ok_or_else(|| Mismatch::from(Fault::Missing).under(key))?;
        self.json.child(key, value)
    }

    /// Servers often write `null` for what they should leave out.
    pub fn optional<T: Read>(&mut self, key: &str) -> Result<Option<T>, Mismatch> {
        let Some(value) = self.take(key) else { return Ok(None) };
        match self.json.child(key, value) {
            Err(mismatch) if value.is_null() && mismatch.fault != Fault::TooAmbiguous => Ok(None),
            read => read.map(Some),
        }
    }

    pub fn extra<T: Read>(&mut self, listed: &[&str]) -> Result<BTreeMap<String, T>, Mismatch> {
        if std::mem::take(&mut self.unread) == 0 {
            return Ok(BTreeMap::new());
        }
        let listed: HashSet<_> = listed.iter().copied().collect();
        self.json.entries(self.properties.iter().filter(|(key, _)| !listed.contains(key.as_str())))
    }

    pub fn end<T>(self, value: T) -> Result<T, Mismatch> {
        self.json.progress.dropped.update(|dropped| dropped + self.unread);
        Ok(value)
    }

    fn take(&mut self, key: &str) -> Option<&'a Value> {
        self.properties.get(key).inspect(|_| self.unread -= 1)
    }
}

impl Mismatch {
    fn under(mut self, key: impl fmt::Display) -> Self {
        self.path.push(Escaped::new(&key.to_string()).to_string());
        self
    }

    /// How likely it is that the branch with this mismatch was meant. A wrong tag counts for little.
    fn closeness(&self) -> (usize, bool) {
        (self.path.len(), !self.path.is_empty() && self.fault != Fault::NotAllowed)
    }
}

impl From<Fault> for Mismatch {
    fn from(fault: Fault) -> Self {
        Mismatch { fault, path: Vec::new() }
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
        match self.fault {
            Fault::Expected(kind) => write!(f, "is not {kind}"),
            Fault::Missing => f.write_str("is missing"),
            Fault::NotAllowed => f.write_str("is none of the values that its schema allows"),
            Fault::TooAmbiguous => f.write_str("fits its schema's unions in too many ways to try"),
        }
    }
}

macro_rules! scalars {
    ($($ty:ty: $kind:literal, $read:expr;)*) => {$(
        impl Read for $ty {
            fn read(json: Json<'_>) -> Result<Self, Mismatch> {
                Ok($read(json.value).ok_or(Fault::Expected($kind))?)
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

impl Read for String {
    fn read(json: Json<'_>) -> Result<Self, Mismatch> {
        let text = json.value.as_str().ok_or(Fault::Expected("a string"))?;
        json.spend(text_weight(text)).map(|()| text.to_owned())
    }
}

impl Read for Value {
    fn read(json: Json<'_>) -> Result<Self, Mismatch> {
        json.spend(weight(json.value)).map(|()| json.value.clone())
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
        let items = json.value.as_array().ok_or(Fault::Expected("an array"))?;
        items.iter().enumerate().map(|(index, item)| json.child(index, item)).collect()
    }
}

impl<T: Read> Read for BTreeMap<String, T> {
    fn read(json: Json<'_>) -> Result<Self, Mismatch> {
        json.entries(json.object()?.properties.iter())
    }
}

/// To JSON Schema, `1.0` is an integer.
fn integer(value: &Value) -> Option<i64> {
    const LARGEST_EXACT: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;
    let whole = || value.as_f64().filter(|float| float.fract() == 0.0 && float.abs() <= LARGEST_EXACT);
    value.as_i64().or_else(|| whole().map(|float| float as i64))
}

/// The work of copying `value`.
fn weight(value: &Value) -> usize {
    1 + match value {
        Value::String(text) => text_weight(text),
        Value::Array(items) => items.iter().map(weight).sum(),
        Value::Object(entries) => entries.iter().map(|(key, value)| text_weight(key) + weight(value)).sum(),
        _ => 0,
    }
}

fn text_weight(text: &str) -> usize {
    text.len() / 64
}
