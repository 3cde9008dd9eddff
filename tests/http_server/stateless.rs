//! 2026-07-28: headers, statuses, streams and replicas.

use std::sync::mpsc;
use std::time::Duration;

use axum::http::Method;
use mcp_typestate::Server;
use mcp_typestate::revision::{V2025_11_25, V2026_07_28};
use mcp_typestate::server::{Context, NoArguments};
use serde_json::{Value, json};
use tokio::time::timeout;

use crate::fixture::Fixture;
use crate::support::{Ask, HANDSHAKE, STATELESS, Session, accept, notification, text_of, tool, watched};

fn echo() -> Ask {
    Ask::call("echo", json!({"text": "hello"}))
}

#[tokio::test]
async fn a_reply_that_comes_first_is_plain_json_and_opens_no_session() {
    let reply = echo().header("mcp-session-id", "ignored").to(&Fixture::new().service).await;
    assert_eq!((reply.status, reply.headers.get("mcp-session-id")), (200, None));
    assert_eq!(reply.text().await, "hello");
}

#[tokio::test]
async fn progress_comes_on_the_stream_of_its_request() {
    let ask = Ask::stateless("tools/call", watched(tool("count", json!({"n": 2}))));
    let reply = ask.to(&Fixture::new().service).await;
    assert_eq!(reply.headers["x-accel-buffering"], "no");
    let [first, second, last] = &reply.events().await[..] else { panic!("two reports and a reply") };
    assert_eq!([&first["params"]["progress"], &second["params"]["progress"]], [0.0, 1.0]);
    assert_eq!(text_of(last), "counted");
}

#[tokio::test]
async fn each_error_has_its_status_and_the_id_of_its_request() {
    let service = Fixture::new().service;
    let later = echo().replacing(STATELESS, "2099-01-01").header("mcp-protocol-version", "2099-01-01");
    for (ask, status, code) in [
        (later.without("mcp-method"), 400, -32022),
        (echo().replacing("protocolVersion", "other"), 400, -32602),
        (echo().replacing("clientCapabilities", "other"), 400, -32602),
        (Ask::call("interview", json!({"n": 1})).replacing("elicitation", "roots"), 400, -32021),
        (Ask::stateless("no/such", json!({})), 404, -32601),
        (Ask::stateless("prompts/list", json!({})), 404, -32601),
        (Ask::stateless("ping", json!({})), 404, -32601),
        (Ask::stateless("initialize", json!({})), 404, -32601),
        (Ask::call("no-such-tool", json!({})), 200, -32602),
        (Ask::call("panic", json!({})), 200, -32603),
        (Ask::call("misroute", json!({"weight": 1})), 500, -32603),
    ] {
        let (sent, reply) = (ask.0.body().clone(), ask.to(&service).await);
        let (got, body) = (reply.status, reply.json().await);
        assert_eq!((got, &body["error"]["code"], &body["id"]), (status, &json!(code), &json!(1)), "{sent}");
    }
}

#[tokio::test]
async fn a_header_that_is_missing_or_differs_from_the_body_is_refused() {
    let service = Fixture::new().service;
    let mut twice = echo();
    twice.0.headers_mut().append("mcp-name", "route".parse().unwrap());
    let session = Session::open(&service, HANDSHAKE).await;
    for ask in [
        echo().without("mcp-protocol-version"),
        echo().header("mcp-protocol-version", HANDSHAKE),
        echo().without("mcp-method"),
        echo().header("mcp-method", "Tools/Call"),
        echo().header("mcp-method", "=?base64?dG9vbHMvY2FsbA==?="),
        echo().without("mcp-name"),
        echo().header("mcp-name", "route"),
        echo().header("mcp-name", "=?base64?ZWNobw?="),
        twice,
        Ask::call("größe", json!({"n": 1})),
        Ask::stateless("resources/read", json!({"uri": "a://b"})).header("mcp-name", "a://c"),
        // A session is no way around the checks.
        echo().header("mcp-session-id", &session.0).header("mcp-protocol-version", HANDSHAKE),
        echo().header("mcp-session-id", &session.0).without("mcp-protocol-version"),
    ] {
        let headers = ask.0.headers().clone();
        assert_eq!(ask.to(&service).await.error().await, (400, -32020), "{headers:?}");
    }
    let wrapped = Ask::call("größe", json!({"n": 1})).header("mcp-name", "=?base64?Z3LDtsOfZQ==?=");
    assert_eq!(wrapped.to(&service).await.text().await, "x");
}

#[tokio::test]
async fn marked_arguments_must_be_mirrored() {
    let service = Fixture::new().service;
    for (arguments, header, status) in [
        (json!({"region": "eu"}), Some(("mcp-param-region", "eu")), 200),
        (json!({"region": " é"}), Some(("mcp-param-region", "=?base64?IMOp?=")), 200),
        (json!({"region": null}), None, 200),
        (json!({}), Some(("mcp-param-unknown", "x")), 200),
        (json!({"shard": 42}), Some(("mcp-param-shard", "42.0")), 200),
        (json!({"place": {"zone": "a"}}), Some(("mcp-param-zone", "a")), 200),
        (json!({"place": {"zone": "a"}}), None, 400),
        (json!({"place": ["a"]}), None, 400),
        (json!({"region": "eu"}), None, 400),
        (json!({"region": "eu"}), Some(("mcp-param-region", "EU")), 400),
        (json!({"region": "42"}), Some(("mcp-param-region", "42.0")), 400),
        (json!({}), Some(("mcp-param-region", "eu")), 400),
        (json!({"shard": 42}), Some(("mcp-param-shard", "43")), 400),
        (json!({"shard": 1_u64 << 53}), Some(("mcp-param-shard", "9007199254740993")), 400),
    ] {
        let ask = Ask::call("route", arguments.clone());
        let ask = header.iter().fold(ask, |ask, (name, value)| ask.header(name, value));
        assert_eq!(ask.to(&service).await.status, status, "{arguments} with {header:?}");
    }
}

