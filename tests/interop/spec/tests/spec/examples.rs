//! The official examples of 2026-07-28.
//!
//! One that has a type here is read into it and written again. The library has no type for the rest,
//! so each of those is given to the running client or server, which must put it on the wire.

use std::collections::BTreeMap;
use std::time::Duration;

use mcp_typestate::caps::{
    ElicitationForm, PromptsListChanged, ResourcesListChanged, ResourcesSubscribe, ToolsListChanged,
};
use mcp_typestate::negotiation::{Advertisement, negotiate};
use mcp_typestate::protocol::*;
use mcp_typestate::revision::DefaultRevisions;
use mcp_typestate::server::{Context, NoArguments};
use mcp_typestate::transport::pair;
use mcp_typestate::{Client, Policy, Server, Side};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

use crate::tap::tap;
use crate::{read_json, spec_path};

const SUBSCRIPTION_ID: &str = "io.modelcontextprotocol/subscriptionId";

#[tokio::test(start_paused = true)]
#[ignore = "needs the specification's files in MCP_SPEC_DIR"]
async fn every_official_example_round_trips() {
    let mut count = 0;
    for folder in
        std::fs::read_dir(spec_path("2026-07-28/examples")).unwrap().map(|entry| entry.unwrap().path())
    {
        for file in std::fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path()) {
            let (kind, example) = (folder.file_name().unwrap().to_str().unwrap(), read_json(&file));
            let (mut before, mut after) = round_trip(kind, &example).await;
            as_floats(&mut before);
            as_floats(&mut after);
            assert_eq!(after, before, "{}", file.display());
            count += 1;
        }
    }
    assert_eq!(count, 129);
}

/// The part of the example that was put in, and what came out.
async fn round_trip(kind: &str, example: &Value) -> (Value, Value) {
    let body = ["params", "result", "error"].iter().find_map(|key| example.get(key)).unwrap_or(example);
    let through: fn(&Value) -> Value = match kind.trim_end_matches("Response").trim_end_matches("Params") {
        "AudioContent" | "ImageContent" | "TextContent" | "EmbeddedResource" | "ResourceLink" => {
            through::<Content>
        }
        "ToolUseContent" | "ToolResultContent" => through::<SamplingContent>,
        "BlobResourceContents" | "TextResourceContents" => through::<ResourceContents>,
        "CallToolResult" => through::<CallToolResult>,
        "CompleteResult" => through::<CompleteResult>,
        "CreateMessageRequest" => through::<CreateMessageParams>,
        "CreateMessageResult" => through::<CreateMessageResult>,
        "DiscoverResult" => through::<DiscoverResult>,
        "ElicitRequest" | "ElicitRequestForm" | "ElicitRequestURL" => through::<ElicitParams>,
        "ElicitResult" => through::<ElicitResult>,
        "GetPromptResult" => through::<GetPromptResult>,
        "InputRequests" => through::<BTreeMap<String, InputRequest>>,
        "InputRequiredResult" => through::<InputRequiredResult>,
        "InputResponses" => |answers| {
            let typed = |answer: &Value| {
                if answer.get("action").is_some() {
                    through::<ElicitResult>(answer)
                } else {
                    through::<CreateMessageResult>(answer)
                }
            };
            answers.as_object().unwrap().iter().map(|(key, answer)| (key.clone(), typed(answer))).collect()
        },
        "ListPromptsResult" => through::<ListPromptsResult>,
        "ListResourceTemplatesResult" => through::<ListResourceTemplatesResult>,
        "ListResourcesResult" => through::<ListResourcesResult>,
        "ListRootsRequest" => through::<InputRequest>,
        "ListRootsResult" => through::<ListRootsResult>,
        "ListToolsResult" => through::<ListToolsResult>,
        "LoggingMessageNotification" => through::<LogMessage>,
        "ModelPreferences" => through::<ModelPreferences>,
        "ProgressNotification" => through::<Progress>,
        "ReadResourceResult" => through::<ReadResourceResult>,
        "Resource" => through::<Resource>,
        "ResourceUpdatedNotification" => through::<ResourceUpdated>,
        "Root" => through::<Root>,
        "SamplingMessage" => through::<SamplingMessage>,
        "Tool" => through::<Tool>,
        kind if kind.ends_with("Error") => through::<RpcError>,
        "ClientCapabilities" => |capabilities| {
            let meta = json!({"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": capabilities});
            through_record(&Advertisement::from_request_meta(&meta))
        },
        "ServerCapabilities" => |capabilities| {
            through_record(&Advertisement::from_discover_result(
                &json!({"supportedVersions": ["2026-07-28"], "capabilities": capabilities}),
            ))
        },
        kind if kind.ends_with("Schema") => return (body.clone(), asked_by_server(body).await),
        "CancelledNotification" | "SubscriptionsListenResult" => return ends_a_stream(kind, body).await,
        "SubscriptionsListenRequest" => {
            return (
                body["notifications"].clone(),
                sent_by_server(body, "acknowledged").await["notifications"].take(),
            );
        }
        kind if kind.ends_with("Notification") => {
            let all =
                json!({"toolsListChanged": true, "promptsListChanged": true, "resourcesListChanged": true});
            let listen = json!({"_meta": request_meta(json!({})), "notifications": body.get("notifications").unwrap_or(&all)});
            return (body.clone(), sent_by_server(&listen, example["method"].as_str().unwrap()).await);
        }
        kind => return sent_by_client(kind, example["method"].as_str(), body.clone()).await,
    };
    (body.clone(), through(body))
}

