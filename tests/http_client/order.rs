//! Each message travels in a request of its own, and yet some must not be lost or overtaken.

use std::time::Duration;

use mcp_typestate::caps::ResourcesSubscribe;
use search_extension::{Index, Search};
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn a_subscription_waits_for_the_end_of_the_last_one_to_its_uri() {
    let mock = Mock::start(Offer::at(HANDSHAKE).with(json!({"resources": {"subscribe": true}}))).await;
    let (held, mut holding) = tokio::sync::mpsc::unbounded_channel();
    mock.on("resources/unsubscribe", move |seen| {
        let (writer, response) = stream();
        let _ = held.send((writer, seen.result(json!({}))));
        response
    });
    let client = client().connect::<ResourcesSubscribe>(mock.http()).await.unwrap();
    drop(client.resources_subscribe("a:1").await.unwrap());
    let again = tokio::spawn(client.resources_subscribe("a:1"));
    let (writer, answer) = soon(holding.recv()).await.unwrap();
    let _other = client.resources_subscribe("a:2").timeout(Duration::from_secs(10)).await.unwrap();
    assert_eq!(mock.count("resources/subscribe"), 2);
    writer.send(answer);
    assert!(soon(again).await.unwrap().is_ok());
    assert_eq!(mock.count("resources/subscribe"), 3);
}

#[tokio::test]
async fn a_notification_that_is_queued_at_close_is_sent() {
    let mock =
        Mock::start(Offer::at(STATELESS).with(json!({"extensions": {"com.example/search": {}}}))).await;
    let client = client().connect::<Search>(mock.http()).await.unwrap();
    client.notify(Index { document: "last".into() }).await.unwrap();
    client.close().await;
    assert_eq!(mock.all().last().unwrap().body["params"]["document"], "last");
}
