//! The handshake era: sessions, the `GET` stream, and batches.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::sleep;

use crate::fixture::Fixture;
use crate::support::{Ask, HANDSHAKE, Session, accept, notification, request, text_of, tool, watched};

const IDLE: Duration = Duration::from_secs(30 * 60);

#[tokio::test]
async fn each_revision_gets_a_session_of_its_own() {
    let (service, mut ids) = (Fixture::new().service, Vec::new());
    for revision in ["2024-11-05", "2025-03-26", "2025-06-18", HANDSHAKE] {
        let reply = Ask::initialize(revision).to(&service).await;
        let session = Session::of(&reply);
        assert_eq!(reply.json().await["result"]["protocolVersion"], revision);
        let echo =
            session.call(tool("echo", json!({"text": revision}))).header("mcp-protocol-version", revision);
        assert_eq!(echo.to(&service).await.text().await, revision);
        assert!(session.0.len() >= 32 && session.0.bytes().all(|byte| byte.is_ascii_graphic()));
        assert!(!ids.contains(&session.0));
        ids.push(session.0);
    }
}

#[tokio::test]
async fn a_client_that_asks_for_an_unknown_revision_in_the_header_too_is_offered_another() {
    let ask = Ask::initialize("2025-12-31").header("mcp-protocol-version", "2025-12-31");
    assert_eq!(ask.to(&Fixture::new().service).await.json().await["result"]["protocolVersion"], HANDSHAKE);
}

#[tokio::test]
async fn only_an_unknown_session_gets_404() {
    let service = Fixture::new().service;
    let session = Session::open(&service, HANDSHAKE).await;
    let initialized = session.post(notification("notifications/initialized", json!({})));
    for ask in [session.ping(), initialized, session.get(), session.delete()] {
        assert_eq!(ask.clone().header("mcp-session-id", "unknown").to(&service).await.status, 404);
        assert_eq!(ask.clone().without("mcp-session-id").to(&service).await.status, 400);
        let message = ask.header("mcp-protocol-version", "1.0").to(&service).await.message().await;
        assert!(message.contains("`MCP-Protocol-Version` must name"), "{message}");
    }
    assert_eq!(
        session.post(request(1, "no/such", json!({}))).to(&service).await.error().await,
        (200, -32601)
    );
}

#[tokio::test]
async fn a_failed_initialize_opens_no_session() {
    let reply = Ask::post(request(0, "initialize", json!({}))).to(&Fixture::new().service).await;
    assert_eq!(reply.headers.get("mcp-session-id"), None);
    assert_eq!(reply.error().await, (200, -32602));
}

#[tokio::test]
async fn a_question_goes_out_on_the_stream_of_its_request_and_is_answered_by_a_post() {
    let service = Fixture::new().service;
    let session = Session::open(&service, HANDSHAKE).await;
    let mut stream = session.call(tool("interview", json!({"n": 1}))).to(&service).await;
    let question = stream.event().await.unwrap();
    assert_eq!(question["method"], "elicitation/create");
    let answer = json!({"jsonrpc": "2.0", "id": question["id"], "result": accept("yes")});
    assert_eq!(session.post(answer).to(&service).await.status, 202);
    assert_eq!(stream.events().await.iter().map(text_of).collect::<Vec<_>>(), ["yes"]);
}

#[tokio::test(start_paused = true)]
async fn a_disconnect_does_not_cancel_but_a_notification_does() {
    let fixture = Fixture::new();
    let (service, sleep) = (&fixture.service, watched(tool("sleep", json!({"n": 5}))));
    let session = Session::open(service, HANDSHAKE).await;
    drop(session.call(sleep.clone()).to(service).await);
    fixture.counts.ended.notified().await;
    assert_eq!(fixture.done(), 1);

    let stream = session.post(request(2, "tools/call", sleep)).to(service).await;
    let cancel = notification("notifications/cancelled", json!({"requestId": 2}));
    assert_eq!(session.post(cancel).to(service).await.status, 202);
    assert_eq!((stream.events().await.len(), fixture.done()), (1, 1), "its progress, and no reply");
}

