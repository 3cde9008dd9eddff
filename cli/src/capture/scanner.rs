//! Finds records and JSON-RPC messages in a file, whatever a logger has put around them.

use super::json::{self, Size};

/// How far inside a logger's own JSON to look.
const MAX_WRAPPING_DEPTH: usize = 3;

/// The JSON is given as text. It is valid, and nested no deeper than serde_json reads.
pub enum Found<'a> {
    Record(&'a str),
    Message(&'a str),
    /// Why something that begins as JSON cannot be read.
    Unreadable(String),
}

/// Calls `visit` with each thing that it finds in `text`, and the line on which that begins.
pub fn scan(text: &str, mut visit: impl FnMut(usize, Found)) {
    let mut cursor = Cursor { rest: text, line: 1, column: 0 };
    while cursor.advance_to_object() {
        let (line, rest) = (cursor.line, cursor.rest);
        let mut values = serde_json::Deserializer::from_str(rest).into_iter::<Size>();
        match values.next() {
            Some(Ok(_)) => {
                cursor.advance(values.byte_offset());
                search(&rest[..values.byte_offset()], MAX_WRAPPING_DEPTH, &mut |found| visit(line, found));
            }
            Some(Err(error)) => visit(line, Found::Unreadable(cursor.skip(&error))),
            None => return,
        }
    }
}

/// Looks for records and messages in one JSON value. Returns whether it found any.
fn search(value: &str, depth: usize, visit: &mut dyn FnMut(Found)) -> bool {
    let [record_version, jsonrpc, method, id, result, error] =
        json::members(value, ["recordVersion", "jsonrpc", "method", "id", "result", "error"]);
    if record_version.is_some() || jsonrpc.is_some() {
        visit(if record_version.is_some() { Found::Record(value) } else { Found::Message(value) });
        return true;
    }
    let mut has_inner = false;
    if let Some(depth) = depth.checked_sub(1) {
        json::for_each_child(value, |_, child| has_inner |= search(child, depth, visit));
        if let Some(text) = json::string(value).filter(|text| serde_json::from_str::<Size>(text).is_ok()) {
            has_inner |= search(text.trim(), depth, visit);
        }
    }
    // Some loggers leave out `jsonrpc`, and some have a `method` of their own around the message.
    let is_request = method.is_some_and(|method| method.starts_with('"'));
    let is_message = !has_inner && (is_request || (id.is_some() && result.or(error).is_some()));
    if is_message {
        visit(Found::Message(value));
    }
    has_inner || is_message
}

/// A position in the file.
struct Cursor<'a> {
    rest: &'a str,
    line: usize,
    /// The number of bytes between the start of the line and `rest`.
    column: usize,
}

impl Cursor<'_> {
    /// Moves to the next `{` that is followed by a key. Returns whether there is one.
    fn advance_to_object(&mut self) -> bool {
        let has_key = |start: &usize| self.rest[start + 1..].trim_start().starts_with('"');
        let start = self.rest.match_indices('{').map(|(start, _)| start).find(has_key);
        start.map(|start| self.advance(start)).is_some()
    }

    fn advance(&mut self, bytes: usize) {
        let (passed, rest) = self.rest.split_at(bytes);
        self.line += passed.matches('\n').count();
        self.column = passed.rfind('\n').map_or(self.column + bytes, |end| bytes - end - 1);
        self.rest = rest;
    }

    /// Skips unreadable JSON, and returns a message about it. Scanning resumes at the start of the error's
    /// line, because a line that was cut short is often noticed only on the next. If the error is on the
    /// current line, it resumes after that line.
    fn skip(&mut self, error: &serde_json::Error) -> String {
        let lines_on = error.line().saturating_sub(1);
        let column = error.column() + if lines_on == 0 { self.column } else { 0 };
        let cause = error.to_string();
        let cause = cause.rsplit_once(" at line ").map_or(cause.as_str(), |(cause, _)| cause);
        let (begins, breaks) = (self.line, self.line + lines_on);
        self.advance(self.rest.split_inclusive('\n').take(lines_on.max(1)).map(str::len).sum());
        format!(
            "the JSON that begins on line {begins} is unreadable: {cause} at line {breaks} column {column}"
        )
    }
}
