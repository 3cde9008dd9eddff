//! The official TypeScript SDK reads our schemas, and negotiates MCP Apps in a handshake.

use std::net::IpAddr;

use mcp_typestate::caps::Tools;
use mcp_typestate::protocol::Object;
use mcp_typestate::revision::Revision;
use mcp_typestate::server::{Context, HandlerError, NoArguments, ServerBuilder, Structured};
use mcp_typestate::{Capability, Policy, Server};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::support::{Outcome, client};

const APP: &str = "text/html;profile=mcp-app";

#[derive(Capability)]
#[capability(extension = "io.modelcontextprotocol/ui", side = client, settings = Views, since = V2024_11_05)]
struct ShowsApps;

#[derive(Capability)]
#[capability(extension = "io.modelcontextprotocol/ui", since = V2024_11_05)]
struct HasApps;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Views {
    mime_types: Vec<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(tag = "action", rename_all = "lowercase")]
enum Command {
    Listen { address: IpAddr, port: u16 },
    Route { id: u64, weight: f32, tree: Tree },
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Tree {
    size: usize,
    children: Vec<Tree>,
}

fn router() -> ServerBuilder {
    let echo = |_: Context, command: Command| async { Ok(Structured(command)) };
    Server::builder("router", "1.0").tool("run", "Returns its arguments.", echo)
}

fn commands() -> Value {
    let tree = json!({"size": 2, "children": [{"size": 1, "children": []}]});
    json!([
        {"name": "run", "arguments": {"action": "listen", "address": "127.0.0.1", "port": 80}},
        {"name": "run", "arguments": {"action": "route", "id": 1, "weight": 0.5, "tree": tree}},
    ])
}

/// What `host.js` saw, and what it wrote to standard error.
fn host(target: &str, calls: &Value) -> (Value, String) {
    let output = peers::node_script("host.js").args([target, &calls.to_string()]).output().unwrap();
    let warnings = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{warnings}");
    (serde_json::from_slice(&output.stdout).unwrap(), warnings)
}

fn host_over_http(builder: ServerBuilder, calls: &Value) -> (Value, String) {
    let (server, runtime) = (builder.build().unwrap(), tokio::runtime::Runtime::new().unwrap());
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let url = format!("http://{}/mcp", listener.local_addr().unwrap());
    runtime.spawn(async move { server.http().serve(listener).await });
    host(&url, calls)
}

#[test]
fn the_typescript_client_prints_no_warning_for_the_notes_server() {
    let calls = json!([
        {"name": "add_note", "arguments": {"text": "Buy oat milk."}},
        {"name": "delete_note", "arguments": {"id": "2"}},
    ]);
    let (seen, warnings) = host(env!("CARGO_BIN_EXE_notes-server"), &calls);
    assert_eq!(warnings, "");
    assert_eq!(seen["results"][0]["structuredContent"], json!({"id": 2}));
    assert_eq!(seen["results"][1]["content"][0]["text"], "Deleted.");
}

#[test]
fn the_typescript_client_warns_of_our_schemas_only_without_portable() {
    let (_, warnings) = host_over_http(router(), &commands());
    for format in ["uint16", "uint64", "uint", "ip"] {
        assert!(warnings.contains(&format!("unknown format \"{format}\"")), "{warnings}");
    }

    let (seen, warnings) = host_over_http(router().portable(), &commands());
    assert_eq!(warnings, "");
    for call in 0..2 {
        assert_eq!(seen["results"][call]["valid"], true);
        assert_eq!(seen["results"][call]["structuredContent"], commands()[call]["arguments"]);
    }
}

#[test]
fn the_typescript_client_negotiates_mcp_apps_in_a_handshake() {
    async fn chart(cx: Context<ShowsApps>, _: NoArguments) -> Result<String, HandlerError> {
        Ok(cx.settings::<ShowsApps>()?.mime_types.concat())
    }
    let builder = Server::builder("charts", "1.0").extension::<HasApps>(&Object::new());
    let calls = json!([{"name": "chart", "arguments": {}}]);
    let (seen, _) = host_over_http(builder.tool("chart", "Draws a chart.", chart), &calls);
    assert_eq!(seen["revision"], "2025-11-25");
    assert_eq!(seen["capabilities"]["extensions"], json!({"io.modelcontextprotocol/ui": {}}));
    assert_eq!(seen["results"][0]["content"][0]["text"], APP);
}

#[tokio::test]
async fn a_typescript_server_negotiates_mcp_apps_in_each_handshake() -> Outcome {
    for revision in Revision::ALL.iter().copied().filter(|revision| revision.has_handshake()) {
        let builder =
            mcp_typestate::Client::builder("host", "1.0").policy(Policy::allow_all().revision(revision));
        let builder = builder.extension::<ShowsApps>(&Views { mime_types: vec![APP.into()] })?;
        let client = builder.connect::<(Tools, HasApps)>(peers::node_script("apps_server.js")).await?;
        let seen: Value = serde_json::from_str(&client.tools_call("extensions", ()).await?.text())?;
        assert_eq!(seen, json!({"io.modelcontextprotocol/ui": {"mimeTypes": [APP]}}));
        client.close().await;
    }
    let unpinned = client().connect::<HasApps>(peers::node_script("apps_server.js")).await?;
    assert_eq!(unpinned.revision(), Revision::V2025_11_25);
    Ok(())
}
