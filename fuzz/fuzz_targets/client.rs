//! Whatever a server sends, the client writes only JSON-RPC, and each of its calls ends with the connection.

#![no_main]

use mcp_typestate::caps::{Prompts, Resources, ToolsListChanged};
use mcp_typestate::protocol::{CreateMessageResult, Root};
use mcp_typestate::revision::Revision;
use mcp_typestate::transport::{Stream, pair};
use mcp_typestate::{Client, Error, Policy};
use mcp_typestate_fuzz::{Choices, answers_last, low_limits, run};
use serde_json::json;
use tokio::io::{AsyncBufReadExt, BufReader};

const METHODS: &str = "ping roots/list sampling/createMessage elicitation/create notifications/cancelled \
    notifications/progress notifications/message notifications/tools/list_changed \
    notifications/resources/updated notifications/subscriptions/acknowledged notifications/tasks/status";

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| run(async {
    let (mut choices, (ours, theirs)) = (Choices::new(bytes), pair());
    let revision = choices.revision();
    tokio::join!(use_server(revision, theirs), play_server(revision, ours, choices));
}));

async fn use_server(revision: Revision, stream: Stream) {
    let builder = Client::builder("c", "1")
        .policy(Policy::allow_all().revision(revision))
        .limits(low_limits())
        .on_roots(|| async { Ok(vec![Root::new("file:///a")]) })
        .on_sampling(|_| async { Ok(CreateMessageResult::from_text("text", "model")) });
    let Ok(client) = builder.connect::<(ToolsListChanged, Prompts, Resources)>(stream).await else { return };
    let _drift = client.drift();
    let calls = tokio::join!(
        client.tools_call("t", ()),
        client.tools_list(),
        client.prompts_get("p", ()),
        client.resources_read("a://x"),
        client.tools_list_changed(),
    );
    for error in [calls.0.err(), calls.1.err(), calls.2.err(), calls.3.err(), calls.4.err()].iter().flatten()
    {
        assert!(!matches!(error, Error::Timeout { .. }), "{error}");
    }
    let record = client.record();
    assert_eq!(record.replay(), record.decision);
}

async fn play_server(revision: Revision, stream: Stream, mut choices: Choices<'_>) {
    let (reader, mut writer) = stream.into_parts();
    tokio::spawn(async move {
        let mut lines = BufReader::new(reader).lines();
        while let Some(line) = lines.next_line().await.unwrap() {
            answers_last(&line);
        }
    });
    // It does for the handshake and for the first list, whichever ids they have.
    let result = json!({
        "protocolVersion": revision,
        "supportedVersions": [revision],
        "capabilities": {"tools": {"listChanged": true}, "prompts": {}, "resources": {}},
        "tools": [{"name": "t"}],
    });
    let mut ids = 1..=3;
    while !choices.is_empty() {
        let message = match (ids.next(), choices.below(8)) {
            (Some(id), _) => json!({"jsonrpc": "2.0", "id": id, "result": result}),
            (_, 7) => (0..choices.below(6)).map(|_| choices.message(METHODS)).collect(),
            _ => choices.message(METHODS),
        };
        tokio::time::sleep(std::time::Duration::from_millis(1)).await;
        if choices.send(&message, &mut writer).await.is_err() {
            return;
        }
    }
}
