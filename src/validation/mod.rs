//! Checks values against JSON Schemas. A peer may have written either, so the work is bounded.

mod cost;
mod graph;
mod message;
mod pattern;
mod unique;

use std::fmt;

use jsonschema::{Draft, PatternOptions, ValidationOptions};
use serde_json::Value;

use crate::text::Escaped;
use graph::Graph;
use unique::UniqueItems;

/// The size of one compiled regular expression.
const MAX_PATTERN_BYTES: usize = 1 << 20;

/// The backtracking steps of one match. Only a lookaround or a backreference needs any.
const MAX_BACKTRACKS: usize = 10_000;

/// Compiling recurses through subschemas, and in a debug build the deepest schemas take about 8 MiB of
/// stack. So a schema with more subschemas than this is compiled on a thread with a large stack.
const MAX_SUBSCHEMAS_ON_OWN_STACK: usize = 32;

/// Dropping recurses through references too, but takes far less for each.
const MAX_SUBSCHEMAS_DROPPED_ON_OWN_STACK: usize = 256;

const LARGE_STACK_BYTES: usize = 64 << 20;

/// A compiled schema. It is read as 2020-12 unless its `$schema` names an earlier draft, and `format`
/// is only an annotation.
pub(crate) struct Validator {
    /// `None` only while it is dropped.
    compiled: Option<jsonschema::Validator>,
    graph: Graph,
    /// Whether the patterns use the backtracking engine, because one of them needs it.
    backtracks: bool,
}

impl Validator {
    /// Fails if `schema` is not valid, refers to another document or is past a limit.
    pub(crate) fn new(schema: &Value) -> Result<Validator, String> {
        let draft = Draft::Draft202012.detect(schema);
        if draft == Draft::Unknown {
            return Err(format!(
                "the dialect `{}` is not supported; use JSON Schema 2020-12 or draft-07",
                Escaped::new(schema["$schema"].as_str().unwrap_or_default())
            ));
        }
        let graph = Graph::new(schema, draft)?;
        if graph.subschemas.len() <= MAX_SUBSCHEMAS_ON_OWN_STACK {
            return Validator::compile(schema, draft, graph);
        }
        on_large_stack(|| Validator::compile(schema, draft, graph))?
    }

    pub(crate) fn from_text(schema: &str) -> Result<Validator, String> {
        Validator::new(&parse(schema)?)
    }

    fn compile(schema: &Value, draft: Draft, graph: Graph) -> Result<Validator, String> {
        let linear = PatternOptions::regex().size_limit(MAX_PATTERN_BYTES);
        if let Ok(compiled) = options(draft).with_pattern_options(linear).build(schema) {
            return Ok(Validator { compiled: Some(compiled), graph, backtracks: false });
        }
        let backtracking =
            PatternOptions::fancy_regex().size_limit(MAX_PATTERN_BYTES).backtrack_limit(MAX_BACKTRACKS);
        match options(draft).with_pattern_options(backtracking).build(schema) {
            Ok(compiled) => Ok(Validator { compiled: Some(compiled), graph, backtracks: true }),
            Err(error) => Err(message::invalid_schema(&error)),
        }
    }

    /// As [`check`](Self::check), for JSON text.
    pub(crate) fn check_text(&self, instance: &str) -> Result<(), String> {
        self.check(&parse(instance)?)
    }

    /// The error names the path and the rule. It quotes keys of `instance`, but none of its values.
    /// A value that would take too much work to check fails too.
    pub(crate) fn check(&self, instance: &Value) -> Result<(), String> {
        cost::check_affordable(&self.graph, self.backtracks, instance)?;
        let compiled = self.compiled.as_ref().ok_or("the schema is not compiled")?;
        if compiled.is_valid(instance) {
            return Ok(());
        }
        let can_explain = cost::can_explain(&self.graph, self.backtracks, instance);
        Err(match can_explain.then(|| compiled.validate(instance)) {
            Some(Err(error)) => message::invalid_value(&error),
            _ => "the value does not match the schema, and is too large to say where".to_owned(),
        })
    }
}

impl Drop for Validator {
    fn drop(&mut self) {
        if self.graph.subschemas.len() > MAX_SUBSCHEMAS_DROPPED_ON_OWN_STACK
            && on_large_stack(|| self.compiled = None).is_err()
        {
            // A leak is better than a stack overflow.
            std::mem::forget(self.compiled.take());
        }
    }
}

impl fmt::Debug for Validator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Validator").finish_non_exhaustive()
    }
}

/// Valid JSON can still fail here, by its depth or by a number such as `1e999`.
fn parse(json: &str) -> Result<Value, String> {
    serde_json::from_str(json).map_err(|error| format!("the JSON cannot be read: {error}"))
}

fn on_large_stack<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T, String> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(LARGE_STACK_BYTES).spawn_scoped(scope, work);
        let thread = thread.map_err(|error| format!("no thread could be started for the schema: {error}"))?;
        thread.join().map_err(|_| "the schema could not be compiled".to_owned())
    })
}

fn options(draft: Draft) -> ValidationOptions<'static> {
    // `offline` holds even if another crate in the build turns on the features that fetch.
    let options = jsonschema::options().offline().with_draft(draft).should_validate_formats(false);
    let options =
        options.with_keyword("uniqueItems", |_, value, _| Ok(Box::new(UniqueItems(*value == true))));
    // The content keywords are annotations in 2020-12, and may be treated as such in draft-07.
    let options = options.without_content_media_type_support("application/json");
    let encodings = ["base16", "base32", "base32hex", "base64", "base64url"];
    encodings.into_iter().fold(options, ValidationOptions::without_content_encoding_support)
}

#[cfg(test)]
mod tests;
