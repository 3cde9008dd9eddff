//! A client that does not accept event streams.

use serde_json::json;

use crate::fixture::Fixture;
use crate::support::{Ask, HANDSHAKE, Session, notification, request, tool, watched};

fn json_only(ask: Ask) -> Ask {
    ask.header("accept", "application/json")
}

#[tokio::test(start_paused = true)]
async fn peer_case_accept_json_only() {
    let service = Fixture::new().service;
    let session = Session::of(&json_only(Ask::initialize(HANDSHAKE)).to(&service).await);
    let initialized = session.post(notification("notifications/initialized", json!({})));
    assert_eq!(json_only(initialized).to(&service).await.status, 202);

    // It reports progress, and takes longer than a response may otherwise be silent.
    let slow = watched(tool("sleep", json!({"n": 60})));
    for ask in [session.call(slow.clone()), Ask::stateless("tools/call", slow)] {
        assert_eq!(json_only(ask).to(&service).await.text().await, "slept");
    }
    let interview = || tool("interview", json!({"n": 1}));
    let asking = json_only(Ask::stateless("tools/call", interview())).to(&service).await;
    assert_eq!(asking.json().await["result"]["resultType"], "input_required");

    let listen = Ask::stateless("subscriptions/listen", json!({"notifications": {}}));
    for ask in [session.call(interview()), listen] {
        let message = json_only(ask).to(&service).await.message().await;
        assert!(
            message.contains("needs an event stream") && message.contains("text/event-stream"),
            "{message}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_cancelled_request_ends_with_json_too() {
    let fixture = Fixture::new();
    let (service, session) = (&fixture.service, Session::open(&fixture.service, HANDSHAKE).await);
    let call = json_only(session.post(request(7, "tools/call", tool("sleep", json!({"n": 60})))));
    let (reply, _) = tokio::join!(call.to(service), async {
        fixture.counts.began.notified().await;
        session.post(notification("notifications/cancelled", json!({"requestId": 7}))).to(service).await
    });
    assert_eq!(reply.message().await, "the request was cancelled before it had a reply");
}
