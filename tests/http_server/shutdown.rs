//! A graceful shutdown.

use std::time::Duration;

use axum::body::Body;
use serde_json::json;
use tokio::time::Instant;

use crate::fixture::Fixture;
use crate::support::{Ask, HANDSHAKE, Session, Trickle, send, text_of, tool, watched};

fn nap(seconds: u32) -> serde_json::Value {
    watched(tool("sleep", json!({"n": seconds})))
}

#[tokio::test(start_paused = true)]
async fn running_requests_answer_and_streams_end_and_new_requests_are_refused() {
    let service = Fixture::new().service;
    let session = Session::open(&service, HANDSHAKE).await;
    let stateless = Ask::stateless("tools/call", nap(1)).to(&service).await;
    let in_session = session.call(nap(1)).to(&service).await;
    let get = session.get().to(&service).await;
    let listen = Ask::stateless("subscriptions/listen", json!({"notifications": {}})).to(&service).await;

    let began = Instant::now();
    let (_, late, stateless, in_session, get, listen) = tokio::join!(
        biased;
        service.shutdown(),
        session.ping().to(&service),
        stateless.events(),
        in_session.events(),
        get.events(),
        listen.events(),
    );
    assert_eq!(began.elapsed(), Duration::from_secs(1), "it waits for no longer than it must");
    assert_eq!(late.status, 503);
    assert_eq!([text_of(&stateless[1]), text_of(&in_session[1])], ["slept"; 2]);
    assert!(get.is_empty());
    assert_eq!(listen[1]["result"]["resultType"], "complete");
    assert_eq!(listen[1]["result"]["_meta"]["io.modelcontextprotocol/subscriptionId"], 1);
}

#[tokio::test(start_paused = true)]
async fn what_outlasts_the_grace_is_cancelled() {
    let fixture = Fixture::new();
    let session = Session::open(&fixture.service, HANDSHAKE).await;
    let stream = Ask::stateless("tools/call", nap(60)).to(&fixture.service).await;
    drop(session.call(nap(60)).to(&fixture.service).await);

    fixture.service.shutdown().await;
    assert_eq!(stream.events().await.len(), 1, "its progress, and no reply");
    tokio::time::sleep(Duration::from_secs(120)).await;
    assert_eq!(fixture.done(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_request_that_waits_for_the_client_fails_at_once() {
    let service = Fixture::new().service;
    let session = Session::open(&service, HANDSHAKE).await;
    let asking = session.call(tool("interview", json!({"n": 1}))).to(&service).await;
    let ((), events) = tokio::join!(service.shutdown(), asking.events());
    assert_eq!(events.last().unwrap()["result"]["isError"], true, "{events:?}");
}

#[tokio::test(start_paused = true)]
async fn a_half_sent_body_does_not_delay_it() {
    let (service, began) = (Fixture::new().service, Instant::now());
    let half_sent = Ask::initialize(HANDSHAKE).0.map(|_| Body::new(Trickle(1)));
    let (reply, ()) = tokio::join!(biased; send(&service, half_sent), service.shutdown());
    assert_eq!((reply.status, began.elapsed()), (503, Duration::ZERO));
}
