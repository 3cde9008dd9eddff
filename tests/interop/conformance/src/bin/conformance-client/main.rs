//! The client that `conformance client` runs, as `conformance-client URL`.
//!
//! It does the same in every scenario: it connects with the default revisions, and uses all that the
//! server turns out to offer.

mod oauth;

use std::error::Error;

use mcp_typestate::caps::{Prompts, Resources, Tools};
use mcp_typestate::protocol::{ElicitFormParams, ElicitResult, Root, RpcError, Tool};
use mcp_typestate::transport::Http;
use mcp_typestate::{Client, Policy};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::oauth::OAuth;

/// A call that the scenario asks for in its context.
#[derive(Deserialize)]
struct ToolCall {
    name: String,
    arguments: Value,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error + Send + Sync>> {
    let url = std::env::args().nth(1).ok_or("usage: conformance-client URL")?;
    let context = std::env::var("MCP_CONFORMANCE_CONTEXT").map_or(Ok(Value::Null), |json| json.parse())?;

    let client = Client::builder("conformance-client", "1.0")
        .policy(Policy::allow_all())
        .on_elicitation_form(fill_in)
        .on_roots(|| async { Ok(vec![Root::new("file:///conformance")]) })
        .connect::<()>(Http::new(&url).token_source(OAuth::new(&url, &context)?))
        .await?;

    if let Ok(client) = client.try_with::<Tools>() {
        let tools = client.tools_list().await?;
        let calls: Vec<ToolCall> = match context.get("toolCalls") {
            Some(calls) => Deserialize::deserialize(calls)?,
            None => tools.iter().map(example_call).collect::<Result<_, _>>()?,
        };
        for ToolCall { name, arguments } in calls {
            println!("{name}: {}", client.tools_call(&name, arguments).await?.text());
        }
    }
    if let Ok(client) = client.try_with::<Resources>() {
        for resource in client.resources_list().await? {
            client.resources_read(resource.uri).await?;
        }
    }
    if let Ok(client) = client.try_with::<Prompts>() {
        for prompt in client.prompts_list().await? {
            client.prompts_get(prompt.name, ()).await?;
        }
    }
    client.close().await;
    Ok(())
}

fn example_call(tool: &Tool) -> serde_json::Result<ToolCall> {
    Ok(ToolCall { name: tool.name.clone(), arguments: example(&tool.input_schema.parse()?) })
}

/// A user who leaves each field of a form at its default.
async fn fill_in(form: ElicitFormParams) -> Result<ElicitResult, RpcError> {
    Ok(ElicitResult::accept(example(&form.requested_schema.parse().map_err(RpcError::invalid_params)?)))
}

/// An object with each property's default, or else a value of its type.
fn example(schema: &Value) -> Value {
    let properties = schema["properties"].as_object().into_iter().flatten();
    let values = properties.filter_map(|(name, property)| {
        let value = property.get("default").cloned().or_else(|| match property["type"].as_str()? {
            "string" => Some(json!("example")),
            "integer" | "number" => Some(json!(2)),
            "boolean" => Some(json!(true)),
            _ => None,
        });
        Some((name.clone(), value?))
    });
    values.collect::<Map<_, _>>().into()
}
