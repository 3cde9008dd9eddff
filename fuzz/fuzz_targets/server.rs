//! Whatever a client sends, the server writes only JSON-RPC, goes on serving, and ends with its input.

#![no_main]

use mcp_typestate::Server;
use mcp_typestate::caps::{Logging, ResourcesSubscribe, Roots, ToolsListChanged};
use mcp_typestate::protocol::{Object, ResourceTemplate};
use mcp_typestate::server::{Context, NoArguments};
use mcp_typestate_fuzz::{Choices, answers_last, low_limits, run};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

const METHODS: &str = "initialize ping server/discover tools/list tools/call prompts/list prompts/get \
    resources/list resources/read resources/templates/list resources/subscribe resources/unsubscribe \
    subscriptions/listen logging/setLevel completion/complete notifications/initialized \
    notifications/cancelled notifications/progress";

fn server() -> Server {
    let ask =
        |cx: Context<Roots>, _: NoArguments| async move { Ok(cx.roots("k").or_rerun()?.len().to_string()) };
    let mut builder = Server::builder("s", "1")
        .limits(low_limits())
        .tool("t", "", ask)
        .tool("p", "", |_: Context, _: NoArguments| std::future::pending::<Result<(), _>>())
        .prompt("p", "", |_: Context, _: Object| async { Ok("text") })
        .resource_template(ResourceTemplate::new("a://{x}{?y}", "a"), |_: Context, _: Object| async {
            Ok("text")
        });
    builder.handle::<(Logging, ResourcesSubscribe, ToolsListChanged)>();
    builder.build().unwrap()
}

thread_local!(static SERVER: Server = server());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| run(session(Choices::new(bytes))));

async fn session(mut choices: Choices<'_>) {
    let (reader, mut writer) = SERVER.with(Server::in_memory).into_parts();
    let (revision, capabilities) = (choices.revision(), json!({"roots": {}}));
    let reading = tokio::spawn(async move {
        let (mut lines, mut is_answered) = (BufReader::new(reader).lines(), false);
        while let Some(line) = lines.next_line().await.unwrap() {
            is_answered |= answers_last(&line);
        }
        is_answered
    });
    if revision.has_handshake() {
        let params = json!({"protocolVersion": revision, "capabilities": capabilities});
        choices
            .send(&json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params}), &mut writer)
            .await
            .unwrap();
    }
    while !choices.is_empty() {
        let mut message = match choices.below(8) {
            7 => (0..choices.below(6)).map(|_| choices.message(METHODS)).collect(),
            _ => choices.message(METHODS),
        };
        if let Some(Value::Object(params)) = message.get_mut("params").filter(|_| !revision.has_handshake()) {
            params.entry("_meta").or_insert(json!({
                "io.modelcontextprotocol/protocolVersion": revision,
                "io.modelcontextprotocol/clientCapabilities": capabilities,
            }));
        }
        choices.send(&message, &mut writer).await.unwrap();
    }
    writer.write_all(br#"{"jsonrpc":"2.0","id":"last","method":"ping"}"#).await.unwrap();
    drop(writer);
    assert!(reading.await.unwrap(), "the last request was not answered");
}
