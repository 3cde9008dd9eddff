//! Reads arguments that a host has quoted: `"1"` for an integer, or `"[1, 2]"` for an array.
//!
//! A string is replaced by its contents only where the tool's schema cannot accept that string, and
//! accepts the type of what it contains.

mod matcher;
mod node;

use std::borrow::Cow;
use std::fmt::Write as _;
use std::ops::Range;
use std::sync::OnceLock;

use serde_json::Value;

use crate::Limits;
use crate::json::{Measure, RESERVED_KEY};
use crate::protocol::RawJson;
use crate::server::error::{HandlerError, HandlerErrorKind};
use crate::text::Escaped;
use matcher::{Matcher, Step};
use node::Node;

/// The arguments are inside the message and its `params`.
const ENCLOSING_LEVELS: usize = 2;

/// serde_json reads nothing deeper, whatever [`Limits::nesting`] says.
const PARSER_DEPTH: usize = 128;

/// The schema of a tool's arguments as its author gave it. A portable one no longer tells the variants
/// of an enum apart.
pub(super) struct InputSchema {
    json: RawJson,
    parsed: OnceLock<Value>,
    /// Whether an argument is repeated in an HTTP header. That header is checked against the arguments
    /// as they were sent, so a value inside a quoted object would reach the handler unchecked.
    has_header: bool,
}

impl InputSchema {
    pub(super) fn new(json: RawJson) -> Self {
        InputSchema { has_header: json.as_str().contains("x-mcp-header"), json, parsed: OnceLock::new() }
    }

    /// `arguments` with each quoted value replaced. Fails if the result would exceed `limits`.
    pub(super) fn unquote<'a>(
        &self,
        arguments: &'a str,
        limits: &Limits,
    ) -> Result<Cow<'a, str>, HandlerError> {
        Unquoter::new(self, arguments, limits).run(arguments)
    }

    /// If `arguments` were rejected and one of them is quoted, adds its name and the remedy to `error`.
    pub(super) fn explain(&self, mut error: HandlerError, arguments: &str, limits: &Limits) -> HandlerError {
        if let HandlerErrorKind::Arguments(message) = &mut error.0 {
            let mut unquoter = Unquoter::new(self, arguments, limits);
            if let (Ok(_), Some(path)) = (unquoter.run(arguments), unquoter.first_quoted) {
                _ = write!(
                    message,
                    "; `{path}` is quoted: send it without quotes or, if the host adds them, \
                     build the server with `ServerBuilder::portable`"
                );
            }
        }
        error
    }
}

/// Replaces the text in a range of the arguments.
type Edit = (Range<usize>, String);

/// One pass over the arguments of one call.
struct Unquoter<'s> {
    root: &'s Value,
    may_unquote_objects: bool,
    max_depth: usize,
    limits: &'s Limits,
    /// The keys and values so far, counted when the first array or object is unquoted.
    values: Option<usize>,
    arguments: &'s str,
    /// The length of all that has been unquoted. Text that is quoted several times over counts each time.
    bytes: usize,
    /// Where we are, such as `stops[2].id`.
    path: String,
    first_quoted: Option<String>,
}

impl<'s> Unquoter<'s> {
    fn new(schema: &'s InputSchema, arguments: &'s str, limits: &'s Limits) -> Self {
        Unquoter {
            root: schema.parsed.get_or_init(|| schema.json.parse().unwrap_or_default()),
            may_unquote_objects: !schema.has_header,
            max_depth: limits.nesting.min(PARSER_DEPTH),
            limits,
            values: None,
            arguments,
            bytes: 0,
            path: String::new(),
            first_quoted: None,
        }
    }

