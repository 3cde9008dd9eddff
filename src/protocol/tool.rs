//! Tools and their results.

use serde_json::Value;

use super::{CacheScope, Content, Icon, Object, RawJson, ResultType};
use crate::json::Cursor;
use crate::revision::Revision::{self, V2025_03_26, V2025_06_18, V2025_11_25, V2026_07_28};

wire_object! {
    /// The definition of a tool.
    pub struct Tool {
        /// The name by which it is called.
        name: String,
        /// The JSON Schema of its arguments.
        #[serde(default = "RawJson::any_object_schema")]
        input_schema: RawJson,
    } optional {
        /// A name for people.
        title: String where V2025_06_18..,
        /// What it does, written for the model.
        description: String,
        /// The JSON Schema of its structured result.
        output_schema: RawJson where V2025_06_18..,
        /// What the server claims about its behaviour.
        annotations: ToolAnnotations where V2025_03_26..,
        /// Whether it runs as a task.
        execution: ToolExecution where V2025_11_25..=V2025_11_25,
        /// Icons for it.
        icons: Vec<Icon> where V2025_11_25..,
        /// Metadata.
        #[serde(rename = "_meta")]
        meta: RawJson where V2025_06_18..,
    } shaped by shape_schemas;

    /// A server's claims about a tool. They are not verified, and no policy grants anything for them.
    #[derive(Default)]
    pub struct ToolAnnotations {} optional {
        /// A name for people.
        title: String,
        /// It changes nothing. Absent means `false`.
        read_only_hint: bool,
        /// It may destroy data. Absent means `true`, unless it is read-only.
        destructive_hint: bool,
        /// Calling it twice does no more than calling it once. Absent means `false`.
        idempotent_hint: bool,
        /// It deals with the world outside the server. Absent means `true`.
        open_world_hint: bool,
    }

    /// How a tool runs.
    #[derive(Default)]
    pub struct ToolExecution {} optional {
        /// Whether it may or must be called as a task. Absent means that it must not.
        task_support: TaskSupport,
    }

    /// What a tool answered. A tool that failed still answers, with `is_error` set.
    pub struct CallToolResult {
        /// The answer, for the model.
        #[serde(default, deserialize_with = "super::read::short_vec")]
        content: Vec<Content>,
    } optional {
        /// The answer, for programs. Before 2026-07-28 only an object can be sent, and a `null`
        /// that is received counts as absent.
        #[serde(default, deserialize_with = "super::lenient::keep_null")]
        structured_content: RawJson where V2025_06_18..,
        /// Whether the tool failed.
        is_error: bool,
        /// The kind of result.
        result_type: ResultType where V2026_07_28..,
        /// Metadata.
        #[serde(rename = "_meta")]
        meta: RawJson,
    } shaped by shape_structured_content;
}

wire_page! {
    /// One page of tools.
    pub struct ListToolsResult { tools: Tool }
}

wire_enum! {
    /// Whether a tool is called as a task, in 2025-11-25.
    pub enum TaskSupport {
        /// Never.
        Forbidden = "forbidden",
        /// As the caller likes.
        Optional = "optional",
        /// Always.
        Required = "required",
    }
}

impl Tool {
    /// Whether the server says outright that this tool may destroy data.
    pub fn claims_to_be_destructive(&self) -> bool {
        self.annotations.as_ref().is_some_and(|annotations| annotations.destructive_hint == Some(true))
    }

    /// The first revision that can list the output schema, if there is one.
    pub(crate) fn output_schema_listed_from(&self) -> Option<Revision> {
        let is_object_type = schema_before_2026(self.output_schema.as_ref()?).is_some();
        Some(if is_object_type { V2025_06_18 } else { V2026_07_28 })
    }
}

impl CallToolResult {
    /// The text blocks, with a newline between them.
    pub fn text(&self) -> String {
        self.content.iter().filter_map(Content::as_text).collect::<Vec<_>>().join("\n")
    }

    /// Whether the tool reported a failure.
    pub fn failed(&self) -> bool {
        self.is_error == Some(true)
    }

    /// The text, if the result is one text block and no other field of either is set.
    #[cfg(feature = "server")]
    pub(crate) fn as_plain_text(&self) -> Option<&str> {
        use super::TextContent;
        let Self { content, structured_content: None, is_error: None, result_type: None, meta: None, extra } =
            self
        else {
            return None;
        };
        match content.as_slice() {
            [Content::Text(TextContent { text, annotations: None, meta: None, extra: extra_of_block })] => {
                (extra.is_empty() && extra_of_block.is_empty()).then_some(text)
            }
            _ => None,
        }
    }

    /// The result as a server of `revision` meant it.
    pub(crate) fn received_in(mut self, revision: Revision) -> Self {
        drop_null_before_2026(&mut self.structured_content, revision);
        self
    }
}

/// A result with one text block.
impl From<String> for CallToolResult {
    fn from(text: String) -> Self {
        CallToolResult::new([Content::text(text)])
    }
}

impl From<&str> for CallToolResult {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

/// Whether the JSON text of a tool's result has `isError`.
pub(crate) fn is_tool_error(result: &str) -> bool {
    Cursor::new(result).object(["isError"], |_, cursor| cursor.value()) == Some([Some("true")])
}

/// Structured content may be `null` from 2026-07-28. Before that, peers write `null` for "none".
pub(super) fn drop_null_before_2026(structured_content: &mut Option<RawJson>, revision: Revision) {
    structured_content.take_if(|json| revision < V2026_07_28 && json.is_null());
}

/// Before 2026-07-28 the root of a schema is an object type, and each of its properties is
/// described by an object, never by `true` or `false`.
fn shape_schemas(tool: &mut Tool, revision: Revision) {
    if revision >= V2026_07_28 {
        return;
    }
    if let Some(schema) = schema_before_2026(&tool.input_schema) {
        tool.input_schema = schema;
    }
    tool.output_schema = tool.output_schema.as_ref().and_then(schema_before_2026);
}

/// `None` if the root is not an object type.
fn schema_before_2026(schema: &RawJson) -> Option<RawJson> {
    let mut root: Object = schema.parse().ok()?;
    if root.get("type")? != "object" {
        return None;
    }
    let properties = root.get_mut("properties").and_then(Value::as_object_mut);
    let mut changed = false;
    for property in properties.into_iter().flat_map(Object::values_mut) {
        if let Value::Bool(accepts) = *property {
            *property = if accepts { serde_json::json!({}) } else { serde_json::json!({"not": {}}) };
            changed = true;
        }
    }
    Some(if changed { root.into() } else { schema.clone() })
}

/// Removes structured content that the revision cannot carry. It is sent as text instead, unless the
/// result already has content.
fn shape_structured_content(result: &mut CallToolResult, revision: Revision) {
    let is_unsupported =
        |json: &mut RawJson| revision < V2025_06_18 || (revision < V2026_07_28 && !json.is_object());
    if let Some(json) = result.structured_content.take_if(is_unsupported)
        && result.content.is_empty()
    {
        result.content.push(Content::text(json.as_str()));
    }
}
