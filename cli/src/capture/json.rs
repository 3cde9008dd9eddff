//! Walks JSON text without building a tree, which can take 80 times the memory of the text.

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

/// The number of keys and values in some JSON. Reading it checks the syntax and the depth, and keeps nothing.
pub struct Size(pub usize);

impl Size {
    pub fn of(json: &str) -> usize {
        serde_json::from_str(json).map_or(usize::MAX, |Size(size)| size)
    }
}

/// Parses `json`, unless it has more than `max_size` keys and values.
pub fn parse_at_most(json: &str, max_size: usize) -> Option<Value> {
    (Size::of(json) <= max_size).then(|| serde_json::from_str(json).ok()).flatten()
}

/// Calls `visit` with the key and the text of each member of an object, or with the text of each element of
/// an array and an empty key. Other JSON has no children.
pub fn for_each_child<'a>(json: &'a str, visit: impl FnMut(&str, &'a str)) {
    if json.starts_with(['{', '[']) {
        let _ = serde_json::Deserializer::from_str(json).deserialize_any(Children(visit));
    }
}

/// The text of each of these members. As in a parsed object, the last of a repeated key counts.
pub fn members<'a, const N: usize>(json: &'a str, keys: [&str; N]) -> [Option<&'a str>; N] {
    let mut found = [None; N];
    for_each_child(json, |key, member| {
        if let Some(index) = keys.iter().position(|wanted| *wanted == key) {
            found[index] = Some(member);
        }
    });
    found
}

/// The value of `json`, if it is a string.
pub fn string(json: &str) -> Option<String> {
    json.starts_with('"').then(|| serde_json::from_str(json).ok()).flatten()
}

struct Children<F>(F);

impl<'a, F: FnMut(&str, &'a str)> Visitor<'a> for Children<F> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object or an array")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut object: A) -> Result<(), A::Error> {
        while let Some((key, member)) = object.next_entry::<String, &RawValue>()? {
            self.0(&key, member.get());
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'a>>(mut self, mut array: A) -> Result<(), A::Error> {
        while let Some(element) = array.next_element::<&RawValue>()? {
            self.0("", element.get());
        }
        Ok(())
    }
}

impl<'a> Deserialize<'a> for Size {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Size(1))
    }
}

/// Counts one for the value itself, and adds what is inside it.
impl<'a> Visitor<'a> for Size {
    type Value = Size;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut object: A) -> Result<Size, A::Error> {
        while let Some((Size(key), Size(member))) = object.next_entry()? {
            self.0 += key + member;
        }
        Ok(self)
    }

    fn visit_seq<A: SeqAccess<'a>>(mut self, mut array: A) -> Result<Size, A::Error> {
        while let Some(Size(element)) = array.next_element()? {
            self.0 += element;
        }
        Ok(self)
    }

    fn visit_unit<E>(self) -> Result<Size, E> {
        Ok(self)
    }

    fn visit_bool<E>(self, _: bool) -> Result<Size, E> {
        Ok(self)
    }

    fn visit_i64<E>(self, _: i64) -> Result<Size, E> {
        Ok(self)
    }

    fn visit_u64<E>(self, _: u64) -> Result<Size, E> {
        Ok(self)
    }

    fn visit_f64<E>(self, _: f64) -> Result<Size, E> {
        Ok(self)
    }

    fn visit_str<E>(self, _: &str) -> Result<Size, E> {
        Ok(self)
    }
}
