//! A server that passes on the items of another.

use mcp_typestate::Server;
use mcp_typestate::caps::{
    PromptsListChanged, ResourcesListChanged, ResourcesSubscribe, Sampling, Tools, ToolsListChanged,
};
use mcp_typestate::protocol::{
    CallToolResult, Content, CreateMessageParams, CreateMessageResult, GetPromptResult, Prompt,
    ResourceTemplate, Tool,
};
use mcp_typestate::server::{Context, NoArguments};
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

use crate::support::{ERAS, Raw, at, settle, stateless};

async fn result(server: &Server, method: &str, params: Value) -> Value {
    Raw::to(server).call(method, stateless(params, json!({}))).await["result"].take()
}

#[tokio::test]
async fn a_tool_and_a_prompt_are_listed_and_called_unchanged() {
    let mut builder = Server::builder("proxy", "1").portable();
    let handle = builder.handle::<(ToolsListChanged, PromptsListChanged)>();
    let server = builder.build().unwrap();
    // Our own tools must have `"type": "object"`, and `portable` would remove the format.
    let tool = json!({
        "name": "t",
        "inputSchema": {"properties": {"n": {"type": "integer", "format": "uint8"}}},
        "outputSchema": {"type": "object"},
        "vendor": 1,
    });
    handle.relay_tool(serde_json::from_value(tool.clone()).unwrap(), |_: Context, arguments| async move {
        Ok(CallToolResult::new([Content::text(arguments.as_str())]))
    });
    handle.relay_prompt(Prompt::new("p"), |_: Context, arguments| async move {
        Ok(GetPromptResult::new([]).description(arguments.as_str()))
    });

    assert_eq!(result(&server, "tools/list", json!({})).await["tools"], json!([tool]));
    assert_eq!(result(&server, "prompts/list", json!({})).await["prompts"], json!([{"name": "p"}]));
    let called = result(&server, "tools/call", json!({"name": "t", "arguments": {"n": "1"}})).await;
    assert_eq!((&called["content"][0]["text"], &called["isError"]), (&json!(r#"{"n":"1"}"#), &Value::Null));
    let got = result(&server, "prompts/get", json!({"name": "p", "arguments": {"n": "1"}})).await;
    assert_eq!(got["description"], r#"{"n":"1"}"#);
}

#[tokio::test]
async fn templates_are_replaced_and_their_uris_reach_the_fallback() {
    let mut builder = Server::builder("proxy", "1")
        .resource_template(ResourceTemplate::new("own://{x}", "own"), |_: Context, _: NoArguments| async {
            Ok("own")
        })
        .read_resources(|_: Context, uri| async move { Ok(uri.starts_with("far:").then_some(uri)) });
    let handle = builder.handle::<ResourcesListChanged>();
    let server = builder.build().unwrap();
    handle.relay_resource_templates([ResourceTemplate::new("old://{x}", "old")]);
    handle.relay_resource_templates([ResourceTemplate::new("far:{/path*}", "far")]);

    assert_eq!(
        result(&server, "resources/templates/list", json!({})).await["resourceTemplates"],
        json!([{"uriTemplate": "own://{x}", "name": "own"}, {"uriTemplate": "far:{/path*}", "name": "far"}])
    );
    for (uri, text) in
        [("own://1", json!("own")), ("far:/a%20/b", json!("far:/a%20/b")), ("old://1", json!(null))]
    {
        assert_eq!(result(&server, "resources/read", json!({"uri": uri})).await["contents"][0]["text"], text);
    }
}

#[tokio::test]
async fn a_uri_is_watched_once_while_any_client_subscribes() {
    let mut builder = Server::builder("proxy", "1");
    let handle = builder.handle::<ResourcesSubscribe>();
    let (server, (sender, mut watches)) = (builder.build().unwrap(), mpsc::unbounded_channel());
    handle.while_subscribed(move |uri| {
        let (is_running, running) = oneshot::channel::<()>();
        sender.send((uri, running)).unwrap();
        async move {
            let _held = is_running;
            std::future::pending().await
        }
    });
    let mut subscriptions = Vec::new();
    for revision in ERAS {
        let client = at(revision).connect::<ResourcesSubscribe>(server.in_memory()).await.unwrap();
        subscriptions.push(client.resources_subscribe("far://a").await.unwrap());
    }
    let (uri, mut running) = watches.recv().await.unwrap();
    assert_eq!(uri, "far://a");
    subscriptions.pop();
    settle().await;
    assert!(watches.is_empty() && running.try_recv() == Err(oneshot::error::TryRecvError::Empty));
    subscriptions.pop();
    running.await.unwrap_err();
}

#[tokio::test]
async fn whole_sampling_parameters_are_sent_only_if_the_client_has_their_sub_flags() {
    let relay = |cx: Context<Sampling>, params: CreateMessageParams| async move {
        Ok(cx.sample_raw("relayed", params).or_rerun()?.text())
    };
    let server = Server::builder("proxy", "1").define_tool(Tool::new("t", json!({"type": "object"})), relay);
    let server = server.build().unwrap();
    for revision in ERAS {
        let builder = at(revision).on_sampling(|params| async move {
            Ok(CreateMessageResult::from_text(params.extra["vendor"].to_string(), "model"))
        });
        let client = builder.connect::<Tools>(server.in_memory()).await.unwrap();
        let mut params = json!({"messages": [], "maxTokens": 5, "vendor": 7});
        assert_eq!(client.tools_call("t", &params).await.unwrap().text(), "7");
        params["toolChoice"] = json!({"mode": "none"});
        let refused = client.tools_call("t", &params).await.unwrap();
        assert!(refused.failed() && refused.text().contains("sampling.tools"), "{refused:?}");
    }
}

#[test]
fn there_is_one_fallback() {
    let read = |_: Context, uri: String| async { Ok(uri) };
    let error = Server::builder("s", "1").read_resources(read).read_resources(read).build().unwrap_err();
    assert!(error.to_string().contains("`read_resources` is given twice"), "{error}");
}
