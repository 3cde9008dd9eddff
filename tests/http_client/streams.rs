//! Answers as event streams: resumed, cut, cancelled and too large.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::response::IntoResponse;
use mcp_typestate::caps::{Tools, ToolsListChanged};
use mcp_typestate::protocol::Root;
use mcp_typestate::{Error, Limits};
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn a_stream_is_read_however_it_is_laid_out() {
    let mock = Mock::start(Offer::at(HANDSHAKE)).await;
    mock.on("tools/call", |seen| {
        let (writer, response) = stream();
        writer
            .write("\u{feff}: hello\r\n\r\nid: 1\r\ndata:\r\n\r\nevent: ping\ndata: {}\n\ndata: [DONE]\n\n");
        writer.notify("notifications/progress", json!({"progressToken": seen.body["id"], "progress": 1}));
        let lines = format!("{:#}", seen.result(text("é"))).replace('\n', "\r\ndata: ");
        format!("event: message\r\ndata: {lines}\r\n\r\n")
            .bytes()
            .for_each(|byte| _ = writer.write(vec![byte]));
        response
    });
    let client = client().connect::<Tools>(mock.http()).await.unwrap();
    let (report, reports) = std::sync::mpsc::channel();
    let call =
        client.tools_call("echo", ()).on_progress(move |progress| report.send(progress.progress).unwrap());
    assert_eq!(call.await.unwrap().text(), "é");
    assert_eq!(reports.try_iter().collect::<Vec<_>>(), [1.0]);
}

#[tokio::test]
async fn a_stream_cut_mid_reply_is_resumed_from_its_last_whole_event() {
    let mock = Mock::start(Offer::at(HANDSHAKE)).await;
    let client = client().connect::<Tools>(mock.http()).await.unwrap();
    let mut reply = String::new();
    mock.script(move |seen| {
        let (writer, response) = stream();
        match (seen.what.as_str(), seen.header("last-event-id")) {
            ("tools/call", _) => {
                reply = format!("id: 3\ndata: {}\n\n", seen.result(text("whole")));
                writer.write("id: 1\nretry: 20\ndata:\n\n").write(reply[..30].to_owned()).cut();
            }
            ("GET", Some("1")) => _ = writer.write("id: 2\ndata:\n\n"),
            ("GET", Some("2")) => _ = writer.write(reply.clone()),
            _ => return None,
        }
        Some(response)
    });
    assert_eq!(client.tools_call("echo", ()).await.unwrap().text(), "whole");
    assert_eq!(mock.count("tools/call"), 1);
}

#[tokio::test]
async fn an_answer_that_is_cut_for_good_fails_its_call_and_is_never_replayed() {
    let starts = [
        ("text/event-stream", "data: {\"jsonrpc\""),
        ("text/event-stream", "id: 1\nretry: 20\ndata:\n\n"),
        ("application/json", "{\"jsonrpc\""),
    ];
    for revision in [HANDSHAKE, STATELESS] {
        for (kind, start) in starts {
            let mock = Mock::start(Offer::at(revision)).await;
            let client = client().connect::<Tools>(mock.http()).await.unwrap();
            mock.script(move |seen| {
                let (writer, response) = stream();
                writer.write(start).cut();
                match seen.what.as_str() {
                    "tools/call" => Some(([("content-type", kind)], response).into_response()),
                    "GET" => Some(answer(404, nameless_error(-32001, "unknown session"))),
                    _ => None,
                }
            });
            assert!(http_error(client.tools_call("echo", ()).await).may_have_run());
            assert_eq!(mock.count("tools/call"), 1);
            mock.script(|_| None);
            client.tools_call("echo", ()).await.unwrap();
        }
    }
}

#[tokio::test]
async fn a_call_that_is_given_up_closes_its_stream_and_tells_a_session() {
    for (revision, notices) in [(HANDSHAKE, 1), (STATELESS, 0)] {
        let mock = Mock::start(Offer::at(revision)).await;
        let client = client().connect::<Tools>(mock.http()).await.unwrap();
        let open = Arc::new(Mutex::new(None));
        let kept = Arc::clone(&open);
        mock.on("tools/call", move |_| {
            let (writer, response) = stream();
            *kept.lock().unwrap() = Some(writer);
            response
        });
        tokio::select! {
            outcome = client.tools_call("echo", ()) => panic!("{outcome:?}"),
            () = until(|| open.lock().unwrap().is_some()) => {}
        }
        until(|| open.lock().unwrap().as_ref().is_some_and(Writer::is_closed)).await;
        client.close().await;
        assert_eq!(mock.count("notifications/cancelled"), notices);
    }
}

