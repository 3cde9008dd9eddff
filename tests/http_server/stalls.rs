//! Clients that stop reading or sending cannot shut others out, or pass `held_bytes`.

use std::time::Duration;

use axum::body::Body;
use serde_json::json;
use tokio::time::sleep;

use crate::fixture::Fixture;
use crate::support::{Ask, HANDSHAKE, Reply, Session, Trickle, request, send, text_of, tool, watched};

const HELD_BYTES: usize = 1_000_000;

fn fixture() -> Fixture {
    Fixture::with(|limits, http| (limits.message_bytes, http.held_bytes) = (300_000, HELD_BYTES))
}

fn reply_of(bytes: usize) -> Ask {
    Ask::call("größe", json!({"n": bytes})).header("mcp-name", "=?base64?Z3LDtsOfZQ==?=")
}

fn echo(bytes: usize) -> Ask {
    Ask::call("echo", json!({"text": "x".repeat(bytes)}))
}

async fn rest_of(mut reply: Reply) -> usize {
    let mut bytes = 0;
    while let Some(chunk) = reply.chunk().await {
        bytes += chunk.len();
    }
    bytes
}

#[tokio::test(start_paused = true)]
async fn a_reply_that_is_not_read_is_dropped_after_the_stall_timeout() {
    let service = fixture().service;
    for (seconds, is_kept) in [(29, true), (31, false)] {
        let reply = reply_of(100_000).to(&service).await;
        sleep(Duration::from_secs(seconds)).await;
        assert_eq!(rest_of(reply).await > 100_000, is_kept, "{seconds}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_slow_reader_and_an_idle_stream_are_kept() {
    let fixture = fixture();
    let mut idle = Session::open(&fixture.service, HANDSHAKE).await.get().to(&fixture.service).await;
    let (mut slow, mut body) = (reply_of(100_000).to(&fixture.service).await, String::new());
    while let Some(chunk) = slow.chunk().await {
        body += &chunk;
        sleep(Duration::from_secs(25)).await;
    }
    assert_eq!(text_of(&body.parse().unwrap()).len(), 100_000);
    fixture.handle.resources_list_changed();
    assert_eq!(idle.event().await.unwrap()["method"], "notifications/resources/list_changed");
}

#[tokio::test(start_paused = true)]
async fn a_stream_that_is_not_read_is_dropped_and_its_request_cancelled() {
    let fixture = fixture();
    let stream =
        Ask::stateless("tools/call", watched(tool("sleep", json!({"n": 40})))).to(&fixture.service).await;
    sleep(Duration::from_secs(60)).await;
    assert_eq!((fixture.done(), stream.events().await.len()), (0, 0));
}

#[tokio::test(start_paused = true)]
async fn unread_replies_stay_within_the_bound_and_soon_give_way() {
    let (service, mut unread) = (fixture().service, Vec::new());
    for _ in 0..4 {
        unread.push(reply_of(230_000).to(&service).await);
    }
    let message = reply_of(230_000).to(&service).await.message().await;
    assert!(message.contains("has run") && message.contains("`held_bytes`"), "{message}");
    assert_eq!(echo(10_000).to(&service).await.text().await.len(), 10_000);

    sleep(Duration::from_secs(3)).await;
    assert_eq!(reply_of(230_000).to(&service).await.text().await.len(), 230_000);
    let mut kept = 0;
    for reply in unread {
        kept += usize::from(rest_of(reply).await > 0);
    }
    assert_eq!(kept, 3, "no more are dropped than is needed");
}

#[tokio::test(start_paused = true)]
async fn the_replies_of_an_unfinished_batch_count() {
    let (service, mut batches) = (fixture().service, Vec::new());
    let large = request(1, "tools/call", tool("größe", json!({"n": 230_000})));
    let batch = json!([large, request(2, "tools/call", tool("sleep", json!({"n": 600})))]);
    for _ in 0..4 {
        batches.push(Session::open(&service, "2025-03-26").await.post(&batch).to(&service).await);
    }
    assert!(reply_of(230_000).to(&service).await.message().await.contains("`held_bytes`"));
}

#[tokio::test(start_paused = true)]
async fn the_handlers_of_unread_streams_wait_before_the_bound_is_reached() {
    let (fixture, mut streams) = (fixture(), Vec::new());
    for _ in 0..10 {
        let count = Ask::stateless("tools/call", watched(tool("count", json!({"n": 2000}))));
        streams.push(count.to(&fixture.service).await);
    }
    sleep(Duration::from_secs(1)).await;
    // Each sends about 200 kB, which `queued_bytes` alone would allow.
    assert!(fixture.done() <= 3, "{} have ended", fixture.done());
    assert_eq!(echo(10_000).to(&fixture.service).await.status, 200);
    for stream in streams {
        assert_eq!(stream.events().await.len(), 2001, "nothing is lost for a client that reads again");
    }
}

#[tokio::test(start_paused = true)]
async fn half_sent_bodies_soon_give_way() {
    let service = fixture().service;
    for _ in 0..4 {
        let service = service.clone();
        tokio::spawn(async move { send(&service, echo(0).0.map(|_| Body::new(Trickle(2300)))).await.status });
    }
    sleep(Duration::from_millis(1)).await;
    assert_eq!(echo(100_000).to(&service).await.status, 503);
    assert_eq!(echo(10_000).to(&service).await.status, 200);
    sleep(Duration::from_secs(3)).await;
    assert_eq!(echo(100_000).to(&service).await.text().await.len(), 100_000);
}

#[tokio::test(start_paused = true)]
async fn large_sessions_may_take_only_half_and_leave_room_for_usual_ones() {
    let service = fixture().service;
    let long_name = Ask::initialize(HANDSHAKE).replacing("test", &"x".repeat(100_000));
    // This is short as text, but takes about as much memory once it is parsed.
    let nested = format!(r#""experimental":{{"a":{{"b":[{}0]}}}},"elicitation""#, r#"{"":0},"#.repeat(120));
    for large in [long_name, Ask::initialize(HANDSHAKE).replacing(r#""elicitation""#, &nested)] {
        let mut sessions = Vec::new();
        for _ in 0..4 {
            sessions.push(Session::of(&large.clone().to(&service).await));
        }
        assert_eq!(large.clone().to(&service).await.status, 503);
        assert_eq!(echo(200_000).to(&service).await.text().await.len(), 200_000);
        sessions.push(Session::open(&service, HANDSHAKE).await);
        for session in sessions {
            assert_eq!(session.delete().to(&service).await.status, 204);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn the_parsed_capabilities_of_a_stateless_request_count_while_it_runs() {
    let (service, mut running) = (fixture().service, Vec::new());
    let nested = format!(r#""experimental":{{"a":{{"b":[{}0]}}}},"elicitation""#, r#"{"":0},"#.repeat(250));
    let nap = Ask::stateless("tools/call", watched(tool("sleep", json!({"n": 5}))))
        .replacing(r#""elicitation""#, &nested);
    for _ in 0..4 {
        running.push(nap.clone().to(&service).await);
    }
    assert_eq!(nap.clone().to(&service).await.status, 503);
    assert_eq!(running.pop().unwrap().events().await.len(), 2);
    assert_eq!(nap.to(&service).await.status, 200);
}

#[tokio::test(start_paused = true)]
async fn subscriptions_count_until_they_end() {
    let service = fixture().service;
    let session = Session::open(&service, HANDSHAKE).await;
    let uris: Vec<_> = (0..HELD_BYTES / 8000).map(|number| format!("a://{number:8000}")).collect();
    let change = async |method, uri: &String| {
        session.post(request(1, method, json!({"uri": uri}))).to(&service).await.json().await["error"]
            .is_null()
    };
    let listen = Ask::stateless(
        "subscriptions/listen",
        json!({"notifications": {"resourceSubscriptions": uris[..10]}}),
    );

    let mut accepted = 0;
    for uri in &uris {
        accepted += usize::from(change("resources/subscribe", uri).await);
    }
    assert!((uris.len() * 2 / 5..uris.len() / 2).contains(&accepted), "{accepted}");
    assert!(listen.clone().to(&service).await.message().await.contains("too many subscriptions"));

    for uri in &uris {
        assert!(change("resources/unsubscribe", uri).await);
    }
    let acknowledgement = listen.to(&service).await.event().await.unwrap();
    assert_eq!(acknowledgement["params"]["notifications"]["resourceSubscriptions"], json!(uris[..10]));
}
