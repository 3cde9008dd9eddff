//! The headers of 2026-07-28, which mirror parts of the body.

use mcp_typestate::Error;
use mcp_typestate::caps::{Resources, Tools};
use serde_json::{Value, json};

use crate::support::*;

fn marked(name: &str, kind: &str, header: &str) -> Value {
    let properties = json!({"where": {"type": kind, "x-mcp-header": header}, "plain": {"type": "string"}});
    json!({"name": name, "inputSchema": {"type": "object", "properties": properties}})
}

#[tokio::test]
async fn names_and_marked_arguments_are_mirrored_as_text() {
    let mock =
        Mock::start(Offer { tools: vec![marked("go", "string", "Region")], ..Offer::at(STATELESS) }).await;
    let client = client().connect::<(Tools, Resources)>(mock.http()).await.unwrap();
    for (value, sent) in [
        (json!("eu-west"), Some("eu-west")),
        (json!("a\r\nX-Injected: 1"), Some("=?base64?YQ0KWC1JbmplY3RlZDogMQ==?=")),
        (json!(null), None),
    ] {
        client.tools_call("go", json!({"where": value, "plain": "x"})).await.unwrap();
        let seen = mock.seen("tools/call").pop().unwrap();
        assert_eq!((seen.header("mcp-name"), seen.header("mcp-param-region")), (Some("go"), sent));
        assert_eq!(seen.header("mcp-param-plain"), None);
    }
    let unsendable = client.tools_call("go", json!({"where": [1]})).await;
    assert!(matches!(unsendable, Err(Error::InvalidCall(_))), "{unsendable:?}");
    assert_eq!(mock.count("tools/call"), 3);

    let _ = client.resources_read("note:é").await;
    assert_eq!(mock.seen("resources/read")[0].header("mcp-name"), Some("=?base64?bm90ZTrDqQ==?="));
}

#[tokio::test]
async fn a_tool_with_a_wrong_mark_is_dropped_where_marks_count() {
    let tools = vec![marked("bad", "number", "Ratio"), marked("good", "integer", "Count")];
    let mock = Mock::start(Offer { tools: tools.clone(), ..Offer::at(STATELESS) }).await;
    let stateless = client().connect::<Tools>(mock.http()).await.unwrap();
    let names: Vec<_> = stateless.tools_list().await.unwrap().into_iter().map(|tool| tool.name).collect();
    assert_eq!(names, ["good"]);
    assert_eq!(stateless.tools_list_page(None).await.unwrap().tools.len(), 1);
    assert!(stateless.tools_call("bad", ()).await.unwrap_err().refusal().is_some());
    assert!(stateless.record().warnings.iter().any(|warning| warning.contains("`bad` is skipped")));

    mock.restart(Offer { tools, ..Offer::at(HANDSHAKE) });
    assert_eq!(client().connect::<Tools>(mock.http()).await.unwrap().tools_list().await.unwrap().len(), 2);
}

#[tokio::test]
async fn a_mismatch_has_the_tool_listed_again_and_is_retried_within_a_bound() {
    let mock = Mock::start(Offer { tools: vec![tool("go")], ..Offer::at(STATELESS) }).await;
    let client = client().connect::<Tools>(mock.http()).await.unwrap();
    mock.restart(Offer { tools: vec![marked("go", "string", "Region")], ..Offer::at(STATELESS) });
    mock.script(|seen| {
        (seen.what == "tools/call" && seen.header("mcp-param-region").is_none())
            .then(|| answer(400, seen.error(-32020)))
    });
    client.tools_call("go", json!({"where": "eu"})).await.unwrap();
    assert_eq!(mock.count("tools/call"), 2);

    assert!(matches!(client.tools_call("go", ()).await, Err(Error::Rpc(error)) if error.code == -32020));
    assert_eq!(mock.count("tools/call"), 5);
}
