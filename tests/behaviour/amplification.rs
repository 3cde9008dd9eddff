//! Small messages that would cost much: in memory, in output or in time.

use std::time::Duration;

use mcp_typestate::caps::{ResourcesSubscribe, Sampling, Tools};
use mcp_typestate::protocol::CreateMessageResult;
use mcp_typestate::server::{Context, NoArguments, ServerHandle};
use mcp_typestate::{Error, Limits, Lock, Policy, Server};
use serde_json::{Value, json};

use crate::support::{ERAS, Fake, Raw, at, client, hello, line, settle, stateless, tool, with};

/// serde_json parses the string under this key as a document of its own, with a fresh limit on depth.
const PRIVATE_KEY: &str = "$serde_json::private::RawValue";

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Count {
    count: u32,
}

fn limits(change: impl FnOnce(&mut Limits)) -> Limits {
    let mut limits = Limits::default();
    change(&mut limits);
    limits
}

fn server(limits: Limits) -> (Server, ServerHandle<ResourcesSubscribe>) {
    let mut builder = Server::builder("s", "1")
        .limits(limits)
        .tool("stuck", "x".repeat(1000), |_: Context, _: NoArguments| std::future::pending::<Result<(), _>>())
        .prompt("p", "", |_: Context, Count { count }| async move { Ok(count.to_string()) });
    let handle = builder.handle();
    (builder.build().unwrap(), handle)
}

fn request(id: usize, method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})
}

fn message(reply: &Value) -> &str {
    reply["error"]["message"].as_str().unwrap_or_default()
}

