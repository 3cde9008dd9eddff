//! The record: complete, free of secrets, and replayable.

use std::fmt::Debug;
use std::sync::{Arc, Mutex};

use mcp_typestate::Policy;
use mcp_typestate::caps::{Prompts, Resources, Tools};
use mcp_typestate::negotiation::Record;
use serde_json::{Value, json};
use tracing::field::Field;
use tracing::span::{Attributes, Id};
use tracing::{Event, Metadata, Subscriber};

use crate::support::{Fake, Raw, client, error, tool, with};

/// Keeps the records that go out through `tracing`.
#[derive(Clone, Default)]
struct Records(Arc<Mutex<Vec<Value>>>);

impl Subscriber for Records {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target() == "mcp_typestate::record"
    }

    fn event(&self, event: &Event<'_>) {
        event.record(&mut |field: &Field, value: &dyn Debug| {
            if field.name() == "record" {
                self.0.lock().unwrap().push(serde_json::from_str(&format!("{value:?}")).unwrap());
            }
        });
    }

    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &tracing::span::Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

#[tokio::test(start_paused = true)]
async fn each_negotiation_yields_one_record_without_secrets_that_replays() {
    let records = Records::default();
    // With a second subscriber alive, `tracing` caches no verdict from a thread that has none.
    let _other = tracing::Dispatch::new(Records::default());
    let _guard = tracing::subscriber::set_default(records.clone());
    let fake = Fake::handshake(
        json!({"tools": {}, "logging": null, "experimental": {"auth": {"key": "hunter2"}}, "novel": {}}),
    );
    fake.tools([tool("read"), tool("wipe")]);
    let builder = with(Policy::allow_tools(["read"]));
    builder.clone().connect::<Tools>(fake.start()).await.unwrap();
    builder.clone().connect::<Prompts>(fake.start()).await.unwrap_err();
    fake.on("initialize", |request| {
        [b"token=hunter2\n".to_vec(), error(request, -32603, json!("hunter2"))].concat()
    });
    builder.connect::<Tools>(fake.start()).await.unwrap_err();

    let records = records.0.lock().unwrap().clone();
    let [accepted, refused, failed] = &records[..] else { panic!("{records:?}") };
    assert_eq!((&accepted["recordVersion"], &accepted["revision"]), (&json!(1), &json!("2025-11-25")));
    assert_eq!(accepted["client"]["revisions"].as_array().unwrap().len(), 5);
    assert_eq!(accepted["effective"], json!(["experimental", "experimental.auth", "tools"]));
    assert_eq!(
        (&accepted["excluded"][0]["name"], &accepted["excluded"][0]["reason"]),
        (&json!("novel"), &json!("not_in_revision"))
    );
    assert_eq!(
        accepted["tools"],
        json!({"allowed": ["read"], "withheld": [{"kind": "tool", "name": "wipe", "reason": "not_allowed", "new": true}]})
    );
    // The SHA-256 of {"inputSchema":{"type":"object"},"name":"read"}.
    assert_eq!(
        accepted["listed"]["tools"]["read"],
        "sha256:b4b4ad9a6dde874d84f42985e5f5f7dd0017700d907a519f8af4253567f5dcc2"
    );
    assert_eq!(refused["missing"][0]["name"], "prompts");
    assert_eq!(failed["failure"], "the server answered with error -32603");
    for json in &records {
        assert!(!json.to_string().contains("hunter2"), "{json}");
        let record: Record = serde_json::from_value(json.clone()).unwrap();
        assert_eq!(record.replay(), record.decision);
    }

    let mut edited = accepted.clone();
    edited["server"]["capabilities"] = json!({});
    assert!(serde_json::from_value::<Record>(edited.clone()).unwrap().replay().effective.is_empty());
    edited["recordVersion"] = json!(99);
    assert!(serde_json::from_value::<Record>(edited).unwrap_err().to_string().contains("upgrade"));
}

#[tokio::test(start_paused = true)]
async fn a_negotiation_that_is_given_up_or_unreadable_yields_one_record() {
    let records = Records::default();
    let _other = tracing::Dispatch::new(Records::default());
    let _guard = tracing::subscriber::set_default(records.clone());
    let only = || {
        let [json] = <[Value; 1]>::try_from(std::mem::take(&mut *records.0.lock().unwrap())).unwrap();
        let record: Record = serde_json::from_value(json).unwrap();
        assert_eq!(record.replay(), record.decision);
        record
    };
    let fake = Fake::handshake(json!({"tools": {}}));
    client().negotiate(fake.start()).await.unwrap().close().await;
    assert_eq!(only().warnings, ["the application gave up connecting"]);

    for (method, has_failed) in [("tools/list", false), ("initialize", true)] {
        let connecting = client().connect::<Tools>(fake.ignore(method).start());
        tokio::time::timeout(std::time::Duration::from_secs(1), connecting).await.unwrap_err();
        assert_eq!(only().failure.is_some(), has_failed);
    }

    let server = mcp_typestate::Server::builder("s", "1").build().unwrap();
    assert_eq!(Raw::to(&server).code("initialize", json!({"capabilities": {}})).await, -32602);
    assert!(only().failure.unwrap().contains("`protocolVersion`"));
}

#[tokio::test(start_paused = true)]
async fn a_malformed_item_is_not_quoted_in_the_record() {
    let fake = Fake::handshake(json!({"resources": {}}));
    let items = json!(["db://ada:hunter2@host", {"uri": "db://x", "size": "a, expected hunter2"}]);
    fake.answer("resources/list", json!({"resources": items}));
    let client = client().connect::<Resources>(fake.start()).await.unwrap();
    assert!(client.resources_list().await.unwrap().is_empty());
    let record = client.record();
    assert_eq!(record.warnings.len(), 2);
    assert!(
        record.warnings.iter().all(|warning| warning.contains("expected") && !warning.contains("hunter2"))
    );
}
