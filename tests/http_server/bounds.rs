//! Each limit, and that what it counts is given back.

use std::time::Duration;

use axum::body::Body;
use serde_json::json;
use tokio::time::sleep;

use crate::fixture::Fixture;
use crate::support::{Ask, HANDSHAKE, Session, Trickle, request, send, tool, watched};

fn echo(bytes: usize) -> Ask {
    Ask::call("echo", json!({"text": "x".repeat(bytes)}))
}

/// With the clock paused, this returns once every task is waiting.
async fn settle() {
    sleep(Duration::from_millis(1)).await;
}

#[tokio::test(start_paused = true)]
async fn a_body_that_is_too_large_or_too_slow_is_refused() {
    let service = Fixture::with(|limits, _| limits.message_bytes = 1000).service;
    let fits = 1000 - echo(0).0.body().len();
    assert_eq!(echo(fits).to(&service).await.status, 200);
    assert_eq!(echo(fits + 1).to(&service).await.status, 413);
    for (pieces, status) in [(usize::MAX, 413), (1, 408)] {
        assert_eq!(send(&service, echo(0).0.map(|_| Body::new(Trickle(pieces)))).await.status, status);
    }
}

#[tokio::test(start_paused = true)]
async fn sessions_are_capped_until_one_ends_or_expires() {
    let service = Fixture::with(|_, http| http.sessions = 1).service;
    let first = Session::open(&service, HANDSHAKE).await;
    let refused = Ask::initialize(HANDSHAKE).to(&service).await;
    assert_eq!((refused.status, refused.headers.contains_key("retry-after")), (503, true));
    assert_eq!(echo(1).to(&service).await.status, 200);

    first.delete().to(&service).await;
    for _ in 0..2 {
        Session::open(&service, HANDSHAKE).await;
        sleep(Duration::from_secs(31 * 60)).await;
    }
}

#[tokio::test]
async fn a_session_cannot_be_opened_with_more_than_it_may_keep() {
    let ask = Ask::initialize(HANDSHAKE).replacing("test", &"x".repeat(256 << 10));
    assert_eq!(ask.to(&Fixture::new().service).await.error().await, (400, -32600));
}

#[tokio::test(start_paused = true)]
async fn a_request_counts_until_its_handler_ends() {
    let service = Fixture::with(|_, http| http.requests = 1).service;
    let (session, nap) = (Session::open(&service, HANDSHAKE).await, watched(tool("sleep", json!({"n": 5}))));

    let stream = Ask::stateless("tools/call", nap.clone()).to(&service).await;
    assert_eq!(echo(1).to(&service).await.status, 503);
    drop(stream);
    settle().await;
    assert_eq!(echo(1).to(&service).await.status, 200);

    drop(session.call(nap).to(&service).await);
    settle().await;
    assert_eq!(echo(1).to(&service).await.status, 503);
    sleep(Duration::from_secs(6)).await;
    assert_eq!(echo(1).to(&service).await.status, 200);
}

#[tokio::test(start_paused = true)]
async fn bodies_and_unread_replies_share_one_allowance() {
    let service =
        Fixture::with(|limits, http| (limits.message_bytes, http.held_bytes) = (100_000, 0)).service;
    let large_body =
        Ask::stateless("tools/call", watched(tool("sleep", json!({"n": 5, "x": "x".repeat(90_000)}))));
    let large_reply = Ask::call("größe", json!({"n": 90_000})).header("mcp-name", "=?base64?Z3LDtsOfZQ==?=");
    for large in [large_body, large_reply] {
        let unread = large.to(&service).await;
        assert_eq!(echo(20_000).to(&service).await.status, 503);
        assert_eq!(echo(1).to(&service).await.status, 200);
        drop(unread);
        settle().await;
        assert_eq!(echo(20_000).to(&service).await.status, 200);
    }
}

#[tokio::test(start_paused = true)]
async fn a_handler_waits_for_a_client_that_does_not_read_but_not_for_one_that_has_gone() {
    let fixture = Fixture::with(|limits, _| limits.queued_bytes = 1000);
    let session = Session::open(&fixture.service, HANDSHAKE).await;
    let unread = session.call(watched(tool("count", json!({"n": 1000})))).to(&fixture.service).await;
    settle().await;
    assert_eq!(fixture.done(), 0);
    drop(unread);
    settle().await;
    assert_eq!(fixture.done(), 1);
}

#[tokio::test(start_paused = true)]
async fn changes_that_nobody_reads_are_merged_and_none_goes_untold() {
    let fixture = Fixture::new();
    let (service, session) = (&fixture.service, Session::open(&fixture.service, HANDSHAKE).await);
    session.post(request(1, "resources/subscribe", json!({"uri": "dir://a"}))).to(service).await;
    (0..50_000).for_each(|file| fixture.handle.resource_updated(&format!("dir://a/{file}")));
    (0..50_000).for_each(|_| fixture.handle.resources_list_changed());

    let stream = session.get().to(service).await;
    session.delete().to(service).await;
    let events = stream.events().await;
    let [first, .., merged, list] = &events[..] else { panic!("{events:?}") };
    assert!(events.len() < 1000, "{} were kept", events.len());
    assert_eq!([&first["params"]["uri"], &merged["params"]["uri"]], ["dir://a/0", "dir://a"]);
    assert_eq!(list["method"], "notifications/resources/list_changed");
}

#[tokio::test]
async fn a_session_ends_when_what_it_leaves_unread_cannot_be_merged() {
    let fixture = Fixture::with(|limits, _| limits.queued_bytes = 200_000);
    let (service, session) = (&fixture.service, Session::open(&fixture.service, HANDSHAKE).await);
    let uris: Vec<_> = (0..60).map(|n| format!("a://{n:4000}")).collect();
    for uri in &uris {
        assert_eq!(
            session.post(request(1, "resources/subscribe", json!({"uri": uri}))).to(service).await.status,
            200
        );
    }
    uris.iter().for_each(|uri| fixture.handle.resource_updated(uri));
    assert_eq!(session.ping().to(service).await.status, 404);
}