fn through<T: Serialize + DeserializeOwned>(json: &Value) -> Value {
    serde_json::to_value(serde_json::from_str::<T>(&json.to_string()).unwrap()).unwrap()
}

fn through_record<D: Side>(advertisement: &Advertisement<D>) -> Value {
    let proof = negotiate::<(), DefaultRevisions, D>(advertisement, &Policy::allow_all()).unwrap();
    assert!(proof.record().warnings.is_empty() && proof.record().decision.excluded.is_empty());
    proof.record().peer().capabilities.clone().into()
}

/// JSON does not tell `50` from `50.0`, but `Value` does.
fn as_floats(value: &mut Value) {
    match value {
        Value::Number(number) => *value = number.as_f64().into(),
        Value::Array(items) => items.iter_mut().for_each(as_floats),
        Value::Object(fields) => fields.values_mut().for_each(as_floats),
        _ => {}
    }
}

fn request_meta(capabilities: Value) -> Value {
    json!({"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": capabilities})
}

/// The client picks its own progress tokens, so only their presence is compared.
async fn sent_by_client(kind: &str, method: Option<&str>, mut params: Value) -> (Value, Value) {
    let method = method.unwrap_or(match kind {
        "CallToolRequest" => "tools/call",
        "CompleteRequest" => "completion/complete",
        "GetPromptRequest" => "prompts/get",
        _ => "resources/list",
    });
    let mut builder = Server::builder("s", "1").completions(|_: Context, _| async { Ok(Vec::new()) });
    builder =
        builder.tool(params["name"].as_str().unwrap_or("t"), "", |_: Context, _: Object| async { Ok(()) });
    builder.handle::<(mcp_typestate::caps::Prompts, mcp_typestate::caps::Resources)>();
    let (stream, wire) = tap(&builder.build().unwrap());
    let client = Client::builder("ExampleClient", "1.0.0")
        .policy(Policy::allow_all())
        .connect::<()>(stream)
        .await
        .unwrap();
    let (call, wants_progress) =
        (client.request_raw(method, params.clone()), params["_meta"].get("progressToken").is_some());
    // The server does not have the example's prompt or resource; only the request matters here.
    let _ = if wants_progress { call.on_progress(|_| {}) } else { call }.await;
    let mut lines: Vec<Value> =
        wire.lock().unwrap().iter().map(|(_, line)| serde_json::from_str(line).unwrap()).collect();
    let sent = lines.iter_mut().rfind(|message| message["method"] == method).unwrap();
    if wants_progress {
        params["_meta"]["progressToken"] = sent["id"].clone();
    }
    (params, sent["params"].take())
}