/// It looks one level deep. serde_json unwraps the first layer, and some of its releases all 10,000 levels.
fn smuggled_depth() -> String {
    (0..100).fold("0".to_owned(), |inner, _| {
        let text = inner.replace('\\', r"\u005c").replace('"', r"\u0022");
        format!(r#"{{"{PRIVATE_KEY}":"{}{text}{}"}}"#, "[".repeat(100), "]".repeat(100))
    })
}

#[tokio::test(start_paused = true)]
async fn a_document_inside_a_string_is_never_parsed() {
    let (server, deep) = (server(Limits::default()).0, smuggled_depth());
    for deep in [deep.clone(), deep.replacen('$', r"\u0024", 1)] {
        let mut raw = Raw::to(&server);
        let initialize = request(1, "initialize", hello("2025-11-25", json!({"x": "HERE"})));
        raw.write(format!("{initialize}\n").replace(r#""HERE""#, &deep)).await;
        assert!(message(&raw.next().await).contains("$serde_json::private"));

        let lock = r#"{"lockVersion":1,"revision":"2025-11-25","capabilities":[],"tools":{"t":{"name":"t","x":HERE}}}"#;
        let error = Lock::parse(&lock.replace("HERE", &deep)).unwrap_err();
        assert!(error.to_string().contains("$serde_json::private"), "{error}");
    }
    let mut raw = Raw::initialized(&server, "2025-11-25", json!({})).await;
    assert_eq!(raw.code("prompts/get", json!({"name": "p", "arguments": {"count": deep}})).await, -32602);
    assert_eq!(raw.call("ping", json!({"text": PRIVATE_KEY})).await["result"], json!({}));
}

#[tokio::test(start_paused = true)]
async fn a_message_or_a_list_of_too_many_values_is_refused() {
    let few = limits(|limits| limits.values = 1000);
    let mut raw = Raw::initialized(&server(few).0, "2025-11-25", json!({})).await;
    assert!(message(&raw.call("ping", json!({"x": vec![0; 1000]})).await).contains("1000 keys and values"));
    assert_eq!(raw.call("ping", json!({"x": ",".repeat(5000)})).await["result"], json!({}));

    let fake = Fake::handshake(json!({"tools": {}}));
    let client = client().limits(few).connect::<Tools>(fake.start()).await.unwrap();
    fake.on("tools/list", |request| {
        let page = json!({"tools": vec![tool("t"); 50], "nextCursor": request["id"].to_string()});
        crate::support::result(request, page)
    });
    let listed = client.tools_list().await;
    assert!(matches!(listed, Err(Error::LimitExceeded { limit: "values", .. })), "{listed:?}");
}

#[tokio::test(start_paused = true)]
async fn an_outsize_advertisement_is_refused_in_both_eras() {
    let (server, capabilities) = (server(Limits::default()).0, json!({"x": vec![json!({"": 0}); 5000]}));
    let calls = [
        ("initialize", hello("2025-11-25", capabilities.clone())),
        ("tools/list", stateless(json!({}), capabilities)),
    ];
    for (method, params) in calls {
        assert_eq!(Raw::to(&server).code(method, params).await, -32602, "{method}");
    }
}

#[tokio::test(start_paused = true)]
async fn an_error_does_not_echo_a_large_request() {
    let mut raw = Raw::initialized(&server(Limits::default()).0, "2025-11-25", json!({})).await;
    let reply = raw.call("resources/read", json!({"uri": "x".repeat(1 << 20)})).await;
    assert_eq!(reply["error"]["code"], -32002);
    assert!(reply.to_string().len() < 1000);
}

#[tokio::test(start_paused = true)]
async fn waiting_batches_share_one_allowance() {
    let server = server(limits(|limits| limits.message_bytes = 20_000)).0;
    let mut raw = Raw::initialized(&server, "2025-03-26", json!({})).await;
    for batch in 1..=10 {
        let stuck = request(batch * 100, "tools/call", json!({"name": "stuck"}));
        let lists = (1..10).map(|index| request(batch * 100 + index, "tools/list", json!({})));
        raw.write(line(lists.chain([stuck]).collect())).await;
        settle().await;
    }
    let mut lists = 0;
    for batch in 1..=10 {
        raw.send(json!({"method": "notifications/cancelled", "params": {"requestId": batch * 100}})).await;
        lists += raw.next().await.to_string().matches("inputSchema").count();
    }
    assert!((9..20).contains(&lists), "{lists} lists of 1 KB were held");
    raw.write(line(json!([request(1, "tools/list", json!({}))]))).await;
    assert!(raw.next().await[0]["result"].is_object());
}

#[tokio::test(start_paused = true)]
async fn the_resources_of_all_listeners_count_together() {
    let mut raw = Raw::to(&server(limits(|limits| limits.subscriptions = 10)).0);
    let uris: Vec<_> = (0..6).map(|index| format!("a://{index}")).collect();
    let params = stateless(json!({"notifications": {"resourceSubscriptions": uris}}), json!({}));
    raw.write([1, 2].map(|id| line(request(id, "subscriptions/listen", params.clone()))).concat()).await;
    assert_eq!(raw.next().await["method"], "notifications/subscriptions/acknowledged");
    assert!(message(&raw.next().await).contains("6 subscriptions are open"));
}

#[tokio::test(start_paused = true)]
async fn updates_under_a_subscription_that_is_not_read_become_one() {
    let (server, handle) = server(limits(|limits| limits.queued_bytes = 1000));
    let mut raw = Raw::initialized(&server, "2025-11-25", json!({})).await;
    raw.call("resources/subscribe", json!({"uri": "file:///logs/"})).await;
    (0..10_000).for_each(|index| handle.resource_updated(&format!("file:///logs/{index}")));
    let mut uris = Vec::new();
    while let Some(notice) = raw.try_next().await {
        uris.push(notice["params"]["uri"].clone());
    }
    assert!(uris.len() < 20, "{} notices", uris.len());
    assert_eq!((&uris[0], &uris[uris.len() - 1]), (&json!("file:///logs/0"), &json!("file:///logs/")));
}

#[tokio::test(start_paused = true)]
async fn two_ends_that_each_have_too_many_bytes_running_do_not_deadlock() {
    let small = limits(|limits| (limits.message_bytes, limits.queued_bytes) = (1_000_000, 10_000));
    let relay = |cx: Context<Sampling>, _: NoArguments| async move {
        Ok(cx.sample("k", 1).user("x".repeat(600_000)).ask().or_rerun()?.text())
    };
    let server = Server::builder("s", "1").limits(small).tool("t", "", relay).build().unwrap();
    let builder = at(ERAS[0]).limits(small).on_sampling(|_| async {
        tokio::time::sleep(Duration::from_millis(1)).await;
        Ok(CreateMessageResult::from_text("x".repeat(600_000), "m"))
    });
    let client = builder.connect::<Tools>(server.in_memory()).await.unwrap();
    let call = |_| tokio::spawn(client.tools_call("t", json!({"padding": "x".repeat(100_000)})));
    for call in (0..40).map(call).collect::<Vec<_>>() {
        let outcome = call.await.unwrap().map(drop);
        assert!(matches!(outcome, Ok(()) | Err(Error::Rpc(_))), "{outcome:?}");
    }
    client.tools_list().await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_deep_change_is_reported_once_and_not_at_each_leaf() {
    let version = |leaf: u8| {
        let leaves: Value = (0..100).map(|index| (index.to_string(), Value::from(leaf))).collect();
        json!({"name": "t", "inputSchema": (0..50).fold(leaves, |inner, _| json!({"k".repeat(200): inner}))})
    };
    let fake = Fake::handshake(json!({"tools": {}}));
    let client = client().connect::<Tools>(fake.tools([version(0)]).start()).await.unwrap();
    fake.tools([version(1)]);
    let drift = client.recheck().await.unwrap();
    let [difference] = drift[0].differences.as_slice() else { panic!("each leaf has a difference") };
    assert!(difference.path.len() < 1000 && difference.before != difference.after);
}

#[tokio::test(start_paused = true)]
async fn a_session_asks_for_a_bounded_number_of_approvals() {
    let fake = Fake::handshake(json!({"tools": {}}));
    fake.tools((0..10_001).map(|index| tool(&format!("t{index}"))));
    let builder = with(Policy::allow_tools(["other"])).ask_approval(|_| std::future::ready(true));
    let record = builder.connect::<Tools>(fake.start()).await.unwrap().record();
    assert_eq!((record.decision.tools.allowed.len(), record.decision.tools.withheld.len()), (10_000, 1));
    assert!(record.warnings.iter().any(|warning| warning.contains("10000 approvals")));
}
