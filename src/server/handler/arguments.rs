//! A handler's arguments: their schema, and reading them.

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::protocol::{Object, PromptArgument, RawJson};
use crate::server::error::{HandlerError, HandlerErrorKind};
use crate::text::Escaped;

/// The arguments of a handler that takes none.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Deserialize)]
pub struct NoArguments {}

impl JsonSchema for NoArguments {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "NoArguments".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        schemars::json_schema!({"type": "object", "properties": {}})
    }
}

/// The JSON Schema of the arguments `A`, for a [`Tool`](crate::protocol::Tool) that you define in full.
pub fn schema_for<A: JsonSchema>() -> RawJson {
    object_schema::<A>().into()
}

pub(crate) fn object_schema<A: JsonSchema>() -> Object {
    let mut schema = without_title(settings().into_generator().into_root_schema_for::<A>());
    // The protocol wants `"type": "object"` at the root, which the schema of an enum of structs lacks.
    let branches = ["oneOf", "anyOf"].iter().find_map(|key| schema.get(*key)?.as_array());
    if branches.is_some_and(|branches| branches.iter().all(|branch| branch["type"] == "object")) {
        schema.entry("type").or_insert("object".into());
    }
    schema
}

pub(crate) fn result_schema<R: JsonSchema>() -> RawJson {
    without_title(settings().for_serialize().into_generator().into_root_schema_for::<R>()).into()
}

/// 2020-12 is the protocol's default, and hosts with older validators reject a schema that names it.
/// Many hosts also do not follow `$ref`, so only a recursive type gets one.
fn settings() -> SchemaSettings {
    SchemaSettings::draft2020_12()
        .with(|settings| (settings.meta_schema, settings.inline_subschemas) = (None, true))
}

/// Removes the root's title, which is only the name of a Rust type.
fn without_title(schema: Schema) -> Object {
    let mut schema = schema.as_object().cloned().unwrap_or_default();
    schema.remove("title");
    schema
}

pub(crate) fn prompt_arguments(schema: &Object) -> Vec<PromptArgument> {
    let required = schema.get("required").and_then(Value::as_array).map_or(&[][..], Vec::as_slice);
    let properties = schema.get("properties").and_then(Value::as_object).into_iter().flatten();
    let mut arguments: Vec<_> = properties
        .map(|(name, property)| {
            let mut argument = PromptArgument::new(name).required(required.iter().any(|other| other == name));
            argument.description = property["description"].as_str().map(str::to_owned);
            argument
        })
        .collect();
    // Hosts take arguments by position, and `required` is in the order of the struct's fields. The others
    // go by name, because the order of `properties` depends on serde_json's `preserve_order` feature.
    arguments.sort_by_cached_key(|argument| {
        let position = required.iter().position(|name| *name == argument.name);
        (position.unwrap_or(usize::MAX), argument.name.clone())
    });
    arguments
}

pub(crate) fn parse<A: DeserializeOwned>(json: &str) -> Result<A, HandlerError> {
    crate::json::retry_with_integers(json, parse_as_written)
}

fn parse_as_written<A: DeserializeOwned>(json: &str) -> Result<A, HandlerError> {
    serde_json::from_str(json).map_err(|error| {
        // Tracking the path is slow, so it is done in a second pass, only after a failure.
        let traced =
            serde_path_to_error::deserialize::<_, A>(&mut serde_json::Deserializer::from_str(json)).err();
        invalid(&error, traced.map(|traced| traced.path().to_string()))
    })
}

pub(crate) fn invalid(error: &serde_json::Error, path: Option<String>) -> HandlerError {
    let message = error.to_string();
    let cause = message.rsplit_once(" at line ").map_or(message.as_str(), |(cause, _)| cause);
    let place = path
        .filter(|path| path != ".")
        .map(|path| format!(" at `{}`", Escaped::new(&path)))
        .unwrap_or_default();
    HandlerError(HandlerErrorKind::Arguments(format!("invalid arguments{place}: {}", Escaped::long(cause))))
}

/// The values of a prompt's arguments and of a template's variables are strings. This turns those
/// that `schema` wants as a number or a boolean into one.
pub(crate) fn from_strings(json: &str, schema: &Object) -> String {
    let Ok(mut values) = serde_json::from_str::<Object>(json) else { return json.to_owned() };
    for (name, value) in &mut values {
        let wanted = schema.get("properties").map_or(&Value::Null, |properties| &properties[name]["type"]);
        let kinds = wanted.as_array().map_or(std::slice::from_ref(wanted), Vec::as_slice);
        if !kinds.iter().any(|kind| kind == "string")
            && kinds.iter().any(|kind| kind == "integer" || kind == "number" || kind == "boolean")
            && let Some(parsed) = value.as_str().and_then(scalar)
        {
            *value = parsed;
        }
    }
    Value::Object(values).to_string()
}

/// Parses a number or a boolean. Other JSON is not parsed, because the limits on nesting and on the
/// number of values have not been applied inside strings.
fn scalar(text: &str) -> Option<Value> {
    let may_be_scalar = !text.contains(['{', '[', '"']);
    may_be_scalar.then(|| serde_json::from_str(text).ok())?.filter(|value: &Value| !value.is_null())
}
