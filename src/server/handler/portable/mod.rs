//! Rewrites a tool's schemas into the subset of JSON Schema that hosts and model APIs accept.

mod formats;
mod references;
mod root;

use serde_json::Value;

use crate::protocol::{RawJson, Tool};
use crate::text::Escaped;

/// The same tool with portable schemas.
pub(crate) fn tool(tool: &Tool) -> Tool {
    let mut tool = tool.clone();
    tool.input_schema = schema(&tool.input_schema);
    tool.output_schema = tool.output_schema.as_ref().map(schema);
    tool
}

/// Logs a warning if `tool` has a schema for which a model API may reject every request of a host.
pub(crate) fn warn_of_root_union(tool: &Tool) {
    let Ok(schema) = tool.input_schema.parse::<Value>() else { return };
    if let Some(keyword) = root::COMBINATORS.into_iter().find(|keyword| schema.get(keyword).is_some()) {
        tracing::warn!(
            "the arguments of the tool `{}` have `{keyword}` at the root of their schema, for which some model \
             APIs reject every request; make the enum a field of a struct, or call `ServerBuilder::portable`",
            Escaped::new(&tool.name)
        );
    }
}

fn schema(json: &RawJson) -> RawJson {
    let Ok(mut schema @ Value::Object(_)) = json.parse() else { return json.clone() };
    if let Some(inlined) = references::inline(&schema) {
        schema = inlined;
    }
    root::merge_branches(&mut schema);
    formats::replace_nonstandard(&mut schema);
    schema.into()
}

/// Adds a paragraph to the description of `schema`, which must be an object.
fn describe(schema: &mut Value, paragraph: &str) {
    schema["description"] = match schema["description"].as_str() {
        Some(description) => format!("{description}\n\n{paragraph}").into(),
        None => paragraph.into(),
    };
}