#[tokio::test]
async fn a_notification_is_accepted_unless_its_header_is_untrue() {
    let service = Fixture::new().service;
    let ask = Ask::post(notification("notifications/x", json!({}))).header("mcp-protocol-version", STATELESS);
    let mut reply = ask.clone().to(&service).await;
    assert_eq!((reply.status, reply.chunk().await), (202, None));
    assert_eq!(ask.header("mcp-method", "notifications/y").to(&service).await.status, 400);
}

#[tokio::test(start_paused = true)]
async fn a_disconnect_cancels_before_the_response_and_during_it() {
    let fixture = Fixture::new();
    let sleep = tool("sleep", json!({"n": 5}));
    let silent = Ask::stateless("tools/call", sleep.clone()).to(&fixture.service);
    assert!(timeout(Duration::from_secs(1), silent).await.is_err());
    fixture.counts.ended.notified().await;
    drop(Ask::stateless("tools/call", watched(sleep)).to(&fixture.service).await);
    fixture.counts.ended.notified().await;
    assert_eq!(fixture.done(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_slow_reply_is_kept_alive_with_comments() {
    let mut reply = Ask::call("sleep", json!({"n": 40})).to(&Fixture::new().service).await;
    assert_eq!([reply.chunk().await.unwrap(), reply.chunk().await.unwrap()], [":\n\n"; 2]);
    assert_eq!(text_of(&reply.event().await.unwrap()), "slept");
    assert_eq!(reply.event().await, None);
}

#[tokio::test]
async fn a_subscription_is_the_stream_of_its_request() {
    let fixture = Fixture::new();
    let filter = json!({"notifications": {"resourcesListChanged": true}});
    let mut stream = Ask::stateless("subscriptions/listen", filter).to(&fixture.service).await;
    assert_eq!(stream.event().await.unwrap()["method"], "notifications/subscriptions/acknowledged");
    fixture.handle.resources_list_changed();
    assert_eq!(stream.event().await.unwrap()["method"], "notifications/resources/list_changed");
}

#[tokio::test]
async fn the_rounds_of_one_request_can_alternate_between_replicas() {
    let replicas = [Fixture::new(), Fixture::new()];
    let mut params = tool("interview", json!({"n": 3}));
    for (round, word) in ["one", "two", "three"].into_iter().enumerate() {
        let reply = Ask::stateless("tools/call", params.clone()).to(&replicas[round % 2].service).await;
        let (result, key) = (reply.json().await["result"].take(), format!("q{round}"));
        assert_eq!(result["inputRequests"].as_object().unwrap().keys().collect::<Vec<_>>(), [&key]);
        params["requestState"] = result["requestState"].clone();
        params["inputResponses"] = json!({key: accept(word)});
    }
    assert_eq!(
        Ask::stateless("tools/call", params).to(&replicas[1].service).await.text().await,
        "one two three"
    );
    assert_eq!(replicas.map(|replica| replica.done()), [1, 0], "the effect is not repeated");
}

#[tokio::test]
async fn each_request_is_judged_by_its_own_capabilities() {
    let service = Fixture::new().service;
    let able = Ask::call("interview", json!({"n": 0}));
    // More kinds of client than are remembered.
    for kind in 0..300 {
        let unable = able.clone().replacing("elicitation", &format!("x{}", kind % 280));
        assert_eq!(unable.to(&service).await.status, 400);
        assert_eq!(able.clone().to(&service).await.status, 200);
    }
}

#[tokio::test]
async fn requests_that_say_the_same_of_their_client_share_one_record() {
    let (sender, contexts) = mpsc::channel();
    let keep = move |cx: Context, _: NoArguments| std::future::ready(Ok(_ = sender.send(cx)));
    let service = Server::builder("s", "1").tool("keep", "", keep).build().unwrap().http();
    for capability in ["roots", "sampling", "roots"] {
        Ask::call("keep", json!({})).replacing("elicitation", capability).to(&service).await;
    }
    let [first, other, again] = &contexts.try_iter().collect::<Vec<_>>()[..] else { panic!("three calls") };
    assert!(std::ptr::eq(first.record(), again.record()) && !std::ptr::eq(first.record(), other.record()));
}

#[tokio::test]
async fn a_server_of_one_era_refuses_the_other_so_that_a_client_can_tell() {
    let modern = Server::builder("s", "1").revision::<V2026_07_28>().build().unwrap().http();
    let reply = Ask::initialize(HANDSHAKE).to(&modern).await;
    assert_eq!((reply.status, reply.headers.get("mcp-session-id")), (400, None));
    assert_eq!(reply.json().await["error"]["data"]["supported"], json!([STATELESS]));
    for method in [Method::GET, Method::DELETE, Method::PUT] {
        let reply = Ask::post(Value::Null).method(method).header("mcp-session-id", "x").to(&modern).await;
        assert_eq!((reply.status, reply.headers["allow"].to_str().unwrap()), (405, "POST"));
    }

    let legacy = Server::builder("s", "1").revision::<V2025_11_25>().build().unwrap().http();
    assert_eq!(Ask::stateless("server/discover", json!({})).to(&legacy).await.error().await, (400, -32600));
    Session::open(&legacy, HANDSHAKE).await;
}

#[tokio::test]
async fn initialize_cannot_pass_under_the_header_of_another_method() {
    let ask = Ask::initialize("2025-11-25").header("mcp-method", "tools/list");
    assert_eq!(ask.to(&Fixture::new().service).await.error().await, (400, -32020));
}