#[tokio::test(start_paused = true)]
async fn delete_ends_a_session_with_its_requests_and_its_stream() {
    let fixture = Fixture::new();
    let (service, session) = (&fixture.service, Session::open(&fixture.service, HANDSHAKE).await);
    let running = session.call(watched(tool("sleep", json!({"n": 5})))).to(service).await;
    let stream = session.get().to(service).await;
    assert_eq!(session.delete().to(service).await.status, 204);
    assert_eq!((running.events().await.len(), stream.events().await.len(), fixture.done()), (1, 0, 0));
    assert_eq!(session.ping().to(service).await.status, 404);
}

#[tokio::test(start_paused = true)]
async fn the_newest_get_stream_has_the_changes_and_those_from_before_it() {
    let fixture = Fixture::new();
    let session = Session::open(&fixture.service, HANDSHAKE).await;
    fixture.handle.resources_list_changed();
    let mut first = session.get().to(&fixture.service).await;
    assert_eq!(first.event().await.unwrap()["method"], "notifications/resources/list_changed");

    let mut second = session.get().to(&fixture.service).await;
    fixture.handle.resources_list_changed();
    assert_eq!(first.event().await, None);
    assert_eq!(second.event().await.unwrap()["method"], "notifications/resources/list_changed");
}

#[tokio::test(start_paused = true)]
async fn a_session_expires_only_while_nothing_of_it_is_open() {
    let service = Fixture::new().service;
    let mut sessions = Vec::new();
    for _ in 0..4 {
        sessions.push(Session::open(&service, HANDSHAKE).await);
    }
    let statuses = async || {
        let mut statuses = Vec::new();
        for session in &sessions {
            statuses.push(session.ping().to(&service).await.status);
        }
        statuses
    };
    let stream = sessions[1].get().to(&service).await;
    drop(sessions[2].call(watched(tool("sleep", json!({"n": IDLE.as_secs()})))).to(&service).await);
    sleep(IDLE * 3 / 4).await;
    sessions[3].ping().to(&service).await;
    sleep(IDLE * 3 / 4).await;
    assert_eq!(statuses().await, [404, 200, 200, 200]);

    drop(stream);
    sleep(IDLE).await;
    assert_eq!(statuses().await, [404; 4]);
}

#[tokio::test]
async fn only_2025_03_26_has_batches() {
    let service = Fixture::new().service;
    let initialized = notification("notifications/initialized", json!({}));
    let echo = request(2, "tools/call", tool("echo", json!({"text": "a"})));
    let batch = json!([request(1, "ping", json!({})), initialized, echo]);

    let session = Session::open(&service, "2025-03-26").await;
    let replies = session.post(&batch).to(&service).await.json().await;
    assert_eq!(replies.as_array().unwrap().iter().map(|reply| &reply["id"]).collect::<Vec<_>>(), [1, 2]);
    assert_eq!(session.post(json!([initialized])).to(&service).await.status, 202);
    assert_eq!(session.post("[]").to(&service).await.error().await, (400, -32600));

    let later = Session::open(&service, "2025-06-18").await;
    assert_eq!(later.post(&batch).to(&service).await.error().await, (400, -32600));
    assert_eq!(Ask::post(&batch).to(&service).await.error().await, (400, -32600));
}

#[tokio::test(start_paused = true)]
async fn a_batch_whose_output_fills_the_queue_is_answered() {
    let fixture = Fixture::with(|limits, _| (limits.queued_bytes, limits.requests_in_flight) = (100, 2));
    let session = Session::open(&fixture.service, "2025-03-26").await;
    let count = |id| request(id, "tools/call", watched(tool("count", json!({"n": 50}))));
    let events = session.post(json!([count(1), count(2)])).to(&fixture.service).await.events().await;
    assert_eq!((events.len(), events.last().and_then(Value::as_array).map(Vec::len)), (101, Some(2)));
}
