//! Finds records and JSON-RPC messages in a file, whatever a logger has put around them.

use mcp_typestate::negotiation::Record;
use serde_json::Value;

/// How far inside a logger's own JSON to look.
const DEEPEST_WRAPPING: usize = 3;

/// Yields what it finds, with the line on which that begins.
pub struct Scanner<'a> {
    rest: &'a str,
    line: usize,
    /// The bytes of this line that are behind us.
    column: usize,
    /// The rest of what the last value held, last first.
    waiting: Vec<(usize, Found)>,
}

pub enum Found {
    Record(serde_json::Result<Box<Record>>),
    Message(Value),
    /// Something that begins as JSON and is not.
    Broken(String),
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a str) -> Self {
        Scanner { rest: text, line: 1, column: 0, waiting: Vec::new() }
    }

    fn advance(&mut self, bytes: usize) {
        let (passed, rest) = self.rest.split_at(bytes);
        self.line += passed.matches('\n').count();
        self.column = passed.rfind('\n').map_or(self.column + bytes, |end| bytes - end - 1);
        self.rest = rest;
    }

    /// Goes on at the line of the error, unless that is this one: a line that was cut short is often
    /// noticed only on the next.
    fn skip(&mut self, error: &serde_json::Error) -> Found {
        let lines_on = error.line().saturating_sub(1);
        let column = error.column() + if lines_on == 0 { self.column } else { 0 };
        let cause = error.to_string();
        let cause = cause.rsplit_once(" at line ").map_or(cause.as_str(), |(cause, _)| cause);
        let (begins, breaks) = (self.line, self.line + lines_on);
        self.advance(self.rest.split_inclusive('\n').take(lines_on.max(1)).map(str::len).sum());
        Found::Broken(format!(
            "the JSON that begins on line {begins} is unreadable: {cause} at line {breaks} column {column}"
        ))
    }
}

impl Iterator for Scanner<'_> {
    type Item = (usize, Found);

    fn next(&mut self) -> Option<Self::Item> {
        while self.waiting.is_empty() {
            let opens_object = |start: &usize| self.rest[start + 1..].trim_start().starts_with('"');
            let start = self.rest.match_indices('{').map(|(start, _)| start).find(opens_object)?;
            self.advance(start);
            let (line, mut found) = (self.line, Vec::new());
            let mut values = serde_json::Deserializer::from_str(self.rest).into_iter();
            match values.next()? {
                Ok(value) => {
                    self.advance(values.byte_offset());
                    unwrap(value, DEEPEST_WRAPPING, &mut found);
                }
                Err(error) => found.push(self.skip(&error)),
            }
            self.waiting.extend(found.into_iter().rev().map(|found| (line, found)));
        }
        self.waiting.pop()
    }
}

fn unwrap(value: Value, depth: usize, found: &mut Vec<Found>) {
    let has = |key| value.get(key).is_some();
    if has("recordVersion") {
        return found.push(Found::Record(serde_json::from_value(value)));
    }
    if has("jsonrpc") {
        return found.push(Found::Message(value));
    }
    // Some loggers leave out `jsonrpc`, and some have a `method` of their own around the message.
    let resembles_message = value["method"].is_string() || (has("id") && (has("result") || has("error")));
    let (whole, already) = (resembles_message.then(|| value.clone()), found.len());
    let inside = match value {
        _ if depth == 0 => Vec::new(),
        Value::Object(fields) => fields.into_iter().map(|(_, field)| field).collect(),
        Value::Array(items) => items,
        Value::String(text) => serde_json::from_str(&text).into_iter().collect(),
        _ => Vec::new(),
    };
    inside.into_iter().for_each(|value| unwrap(value, depth - 1, found));
    found.extend(whole.filter(|_| found.len() == already).map(Found::Message));
}