/// Sends one request with the id `listen-1`, runs `then`, and returns all that the server sends.
async fn exchange(server: &Server, method: &str, params: &Value, then: impl FnOnce()) -> Vec<Value> {
    let (reader, mut writer) = server.in_memory().into_parts();
    writer
        .write_all(
            format!("{}\n", json!({"jsonrpc": "2.0", "id": "listen-1", "method": method, "params": params}))
                .as_bytes(),
        )
        .await
        .unwrap();
    tokio::time::sleep(Duration::from_millis(1)).await;
    then();
    drop(writer);
    let (mut lines, mut messages) = (BufReader::new(reader).lines(), Vec::new());
    while let Some(line) = lines.next_line().await.unwrap() {
        messages.push(serde_json::from_str(&line).unwrap());
    }
    messages
}

async fn sent_by_server(listen: &Value, method: &str) -> Value {
    let mut builder = Server::builder("s", "1").tool("t", "", |_: Context, _: NoArguments| async { Ok(()) });
    let handle =
        builder.handle::<(ToolsListChanged, PromptsListChanged, ResourcesListChanged, ResourcesSubscribe)>();
    let change_all = || {
        handle.remove_tool("t");
        handle.add_prompt(Prompt::new("p"), |_: Context, _: NoArguments| async { Ok("") });
        handle.resources_list_changed();
    };
    let mut messages = exchange(&builder.build().unwrap(), "subscriptions/listen", listen, change_all).await;
    messages
        .iter_mut()
        .find(|message| message["method"].as_str().is_some_and(|sent| sent.ends_with(method)))
        .unwrap()["params"]
        .take()
}

async fn asked_by_server(field: &Value) -> Value {
    let ask = |cx: Context<ElicitationForm>, schema: Object| async move {
        cx.elicit_with_schema("k", "?", schema).or_rerun().map(drop)
    };
    let form = json!({"type": "object", "properties": {"field": field}});
    let call = json!({"name": "ask", "arguments": form, "_meta": request_meta(json!({"elicitation": {}}))});
    let mut messages = exchange(
        &Server::builder("s", "1").tool("ask", "", ask).build().unwrap(),
        "tools/call",
        &call,
        || {},
    )
    .await;
    messages[0]["result"]["inputRequests"]["k"]["params"]["requestedSchema"]["properties"]["field"].take()
}

/// These messages carry nothing to the application. Given the id of a subscription, each must end it.
async fn ends_a_stream(kind: &str, body: &Value) -> (Value, Value) {
    let ((ours, theirs), is_cancellation, mut body) = (pair(), kind.starts_with("Cancelled"), body.clone());
    let (reader, mut writer) = theirs.into_parts();
    tokio::spawn(async move {
        let mut lines = BufReader::new(reader).lines();
        while let Some(line) = lines.next_line().await.unwrap() {
            let Value::Object(request) = serde_json::from_str(&line).unwrap() else { continue };
            let (id, mut messages) = (&request["id"], Vec::new());
            if request["method"] == "server/discover" {
                messages.push(json!({"id": id, "result": {"supportedVersions": ["2026-07-28"], "capabilities": {"resources": {"subscribe": true}}}}));
            } else {
                let agreed = json!({"notifications": request["params"]["notifications"], "_meta": {SUBSCRIPTION_ID: id}});
                *(if is_cancellation {
                    &mut body["requestId"]
                } else {
                    &mut body["_meta"][SUBSCRIPTION_ID]
                }) = id.clone();
                let end = if is_cancellation {
                    json!({"method": "notifications/cancelled", "params": body})
                } else {
                    json!({"id": id, "result": body})
                };
                messages.extend([
                    json!({"method": "notifications/subscriptions/acknowledged", "params": agreed}),
                    end,
                ]);
            }
            for mut message in messages {
                message["jsonrpc"] = "2.0".into();
                writer.write_all(format!("{message}\n").as_bytes()).await.unwrap();
            }
        }
    });
    let client = Client::builder("c", "1")
        .policy(Policy::allow_all())
        .connect::<ResourcesSubscribe>(ours)
        .await
        .unwrap();
    let ended =
        client.resources_subscribe("x://a").await.unwrap().next().await.is_none() && !client.is_closed();
    (true.into(), ended.into())
}