    fn run<'a>(&mut self, json: &'a str) -> Result<Cow<'a, str>, HandlerError> {
        match Node::parse(json, PARSER_DEPTH) {
            Some(node) => self.rewrite(json, &node, &[self.root], ENCLOSING_LEVELS),
            None => Ok(json.into()),
        }
    }

    /// `node` is all of `json`. It has one of `schemas`, and is inside `depth` arrays and objects.
    fn rewrite<'a>(
        &mut self,
        json: &'a str,
        node: &Node<'_>,
        schemas: &[&'s Value],
        depth: usize,
    ) -> Result<Cow<'a, str>, HandlerError> {
        let mut edits = Vec::new();
        self.visit(node, schemas, depth, &mut edits)?;
        if edits.is_empty() {
            return Ok(json.into());
        }
        edits.sort_by_key(|(span, _)| span.start);
        let (mut rewritten, mut copied) = (String::with_capacity(json.len()), 0);
        for (span, replacement) in edits {
            rewritten.extend([&json[copied..span.start], &replacement]);
            copied = span.end;
        }
        Ok((rewritten + &json[copied..]).into())
    }

    fn visit(
        &mut self,
        node: &Node<'_>,
        schemas: &[&'s Value],
        depth: usize,
        edits: &mut Vec<Edit>,
    ) -> Result<(), HandlerError> {
        let mut visit_child = |this: &mut Self, step: Step<'_>, child: &Node<'_>| {
            if matches!(child, Node::Null | Node::Boolean | Node::Number { .. }) {
                return Ok(());
            }
            let Some(schemas) = Matcher::schemas_at(this.root, schemas, node, step) else { return Ok(()) };
            let parent_length = this.path.len();
            _ = match step {
                Step::Key(key) if parent_length == 0 => write!(this.path, "{key}"),
                Step::Key(key) => write!(this.path, ".{key}"),
                Step::Index(index) => write!(this.path, "[{index}]"),
            };
            let outcome = this.visit(child, &schemas, depth + 1, edits);
            this.path.truncate(parent_length);
            outcome
        };
        match node {
            Node::Object(members) => {
                members.iter().try_for_each(|(key, child)| visit_child(self, Step::Key(key), child))
            }
            Node::Array(items) => items
                .iter()
                .enumerate()
                .try_for_each(|(index, child)| visit_child(self, Step::Index(index), child)),
            Node::String { contents, span } if !Matcher::any_accepts(self.root, schemas, node) => {
                edits.extend(
                    self.unquote(contents.trim_ascii(), schemas, depth)?.map(|json| (span.clone(), json)),
                );
                Ok(())
            }
            _ => Ok(()),
        }
    }

    /// The JSON that replaces a string, if its `contents` are JSON of a type that one of `schemas` accepts.
    fn unquote(
        &mut self,
        contents: &str,
        schemas: &[&'s Value],
        depth: usize,
    ) -> Result<Option<String>, HandlerError> {
        // Python writes `True` and `False`.
        let json = ["true", "false"]
            .into_iter()
            .find(|word| word.eq_ignore_ascii_case(contents))
            .unwrap_or(contents);
        if json.starts_with('"') || (json.starts_with('{') && !self.may_unquote_objects) {
            return Ok(None);
        }
        if json.starts_with(['{', '[']) {
            self.check_limits(json, depth)?;
        }
        let node = Node::parse(json, self.max_depth);
        let Some(node) = node.filter(|node| Matcher::any_accepts(self.root, schemas, node)) else {
            return Ok(None);
        };
        if self.first_quoted.is_none() {
            self.first_quoted = Some(self.place());
        }
        Ok(Some(self.rewrite(json, &node, schemas, depth)?.into_owned()))
    }

    /// The connection's limits have not been applied inside strings, so they are applied here.
    fn check_limits(&mut self, json: &str, depth: usize) -> Result<(), HandlerError> {
        let measure = Measure::of(json.as_bytes());
        let values = self.values.get_or_insert_with(|| Measure::of(self.arguments.as_bytes()).values);
        *values += measure.values;
        self.bytes += json.len();
        let problem = if depth + measure.depth > self.max_depth {
            format!("it makes the message nest deeper than {} levels; send less", self.max_depth)
        } else if *values > self.limits.values {
            format!("it makes more than {} keys and values; send fewer", self.limits.values)
        } else if self.bytes > self.limits.message_bytes {
            format!("more than {} bytes are quoted; send them without quotes", self.limits.message_bytes)
        } else if measure.has_reserved_key {
            RESERVED_KEY.to_owned()
        } else {
            return Ok(());
        };
        let message = format!("the quoted JSON in `{}` cannot be read: {problem}", self.place());
        Err(HandlerError(HandlerErrorKind::Arguments(message)))
    }

    /// The current path, for a message.
    fn place(&self) -> String {
        Escaped::new(&self.path).to_string()
    }
}
