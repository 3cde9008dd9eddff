//! No request runs twice, and none upsets the session.

use mcp_typestate::Error;
use mcp_typestate::caps::{Logging, Tools};
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn a_call_is_not_sent_again_because_its_error_only_resembles_a_lost_session() {
    let sessionless = Offer { has_sessions: false, ..Offer::at(HANDSHAKE) };
    for offer in [Offer::at(HANDSHAKE), sessionless, Offer::at(STATELESS)] {
        let mock = Mock::start(offer).await;
        let client = client().connect::<Tools>(mock.http()).await.unwrap();
        mock.on("tools/call", |_| answer(400, "The payment was made, but its session could not be saved"));
        let error = http_error(client.tools_call("echo", ()).await);
        assert_eq!((error.status(), error.may_have_run()), (Some(400), true));
        assert_eq!(mock.count("tools/call"), 1);
    }
}

#[tokio::test]
async fn a_call_is_sent_again_once_a_ping_confirms_that_the_session_is_lost() {
    let mock = Mock::start(Offer::at(HANDSHAKE)).await;
    let client = client().connect::<Tools>(mock.http()).await.unwrap();
    mock.script(|seen| {
        (seen.header("mcp-session-id") == Some("session-1")).then(|| answer(400, "Invalid session"))
    });
    client.tools_call("echo", ()).await.unwrap();
    assert_eq!((mock.count("ping"), mock.count("initialize"), mock.state().tools_run), (1, 2, 1));
}

#[tokio::test]
async fn a_refusal_that_follows_the_servers_answer_says_that_the_call_may_have_run() {
    let mock = Mock::start(Offer::at(STATELESS)).await;
    let client = client().connect::<Tools>(mock.http()).await.unwrap();
    mock.restart(Offer::at(STATELESS).with(json!({})));
    let answered = client.tools_call("echo", ()).await.unwrap_err();
    assert!(matches!(answered, Error::Interrupted(_)) && answered.refusal().is_some(), "{answered}");
    let local = client.tools_call("echo", ()).await.unwrap_err();
    assert!(matches!(local, Error::Refused(_)) && !local.may_have_run(), "{local}");
    assert_eq!(mock.count("tools/call"), 1);
}

#[tokio::test]
async fn a_raw_discover_leaves_the_session_as_it_is() {
    let mock = Mock::start(Offer::at(STATELESS)).await;
    let client = client().connect::<Tools>(mock.http()).await.unwrap();
    let (writer, response) = stream();
    let mut response = Some(response);
    mock.script(move |seen| response.take_if(|_| seen.what == "tools/call"));
    let running = tokio::spawn(client.tools_call("echo", ()));
    until(|| mock.count("tools/call") == 1).await;

    client.request_raw("server/discover", json!({})).await.unwrap();
    writer.send(mock.seen("tools/call")[0].result(text("done")));
    assert_eq!(soon(running).await.unwrap().unwrap().text(), "done");

    // It is an ordinary request, so it too notices that the server has changed.
    mock.restart(Offer::at(HANDSHAKE));
    client.request_raw("server/discover", json!({})).await.unwrap_err();
    assert_eq!(client.revision().as_str(), HANDSHAKE);
}

#[tokio::test]
async fn a_log_level_that_was_set_by_a_raw_request_is_restored() {
    let offer = Offer::at(HANDSHAKE).with(json!({"tools": {}, "logging": {}}));
    let mock = Mock::start(offer.clone()).await;
    let client = client().connect::<(Tools, Logging)>(mock.http()).await.unwrap();
    client.request_raw("logging/setLevel", json!({"level": "warning"})).await.unwrap();
    mock.restart(offer);
    client.tools_call("echo", ()).await.unwrap();
    let restored = &mock.seen("logging/setLevel")[1];
    assert_eq!(restored.header("mcp-session-id"), Some("session-2"));
    assert_eq!(restored.body["params"]["level"], "warning");
}
