//! A JSON value with the position of each string in its text.
//!
//! A `serde_json::Value` would not do: writing one out again rounds large numbers and hides repeated keys.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;

use crate::json::{Cursor, string_value};

pub(super) enum Node<'a> {
    Null,
    Boolean,
    Number { is_whole: bool },
    String { contents: Cow<'a, str>, span: Range<usize> },
    Array(Vec<Node<'a>>),
    Object(BTreeMap<String, Node<'a>>),
}

impl<'a> Node<'a> {
    /// `None` unless `json` is one valid value, nested at most `max_depth` deep.
    pub(super) fn parse(json: &'a str, max_depth: usize) -> Option<Self> {
        let mut cursor = Cursor::new(json);
        let node = Node::read(&mut cursor, json.len(), max_depth)?;
        cursor.rest().is_empty().then_some(node)
    }

    /// Its name in the `type` of a schema. A whole number is an `integer` too.
    pub(super) fn type_name(&self) -> &'static str {
        match self {
            Node::Null => "null",
            Node::Boolean => "boolean",
            Node::Number { .. } => "number",
            Node::String { .. } => "string",
            Node::Array(_) => "array",
            Node::Object(_) => "object",
        }
    }

    /// `length` is that of the whole text, from which positions are computed.
    fn read(cursor: &mut Cursor<'a>, length: usize, max_depth: usize) -> Option<Self> {
        if cursor.rest().starts_with('{') {
            let (mut members, max_depth) = (BTreeMap::new(), max_depth.checked_sub(1)?);
            cursor.object([], |key, cursor| {
                members.insert(key.to_owned(), Node::read(cursor, length, max_depth)?);
                Some("")
            })?;
            return Some(Node::Object(members));
        }
        if skip(cursor, '[') {
            let (mut items, max_depth) = (Vec::new(), max_depth.checked_sub(1)?);
            while !skip(cursor, ']') {
                if !items.is_empty() && !skip(cursor, ',') {
                    return None;
                }
                items.push(Node::read(cursor, length, max_depth)?);
            }
            return Some(Node::Array(items));
        }
        let start = length - cursor.rest().len();
        Some(match cursor.value()? {
            "null" => Node::Null,
            "true" | "false" => Node::Boolean,
            text if text.starts_with('"') => {
                Node::String { contents: string_value(text)?, span: start..start + text.len() }
            }
            text => Node::Number { is_whole: text.parse::<f64>().is_ok_and(|number| number.fract() == 0.0) },
        })
    }
}

/// Moves past `sign` if it comes next, and returns whether it did.
fn skip(cursor: &mut Cursor<'_>, sign: char) -> bool {
    cursor.rest().strip_prefix(sign).map(|rest| *cursor = Cursor::new(rest)).is_some()
}