#[tokio::test]
async fn the_servers_own_stream_carries_its_requests_and_is_reopened() {
    let offer =
        Offer { has_stream: true, ..Offer::at(HANDSHAKE) }.with(json!({"tools": {"listChanged": true}}));
    let mock = Mock::start(offer).await;
    let builder = client().on_roots(|| async { Ok(vec![Root::new("file:///notes")]) });
    let client = builder.connect::<(Tools, ToolsListChanged)>(mock.http()).await.unwrap();
    let mut changes = client.tools_list_changed().await.unwrap();

    mock.open_stream()
        .await
        .write("id: 7\n")
        .send(json!({"jsonrpc": "2.0", "id": 0, "method": "roots/list"}));
    until(|| mock.count("reply") == 1).await;
    assert_eq!(mock.seen("reply")[0].body["result"]["roots"][0]["uri"], "file:///notes");

    mock.state().streams.clear();
    mock.open_stream().await.notify("notifications/tools/list_changed", json!({}));
    assert!(soon(changes.next()).await.is_some());
    assert_eq!(mock.seen("GET")[1].header("last-event-id"), Some("7"));

    mock.on("GET", |_| answer(405, ""));
    mock.state().streams.clear();
    assert!(soon(changes.next()).await.is_none());
}

#[tokio::test]
async fn a_404_to_the_first_get_only_means_that_there_is_no_stream() {
    let mock = Mock::start(Offer::at(HANDSHAKE)).await;
    mock.on("GET", |_| answer(404, "Cannot GET /mcp"));
    client().connect::<Tools>(mock.http()).await.unwrap().tools_call("echo", ()).await.unwrap();
    assert_eq!(mock.count("initialize"), 1);
}

#[tokio::test]
async fn an_endless_answer_is_refused_at_the_limit() {
    for (kind, start) in [("application/json", "{\"a\":\""), ("text/event-stream", "data: {\"a\":\"")] {
        let mock = Mock::start(Offer::at(STATELESS)).await;
        let mut limits = Limits::default();
        limits.message_bytes = 1 << 20;
        let client = client().limits(limits).connect::<Tools>(mock.http()).await.unwrap();
        mock.on("tools/call", move |_| {
            let chunks = std::iter::once(start.into()).chain(std::iter::repeat(vec![b'a'; 1 << 16]));
            let body = futures_util::stream::iter(chunks.map(Ok::<Vec<u8>, std::io::Error>));
            ([("content-type", kind)], axum::body::Body::from_stream(body)).into_response()
        });
        let outcome = client.tools_call("echo", ()).await;
        assert!(matches!(outcome, Err(Error::LimitExceeded { limit: "message_bytes", .. })), "{outcome:?}");
        client.tools_list().await.unwrap();
    }
}

#[tokio::test]
async fn an_answer_that_is_no_reply_fails_its_call_at_once() {
    let mock = Mock::start(Offer::at(HANDSHAKE)).await;
    let client = client().connect::<Tools>(mock.http()).await.unwrap();
    let call = || soon(client.tools_call("echo", ()).timeout(Duration::from_secs(600)));
    for (status, body) in [
        (202, ""),
        (200, "<html>"),
        (200, "{\"ok\": true}"),
        (200, r#"{"jsonrpc":"2.0","id":999,"result":{}}"#),
    ] {
        mock.on("tools/call", move |_| answer(status, body));
        assert!(matches!(call().await, Err(Error::InvalidReply(_))), "{body}");
    }
    mock.on("tools/call", |_| answer(200, nameless_error(-32700, "unreadable")));
    assert!(matches!(call().await, Err(Error::Rpc(error)) if error.code == -32700));
    mock.on("tools/call", |seen| answer(500, seen.error(-32603)));
    assert!(matches!(call().await, Err(Error::Rpc(error)) if error.code == -32603));
    mock.on("tools/call", |_| answer(502, "Bad Gateway"));
    assert!(http_error(call().await).may_have_run());
    assert_eq!((mock.count("tools/call"), mock.count("initialize")), (7, 1));
}

#[tokio::test]
async fn no_task_outlives_its_client() {
    let mock = Mock::start(Offer { has_stream: true, ..Offer::at(HANDSHAKE) }).await;
    let tasks = || tokio::runtime::Handle::current().metrics().num_alive_tasks();
    let before = tasks();
    for _ in 0..20 {
        client().connect::<Tools>(mock.http()).await.unwrap().tools_call("echo", ()).await.unwrap();
    }
    until(|| tasks() <= before).await;
}
