//! The tools that need nothing of the client.

use std::time::Duration;

use mcp_typestate::caps::{Logging, PromptsListChanged, ResourcesSubscribe, ToolsListChanged};
use mcp_typestate::protocol::{
    Content, LogLevel, LogMessage, Object, Progress, Prompt, ResourceContents, Tool,
};
use mcp_typestate::server::{Context, HandlerError, NoArguments, ServerBuilder, ServerHandle, schema_for};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use tokio::time::sleep;

use crate::{Outcome, PNG_BASE64};

type Handle = ServerHandle<(Logging, ToolsListChanged, PromptsListChanged, ResourcesSubscribe)>;
type Cx = Context<(), Handle>;

const PAUSE: Duration = Duration::from_millis(50);
/// A header and no samples.
const WAV_BASE64: &str = "UklGRiQAAABXQVZFZm10IBAAAAABAAEAQB8AAEAfAAABAAgAZGF0YQAAAAA=";

#[derive(Deserialize, JsonSchema)]
struct Routed {
    #[schemars(extend("x-mcp-header" = "Region"))]
    region: String,
}

pub fn add(mut builder: ServerBuilder) -> ServerBuilder<Handle> {
    let handle = builder.handle();
    let image = || Content::image(PNG_BASE64, "image/png");
    let embedded = |uri: &str, mime_type: &str, text: &str| {
        Content::resource(ResourceContents::new(uri).mime_type(mime_type).text(text))
    };
    let fixed = [
        ("test_simple_text", vec![Content::text("This is a simple text response for testing.")]),
        ("test_image_content", vec![image()]),
        ("test_audio_content", vec![Content::audio(WAV_BASE64, "audio/wav")]),
        (
            "test_embedded_resource",
            vec![embedded("test://embedded-resource", "text/plain", "This is an embedded resource content.")],
        ),
        (
            "test_multiple_content_types",
            vec![
                Content::text("Multiple content types test:"),
                image(),
                embedded(
                    "test://mixed-content-resource",
                    "application/json",
                    r#"{"test":"data","value":123}"#,
                ),
            ],
        ),
    ];
    let builder = fixed.into_iter().fold(builder.state(handle), |builder, (name, content)| {
        builder.tool(name, "Returns fixed content.", move |_: Cx, _: NoArguments| {
            std::future::ready(Ok(content.clone()))
        })
    });
    builder
        .tool("test_error_handling", "Always fails.", fail)
        .tool("test_tool_with_logging", "Logs three messages.", log)
        .tool("test_logging_tool", "Logs three messages.", log)
        .tool("test_tool_with_progress", "Reports its progress.", report)
        .tool("test_trigger_tool_change", "Adds a tool, or removes it.", change_tools)
        .tool("test_trigger_prompt_change", "Adds a prompt, or removes it.", change_prompts)
        .tool("test_custom_header", "Has an argument that is mirrored in a header.", route)
        .define_tool(
            with_rich_schema(),
            |_: Cx, contact: Object| async move { Ok(json!(contact).to_string()) },
        )
}

async fn fail(_: Cx, _: NoArguments) -> Outcome {
    Err(HandlerError::msg("This tool intentionally returns an error for testing"))
}

async fn log(cx: Cx, _: NoArguments) -> Outcome {
    for text in ["Tool execution started", "Tool processing data", "Tool execution completed"] {
        cx.state().log(&cx, LogMessage::new(LogLevel::Info, json!(text))).await;
        sleep(PAUSE).await;
    }
    Ok("Logged three messages.".into())
}

async fn report(cx: Cx, _: NoArguments) -> Outcome {
    for done in [0.0, 50.0, 100.0] {
        cx.progress(Progress::new(done).total(100.0)).await;
        sleep(PAUSE).await;
    }
    Ok("Done.".into())
}

async fn change_tools(cx: Cx, _: NoArguments) -> Outcome {
    if !cx.state().remove_tool("passing") {
        let tool = Tool::new("passing", schema_for::<NoArguments>()).description("Comes and goes.");
        cx.state().add_tool(tool, |_: Context, _: NoArguments| async { Ok("Here.") })?;
    }
    Ok("The tools have changed.".into())
}

async fn change_prompts(cx: Cx, _: NoArguments) -> Outcome {
    if !cx.state().remove_prompt("passing") {
        let prompt = Prompt::new("passing").description("Comes and goes.");
        cx.state().add_prompt(prompt, |_: Context, _: NoArguments| async { Ok("Here.") });
    }
    Ok("The prompts have changed.".into())
}

async fn route(_: Cx, Routed { region }: Routed) -> Outcome {
    Ok(format!("Routed to {region}"))
}

/// The suite checks that none of these keywords is lost.
fn with_rich_schema() -> Tool {
    let text = json!({"type": "string"});
    let schema = json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "type": "object",
        "$defs": {
            "address": {"$anchor": "addressDef", "type": "object", "properties": {"street": text, "city": text}},
        },
        "properties": {
            "name": text,
            "address": {"$ref": "#/$defs/address"},
            "contactMethod": {"type": "string", "enum": ["phone", "email"]},
            "phone": text,
            "email": text,
        },
        "allOf": [{"anyOf": [{"required": ["phone"]}, {"required": ["email"]}]}],
        "if": {"properties": {"contactMethod": {"const": "phone"}}, "required": ["contactMethod"]},
        "then": {"required": ["phone"]},
        "else": {"required": ["email"]},
        "additionalProperties": false,
    });
    Tool::new("json_schema_2020_12_tool", schema).description("Tool with JSON Schema 2020-12 features")
}
