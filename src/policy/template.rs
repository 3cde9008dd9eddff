//! Relates resource templates to URIs: where a completion would lead, and which template a URI is from.

use percent_encoding::utf8_percent_encode;

use super::uri::{self, NOT_IN_URI, NOT_UNRESERVED};
use crate::protocol::CompleteParams;

/// The value of the variable that is being completed.
#[derive(Clone, Copy)]
pub(super) enum Value<'a> {
    /// What has been typed so far. Anything may follow it.
    Partial(&'a str),
    /// A value that the server suggests.
    Whole(&'a str),
}

/// The start of a URI: a template, expanded up to the first variable whose value is not known.
pub(super) struct Expansion {
    start: String,
    /// Whether `start` includes the variable that is being completed. If not, the server could
    /// answer for any value of an earlier variable.
    includes_value: bool,
    /// Whether `start` is the whole URI.
    is_complete: bool,
}

impl Expansion {
    /// The expansions with the values as they are and percent-encoded, since servers do both.
    /// There is none if a value could climb out of a folder, or if the argument is not a variable of
    /// the template: nothing then says where the server would put its value.
    pub(super) fn readings(template: &str, params: &CompleteParams, value: Value<'_>) -> Vec<Self> {
        let (Value::Partial(text) | Value::Whole(text)) = value;
        let others = params.context.iter().flat_map(|context| &context.arguments).flatten();
        // The reference may also be a plain URI, which no argument can change.
        let is_placed = !template.contains('{') || has_variable(template, &params.argument.name);
        if !is_placed || !others.map(|(_, other)| other.as_str()).chain([text]).all(uri::never_climbs) {
            return Vec::new();
        }
        [false, true].map(|encode| Expansion::new(template, params, value, encode)).into()
    }

    fn new(template: &str, params: &CompleteParams, value: Value<'_>, encode: bool) -> Self {
        let other = |name: &str| params.context.as_ref()?.arguments.as_ref()?.get(name).map(String::as_str);
        let mut pieces = template.split('{');
        let mut expansion = Expansion {
            start: pieces.next().unwrap_or_default().to_owned(),
            includes_value: false,
            is_complete: false,
        };
        for (expression, following) in pieces.map_while(|piece| piece.split_once('}')) {
            let (separator, name) = split_operator(expression);
            let (text, is_last) = match (value, other(name)) {
                (Value::Partial(text), _) if name == params.argument.name => (text, true),
                (Value::Whole(text), _) if name == params.argument.name => (text, false),
                (_, Some(text)) => (text, false),
                (_, None) => return expansion,
            };
            expansion.includes_value |= name == params.argument.name;
            expansion.start.push_str(&separator);
            let encoded = if expression.starts_with(['+', '#']) { NOT_IN_URI } else { NOT_UNRESERVED };
            match encode {
                true => expansion.start.extend(utf8_percent_encode(text, encoded)),
                false => expansion.start.push_str(text),
            }
            if is_last {
                return expansion;
            }
            expansion.start.push_str(following);
        }
        Expansion { is_complete: true, ..expansion }
    }

    /// Whether the URI is already within `rule`, or is on the way there. A complete URI is on the way
    /// only if it is a folder above the rule.
    pub(super) fn may_match(&self, rule: &str) -> bool {
        let is_folder_above =
            |rest: &str| rest.is_empty() || rest.starts_with('/') || self.start.ends_with('/');
        let rest =
            uri::prefix(rule).unwrap_or(rule).strip_prefix(&self.start).filter(|_| self.includes_value);
        uri::is_under(rule, &self.start)
            || rest.is_some_and(|rest| !self.is_complete || is_folder_above(rest))
    }
}

/// How a template's variables are read when it is matched against a URI. Servers differ in this.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Reading {
    /// A simple `{variable}` stays within one segment. Every server matches such a URI.
    Strict,
    /// A variable stands for anything. Some server may match such a URI.
    Loose,
}

impl Reading {
    /// Whether `template` makes `uri`. It takes one pass, in which each variable ends as early as it can.
    pub(crate) fn matches(self, template: &str, uri: &str) -> bool {
        let mut pieces = template.split('{').peekable();
        let Some(mut rest) = pieces.next().and_then(|fixed| uri.strip_prefix(fixed)) else { return false };
        // Whether the text up to the next fixed part may span segments.
        let mut may_span = false;
        while let Some(piece) = pieces.next() {
            let (expression, following) = piece.split_once('}').unwrap_or((piece, ""));
            may_span |= self == Reading::Loose || expression.starts_with(['+', '#', '/', '?', '&']);
            let split = match pieces.peek() {
                None => rest.strip_suffix(following).map(|value| (value, "")),
                Some(_) if following.is_empty() => continue,
                Some(_) => rest.split_once(following),
            };
            match split {
                Some((value, after)) if may_span || !value.contains(['/', '?', '#']) => rest = after,
                _ => return false,
            }
            may_span = false;
        }
        rest.is_empty()
    }
}

fn has_variable(template: &str, name: &str) -> bool {
    let expressions = template.split('{').skip(1).filter_map(|piece| Some(piece.split_once('}')?.0));
    let mut variables = expressions.flat_map(|expression| split_operator(expression).1.split(','));
    variables.any(|variable| variable.split([':', '*']).next() == Some(name))
}

/// The text that an expression puts before its value, and the name of its variable. An expression
/// with several variables or a length keeps them in its name, so it matches no argument.
fn split_operator(expression: &str) -> (String, &str) {
    let expression = expression.strip_suffix('*').unwrap_or(expression);
    match expression.split_at_checked(1) {
        Some(("+", name)) => (String::new(), name),
        Some((operator @ ("/" | "." | "#"), name)) => (operator.to_owned(), name),
        Some((operator @ ("?" | "&" | ";"), name)) => (format!("{operator}{name}="), name),
        _ => (String::new(), expression),
    }
}
