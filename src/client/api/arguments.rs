//! Serializes the arguments of a tool or a prompt.

use serde::Serialize;
use serde_json::Value;

use crate::capability::marker::PinnedTool;
use crate::error::Error;
use crate::negotiation::{Message, TaskSystemKind};
use crate::protocol::Object;

/// A tool's name and its arguments as JSON text, in one allocation.
pub(super) struct ToolCall {
    /// The arguments, and after them the name.
    text: String,
    name_start: usize,
}

impl ToolCall {
    pub(super) fn new(name: &str, arguments: &impl Serialize) -> Result<Self, Error> {
        ToolCall::write(name, &|bytes| serde_json::to_writer(bytes, arguments))
    }

    /// The part of [`new`](Self::new) that is not generic, and so is compiled once.
    fn write(name: &str, arguments: &dyn Fn(&mut Vec<u8>) -> serde_json::Result<()>) -> Result<Self, Error> {
        let mut bytes = Vec::with_capacity(256);
        arguments(&mut bytes)
            .map_err(|error| Error::InvalidCall(format!("the arguments are not JSON: {error}")))?;
        match bytes.as_slice() {
            b"null" => drop(bytes.splice(.., *b"{}")),
            [b'{', ..] => {}
            _ => {
                let remedy = "the arguments must be an object: a struct, a map or `json!({..})`";
                return Err(Error::InvalidCall(remedy.to_owned()));
            }
        }
        let text = String::from_utf8(bytes).unwrap_or_default();
        Ok(ToolCall { name_start: text.len(), text: text + name })
    }

    pub(super) fn message(
        &self,
        pin: Option<&'static PinnedTool>,
        task: Option<TaskSystemKind>,
    ) -> Message<'_> {
        let (arguments, name) = self.text.split_at(self.name_start);
        Message::Tool { name, arguments: Some(arguments), pin, task }
    }
}

/// A prompt's arguments as the wire has them: a JSON object of strings. A number or a boolean is
/// written as its text, and a `null` is left out.
pub(super) fn prompt_arguments(arguments: serde_json::Result<Value>) -> Result<String, Error> {
    let invalid = |cause: &dyn std::fmt::Display| {
        Error::InvalidCall(format!(
            "a prompt's arguments must be an object of strings, numbers and booleans: {cause}"
        ))
    };
    let arguments: Option<Object> =
        arguments.and_then(serde_json::from_value).map_err(|error| invalid(&error))?;
    let mut strings = Object::new();
    for (name, value) in arguments.into_iter().flatten() {
        let text = match value {
            Value::Null => continue,
            Value::String(text) => text,
            Value::Bool(_) | Value::Number(_) => value.to_string(),
            Value::Array(_) | Value::Object(_) => {
                return Err(invalid(&format_args!("`{name}` is none of these")));
            }
        };
        strings.insert(name, text.into());
    }
    Ok(Value::Object(strings).to_string())
}
