//! What a server makes of its handlers.

use mcp_typestate::caps::{Logging, Sampling, Tools, ToolsListChanged};
use mcp_typestate::protocol::{
    Object, ReadResourceResult, Resource, ResourceContents, ResourceTemplate, RpcError, Tool, ToolAnnotations,
};
use mcp_typestate::revision::Revision;
use mcp_typestate::server::{Context, HandlerError, NoArguments, Structured};
use mcp_typestate::{Error, Server};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::support::{Raw, at, client, hello, stateless};

#[derive(Serialize, Deserialize, JsonSchema)]
struct Point {
    x: u8,
    any: Value,
}

async fn nothing(_: Context, _: NoArguments) -> Result<(), HandlerError> {
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn the_advertisement_is_what_was_installed_in_the_agreed_revision() {
    let advertised = async |server: &Server, revision| {
        Raw::to(server).call("initialize", hello(revision, json!({}))).await["result"]["capabilities"].take()
    };
    assert_eq!(advertised(&Server::builder("s", "1").build().unwrap(), "2025-11-25").await, json!({}));

    let mut builder = Server::builder("s", "1").completions(|_: Context, _| async { Ok(Vec::new()) });
    builder.handle::<(Logging, ToolsListChanged)>();
    let server = builder.build().unwrap();
    assert_eq!(
        advertised(&server, "2024-11-05").await,
        json!({"logging": {}, "tools": {"listChanged": true}})
    );
    assert_eq!(advertised(&server, "2025-03-26").await["completions"], json!({}));
}

#[test]
fn every_fault_of_a_server_is_reported_at_once() {
    let error = Server::builder("s", "1")
        .tool("a", "", nothing)
        .tool("a", "", nothing)
        .tool("b", "", |_: Context, _: String| async { Ok(()) })
        .resource_template(ResourceTemplate::new("x://{a", "x"), |_: Context, _: NoArguments| async {
            Ok("")
        })
        .build()
        .unwrap_err()
        .to_string();
    assert!(
        ["`a` is added twice", "`b` are not an object", "`x://{a` has a `{`"]
            .iter()
            .all(|fault| error.contains(fault)),
        "{error}"
    );
}

#[tokio::test(start_paused = true)]
async fn a_tool_is_listed_and_fails_as_its_revision_wants() {
    let server = Server::builder("s", "1")
        .tool("echo", "", |_: Context, point: Point| async { Ok(Structured(point)) })
        .build()
        .unwrap();
    for &revision in Revision::ALL {
        let client = at(revision).connect::<Tools>(server.in_memory()).await.unwrap();
        let tool = client.tools_list().await.unwrap().remove(0);
        let any = tool.input_schema.parse::<Value>().unwrap()["properties"]["any"].take();
        assert_eq!(any, if revision.has_handshake() { json!({}) } else { json!(true) });
        let result = client.tools_call("echo", json!({"x": 1, "any": null})).await.unwrap();
        assert_eq!(result.text(), r#"{"x":1,"any":null}"#);
        assert_eq!(
            [tool.output_schema.is_some(), result.structured_content.is_some()],
            [revision >= Revision::V2025_06_18; 2]
        );

        let message = match client.tools_call("echo", json!({"x": 300})).await {
            Ok(result) if revision >= Revision::V2025_11_25 && result.failed() => result.text(),
            Err(Error::Rpc(error))
                if revision < Revision::V2025_11_25 && error.code == RpcError::INVALID_PARAMS =>
            {
                error.message
            }
            other => panic!("{other:?} at {revision}"),
        };
        assert_eq!(message, "invalid arguments at `x`: invalid value: integer `300`, expected u8");
    }
}

#[tokio::test(start_paused = true)]
async fn a_runtime_schema_is_served_on_one_line_and_errors_keep_their_kind() {
    let schema: mcp_typestate::protocol::RawJson =
        serde_json::from_str("{\r\n  \"type\": \"object\"\n}").unwrap();
    let tool = Tool::new("t", schema).annotations(ToolAnnotations::new().read_only_hint(true));
    let handler = |_: Context, arguments: Object| async move {
        match arguments["code"].as_str() {
            Some(text) => Ok(text.parse::<u8>()?.to_string()),
            None => Err(RpcError::new(arguments["code"].as_i64().unwrap(), "custom").into()),
        }
    };
    let server = Server::builder("s", "1").define_tool(tool.clone(), handler).build().unwrap();
    let client = client().connect::<Tools>(server.in_memory()).await.unwrap();
    assert_eq!(client.tools_list().await.unwrap(), [tool]);
    let failed = client.tools_call("t", json!({"code": "x"})).await.unwrap();
    assert!(failed.failed() && failed.text() == "invalid digit found in string");
    assert!(
        matches!(client.tools_call("t", json!({"code": 7})).await, Err(Error::Rpc(error)) if error.code == 7)
    );
    // This client cannot open a URL, so it must not be told to.
    assert!(
        matches!(client.tools_call("t", json!({"code": -32042})).await, Err(Error::Rpc(error)) if error.code == RpcError::INTERNAL_ERROR)
    );
}

#[tokio::test(start_paused = true)]
async fn a_handlers_own_meta_and_cache_hints_are_kept() {
    let read = |_: Context| async {
        Ok(ReadResourceResult::new([ResourceContents::new("x://a").text("a")])
            .ttl_ms(5000)
            .meta(json!({"mine": 1})))
    };
    let server = Server::builder("s", "1").resource(Resource::new("x://a", "a"), read).build().unwrap();
    let result = Raw::to(&server).call("resources/read", stateless(json!({"uri": "x://a"}), json!({}))).await
        ["result"]
        .take();
    let meta = json!({"mine": 1, "io.modelcontextprotocol/serverInfo": {"name": "s", "version": "1"}});
    let contents = json!([{"uri": "x://a", "text": "a"}]);
    assert_eq!(
        result,
        json!({"resultType": "complete", "ttlMs": 5000, "cacheScope": "private", "_meta": meta, "contents": contents})
    );
}

#[tokio::test(start_paused = true)]
async fn a_handler_never_runs_for_a_client_that_lacks_its_needs() {
    let needy = |_: Context<Sampling>, _: NoArguments| async { Ok("ran") };
    let server =
        Server::builder("s", "1").tool("needy", "", needy).tool("plain", "", nothing).build().unwrap();
    let names = |reply: Value| {
        reply["result"]["tools"]
            .as_array()
            .unwrap()
            .iter()
            .map(|tool| tool["name"].clone())
            .collect::<Vec<_>>()
    };

    let mut old = Raw::initialized(&server, "2025-11-25", json!({})).await;
    assert_eq!(names(old.call("tools/list", json!({})).await), ["plain"]);
    assert_eq!(old.code("tools/call", json!({"name": "needy"})).await, -32602);

    let mut new = Raw::to(&server);
    assert_eq!(names(new.call("tools/list", stateless(json!({}), json!({}))).await), ["needy", "plain"]);
    let call = |capabilities| stateless(json!({"name": "needy"}), capabilities);
    assert_eq!(
        new.call("tools/call", call(json!({"sampling": {}}))).await["result"]["content"][0]["text"],
        "ran"
    );
    let error = new.call("tools/call", call(json!({}))).await["error"].take();
    assert_eq!(
        (&error["code"], &error["data"]),
        (&json!(-32021), &json!({"requiredCapabilities": {"sampling": {}}}))
    );
}

#[tokio::test(start_paused = true)]
async fn a_server_can_require_capabilities_of_every_client() {
    let server = Server::builder("s", "1").require::<Sampling>().tool("t", "", nothing).build().unwrap();
    let mut raw = Raw::to(&server);
    assert!(
        raw.call("initialize", hello("2025-11-25", json!({}))).await["error"]["message"]
            .as_str()
            .unwrap()
            .contains("`sampling`")
    );
    assert_eq!(raw.code("tools/list", stateless(json!({}), json!({}))).await, -32021);
    assert_eq!(raw.code("tools/list", stateless(json!({}), json!({"sampling": {}}))).await, Value::Null);
    for revision in crate::support::ERAS {
        let refusal = at(revision).connect::<Tools>(server.in_memory()).await.unwrap_err().to_string();
        assert!(refusal.contains("`sampling`"), "{refusal}");
    }
}

#[test]
fn a_handler_fails_with_a_text_or_a_boxed_error() {
    let boxed = |error: Box<dyn std::error::Error + Send + Sync>| HandlerError::from(error).to_string();
    assert_eq!(HandlerError::from("no such item").to_string(), "no such item");
    assert_eq!(HandlerError::from(String::from("gone")).to_string(), "gone");
    let unread = mcp_typestate::Lock::read("no-such.mcp.lock").unwrap_err();
    assert_eq!(unread.to_string(), boxed(unread.into()), "a source that the message has is not repeated");
}
