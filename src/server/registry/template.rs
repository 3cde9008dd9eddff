//! Matches a URI against an RFC 6570 template. The RFC only defines the other direction.

use std::borrow::Cow;
use std::cmp::Reverse;

use percent_encoding::{percent_decode, percent_decode_str};

use crate::protocol::Object;

/// How many layers of percent-encoding are searched for a `..` segment. A value with more counts as having one.
const MAX_DECODINGS: usize = 4;

/// A template made of text, `{name}`, `{+name}`, and at its end `{?name,name}`.
#[derive(Debug)]
pub(crate) struct UriTemplate {
    start: String,
    /// Each variable, with the text that follows it.
    variables: Vec<(Variable, String)>,
    query: Vec<String>,
}

#[derive(Debug)]
struct Variable {
    name: String,
    /// Whether its value may span segments of a path.
    is_reserved: bool,
}

impl UriTemplate {
    pub(super) fn parse(text: &str) -> Result<Self, &'static str> {
        let is_name =
            |name: &str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        let mut pieces = text.split('{');
        let mut template = UriTemplate {
            start: decode_literals(pieces.next().unwrap_or_default()).into_owned(),
            variables: Vec::new(),
            query: Vec::new(),
        };
        for piece in pieces {
            let (expression, following) = piece.split_once('}').ok_or("has a `{` that is not closed")?;
            let (is_reserved, name) =
                expression.strip_prefix('+').map_or((false, expression), |name| (true, name));
            match expression.strip_prefix('?') {
                _ if !template.query.is_empty() => return Err("goes on after its `{?..}`"),
                Some(names) if following.is_empty() && names.split(',').all(is_name) => {
                    template.query = names.split(',').map(str::to_owned).collect();
                }
                _ if !is_name(name) => {
                    return Err("may only use `{name}`, `{+name}` and, at its end, `{?name,name}`");
                }
                _ if template.variables.last().is_some_and(|(_, between)| between.is_empty()) => {
                    return Err("has two variables with nothing between them");
                }
                _ => template.variables.push((
                    Variable { name: name.to_owned(), is_reserved },
                    decode_literals(following).into_owned(),
                )),
            }
        }
        Ok(template)
    }

    /// Greater for a template that matches fewer URIs: one with more text, or else with fewer `{+name}`.
    pub(super) fn specificity(&self) -> impl Ord + use<> {
        let text =
            self.start.len() + self.variables.iter().map(|(_, following)| following.len()).sum::<usize>();
        (text, Reverse(self.variables.iter().filter(|(variable, _)| variable.is_reserved).count()))
    }

    /// The decoded values of the variables. Each but the last ends where its following text first occurs.
    ///
    /// `uri` must have been through [`decode_literals`].
    pub(super) fn matches(&self, uri: &str) -> Option<Object> {
        let decode = |text| percent_decode_str(text).decode_utf8().ok().map(|text| text.into_owned().into());
        let (path, query) = uri.split_once('?').filter(|_| !self.query.is_empty()).unwrap_or((uri, ""));
        let (mut rest, mut values) = (path.strip_prefix(&self.start)?, Object::new());
        for (index, (variable, following)) in self.variables.iter().enumerate() {
            let is_last = index + 1 == self.variables.len();
            let value;
            (value, rest) =
                if is_last { (rest.strip_suffix(following)?, "") } else { rest.split_once(following)? };
            if value.is_empty() || (!variable.is_reserved && value.contains(['/', '?', '#'])) {
                return None;
            }
            values.insert(variable.name.clone(), decode(value)?);
        }
        for (name, value) in query.split('&').filter_map(|pair| pair.split_once('=')) {
            if self.query.iter().any(|known| known == name) {
                values.insert(name.to_owned(), decode(value)?);
            }
        }
        rest.is_empty().then_some(values)
    }
}

/// Decodes the escapes of those characters that a URI cannot hold, such as `é` and the space.
///
/// Expanding a template percent-encodes them (RFC 6570, section 3.1), as URL parsers also do, while
/// other clients send them as they are. Every other escape stays, so that `%2F` is still no separator.
pub(super) fn decode_literals(text: &str) -> Cow<'_, str> {
    if !text.contains('%') {
        return text.into();
    }
    let (mut decoded, mut rest) = (Vec::with_capacity(text.len()), text.as_bytes());
    while let Some(&first) = rest.first() {
        let escaped =
            rest.get(..3).filter(|_| first == b'%').and_then(|escape| percent_decode(escape).next());
        let escaped = escaped.filter(|byte| !byte.is_ascii() || b" \"<>\\^`{|}".contains(byte));
        decoded.push(escaped.unwrap_or(first));
        rest = &rest[if escaped.is_some() { 3 } else { 1 }..];
    }
    String::from_utf8(decoded).map_or(text.into(), Cow::Owned)
}

/// Whether `value` has a `..` segment, as it is or after more decoding. A handler may pass it on to
/// a file system, to a URL parser or to another server, so the spellings that those accept all count.
pub(super) fn has_parent_segment(value: &str) -> bool {
    let is_parent = |segment: &str| {
        // Java's servers ignore what follows `;`. Windows ignores spaces at the end of a name, and
        // reads `C:..` as a parent. URL parsers drop tabs and newlines.
        let name = segment.split([';', '?', '#', '\0']).next().unwrap_or_default().trim_end_matches(' ');
        let name = name
            .strip_prefix(|drive: char| drive.is_ascii_alphabetic())
            .and_then(|rest| rest.strip_prefix(':'))
            .unwrap_or(name);
        name.chars().filter(|c| !c.is_control()).eq("..".chars())
    };
    let mut value = value.to_owned();
    for _ in 0..=MAX_DECODINGS {
        if value.split(['/', '\\']).any(is_parent) {
            return true;
        }
        // Some servers read `%u002e` as a dot.
        let decoded = percent_decode_str(&value.replace("%u00", "%")).decode_utf8_lossy().into_owned();
        if decoded == value {
            return false;
        }
        value = decoded;
    }
    true
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::UriTemplate;

    fn matches(template: &str, uri: &str) -> Value {
        UriTemplate::parse(template).unwrap().matches(uri).map_or(Value::Null, Value::Object)
    }

    #[test]
    fn a_plain_variable_is_one_segment() {
        assert_eq!(
            matches("db://{table}/{id}.json", "db://my%20notes/a.b.json"),
            json!({"table": "my notes", "id": "a.b"})
        );
        assert_eq!(matches("note://{id}", "note://a/b"), Value::Null);
        assert_eq!(matches("note://{id}", "note://"), Value::Null);
    }

    #[test]
    fn a_reserved_variable_spans_segments_and_a_query_is_optional() {
        assert_eq!(
            matches("file:///{+path}{?line,col}", "file:///a/b?line=3&x=1"),
            json!({"path": "a/b", "line": "3"})
        );
        assert_eq!(matches("file:///{+path}{?line}", "file:///a"), json!({"path": "a"}));
    }

    #[test]
    fn what_cannot_be_matched_is_refused() {
        for template in ["a://{x", "a://{x}{y}", "a://{/x}", "a://{x*}", "a://{?x}/b", "a://{}"] {
            assert!(UriTemplate::parse(template).is_err(), "{template}");
        }
    }
}
