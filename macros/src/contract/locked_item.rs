//! An approved tool, prompt or resource template, as the macro reads it.
//!
//! The macro cannot name the types of `mcp_typestate::protocol`, so this repeats their fields, in
//! order to refuse at compile time what the library would refuse at run time. The library's
//! `tests/lock_reader.rs` includes this file by path, and checks that the two agree.

use mcp_typestate_common::lock::{Entry, Prompts, Templates, Tools};
use mcp_typestate_common::number::normalize_numbers;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

/// The whole definition, with sorted keys and normalized numbers.
#[derive(Debug, Clone, Serialize)]
pub(crate) struct LockedItem(pub Value);

impl LockedItem {
    /// `raw_fields` are those that `parsed` keeps as text, and does not serialize.
    fn new(parsed: &impl Serialize, raw_fields: &[(&str, &Option<Box<RawValue>>)]) -> Result<Self, String> {
        let mut json = serde_json::to_value(parsed).map_err(|error| error.to_string())?;
        for (key, raw) in raw_fields {
            if let Some(raw) = raw {
                json[key] =
                    serde_json::from_str(raw.get()).map_err(|error| format!("{error} of its `{key}`"))?;
            }
        }
        normalize_numbers(&mut json).map_err(|error| error.to_string())?;
        json.sort_all_objects();
        Ok(LockedItem(json))
    }
}

impl Entry<Tools> for LockedItem {
    type Parsed = Tool;

    fn key(tool: &Tool) -> &str {
        &tool.name
    }

    fn from_parsed(tool: Tool) -> Result<Self, String> {
        let raw_fields = [
            ("inputSchema", &tool.input_schema),
            ("outputSchema", &tool.output_schema),
            ("_meta", &tool.meta),
        ];
        LockedItem::new(&tool, &raw_fields)
    }
}

impl Entry<Prompts> for LockedItem {
    type Parsed = Prompt;

    fn key(prompt: &Prompt) -> &str {
        &prompt.name
    }

    fn from_parsed(prompt: Prompt) -> Result<Self, String> {
        LockedItem::new(&prompt, &[("_meta", &prompt.meta)])
    }
}

impl Entry<Templates> for LockedItem {
    type Parsed = ResourceTemplate;

    fn key(template: &ResourceTemplate) -> &str {
        &template.uri_template
    }

    fn from_parsed(template: ResourceTemplate) -> Result<Self, String> {
        LockedItem::new(&template, &[("_meta", &template.meta)])
    }
}

/// Declares objects that, like the library's, keep unknown fields and read `null` as an absent field.
macro_rules! objects {
    ($($name:ident { $($fields:tt)* } optional { $($optional:ident: $type:ty,)* })*) => {$(
        #[derive(Serialize, Deserialize)]
        #[serde(rename_all = "camelCase")]
        pub(crate) struct $name {
            $($fields)*
            $(#[serde(skip_serializing_if = "Option::is_none")] $optional: Option<$type>,)*
            #[serde(flatten)]
            extra: Map<String, Value>,
        }
    )*};
}

objects! {
    Tool {
        name: String,
        #[serde(default, deserialize_with = "keep_null", skip_serializing)]
        input_schema: Option<Box<RawValue>>,
        #[serde(skip_serializing)]
        output_schema: Option<Box<RawValue>>,
        #[serde(rename = "_meta", skip_serializing)]
        meta: Option<Box<RawValue>>,
    } optional {
        title: String,
        description: String,
        annotations: ToolAnnotations,
        execution: ToolExecution,
        icons: Vec<Icon>,
    }
    ToolAnnotations {} optional {
        title: String,
        read_only_hint: bool,
        destructive_hint: bool,
        idempotent_hint: bool,
        open_world_hint: bool,
    }
    ToolExecution {} optional {
        task_support: TaskSupport,
    }
    Prompt {
        name: String,
        #[serde(rename = "_meta", skip_serializing)]
        meta: Option<Box<RawValue>>,
    } optional {
        title: String,
        description: String,
        arguments: Vec<PromptArgument>,
        icons: Vec<Icon>,
    }
    PromptArgument {
        name: String,
    } optional {
        title: String,
        description: String,
        required: bool,
    }
    ResourceTemplate {
        uri_template: String,
        #[serde(default)]
        name: String,
        #[serde(rename = "_meta", skip_serializing)]
        meta: Option<Box<RawValue>>,
    } optional {
        title: String,
        description: String,
        mime_type: String,
        annotations: Value,
        icons: Vec<Icon>,
    }
    Icon {
        src: String,
    } optional {
        mime_type: String,
        sizes: Vec<String>,
        theme: String,
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum TaskSupport {
    Forbidden,
    Optional,
    Required,
}

/// The library gives an absent `inputSchema` a default, and so a different digest from one that is `null`.
fn keep_null<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<Box<RawValue>>, D::Error> {
    Deserialize::deserialize(deserializer).map(Some)
}
