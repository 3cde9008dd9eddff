//! Finding out what the server speaks, and keeping to it.

use std::time::Duration;

use axum::response::IntoResponse;
use mcp_typestate::caps::Tools;
use mcp_typestate::revision::{Revision, V2025_11_25};
use mcp_typestate::transport::Http;
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn a_session_runs_from_initialize_to_delete() {
    let mock = Mock::start(Offer::at(HANDSHAKE)).await;
    let client = client().connect::<Tools>(mock.http()).await.unwrap();
    assert_eq!(client.tools_call("echo", json!({"n": 1})).await.unwrap().text(), r#"{"n":1}"#);
    client.close().await;

    let mut seen = mock.all();
    assert_eq!(mock.seen("GET")[0].header("accept"), Some("text/event-stream"));
    seen.retain(|seen| seen.what != "GET");
    let order: Vec<_> = seen.iter().map(|seen| seen.what.as_str()).collect();
    let expected =
        ["server/discover", "initialize", "notifications/initialized", "tools/list", "tools/call", "DELETE"];
    assert_eq!(order, expected);
    assert_eq!(seen[1].header("accept"), Some("application/json, text/event-stream"));
    assert_eq!(seen[1].header("content-type"), Some("application/json"));
    assert!(seen[2..].iter().all(|seen| seen.header("mcp-session-id") == Some("session-1")));
}

#[tokio::test]
async fn dropping_the_client_ends_its_session_and_streams() {
    let mock = Mock::start(Offer { has_stream: true, ..Offer::at(HANDSHAKE) }).await;
    let client = client().connect::<Tools>(mock.http()).await.unwrap();
    let stream = mock.open_stream().await;
    drop(client);
    until(|| mock.count("DELETE") == 1 && stream.is_closed()).await;
}

#[tokio::test]
async fn a_stateless_server_gets_only_posts_and_no_session_id() {
    let mock = Mock::start(Offer::at(STATELESS)).await;
    mock.on("server/discover", |seen| {
        let result = seen.result(json!({"supportedVersions": [STATELESS], "capabilities": {"tools": {}}}));
        ([("mcp-session-id", "stray")], answer(200, result)).into_response()
    });
    let client = client().connect::<Tools>(mock.http()).await.unwrap();
    client.tools_call("echo", ()).await.unwrap();
    client.close().await;
    assert_eq!(mock.all().len(), 3);
    for seen in mock.all() {
        assert_eq!(seen.header("mcp-method"), Some(seen.what.as_str()));
        assert_eq!(seen.header("mcp-session-id"), None);
    }
}

#[tokio::test]
async fn downgrade_then_wrong_header() {
    for revision in ["2025-06-18", "2025-03-26"] {
        let mock = Mock::start(Offer::at(revision)).await;
        let client = client().connect::<Tools>(mock.http()).await.unwrap();
        assert_eq!(client.revision().as_str(), revision);
        client.close().await;
        assert_eq!(mock.seen("initialize")[0].header("mcp-protocol-version"), None);
        for what in ["notifications/initialized", "GET", "tools/list", "DELETE"] {
            assert_eq!(mock.seen(what)[0].header("mcp-protocol-version"), Some(revision), "{what}");
        }
    }
}

#[tokio::test]
async fn a_counter_offer_that_is_not_accepted_names_both_revisions_and_ends_the_session() {
    let mock = Mock::start(Offer::at("2025-06-18")).await;
    let error =
        client().revision::<V2025_11_25>().connect::<Tools>(mock.http()).await.unwrap_err().to_string();
    assert!(error.contains("2025-06-18") && error.contains("2025-11-25"), "{error}");
    assert_eq!((mock.count("notifications/initialized"), mock.count("DELETE")), (0, 1));
}

#[tokio::test]
async fn discover_rejected_with_other_error() {
    let rejections: [fn(&Seen) -> axum::response::Response; 11] = [
        |_| answer(400, nameless_error(-32600, "version not recognised")),
        |_| answer(400, nameless_error(-32000, "Bad Request: Server not initialized")),
        |seen| answer(400, seen.error(-32602)),
        |seen| answer(200, seen.error(-32601)),
        |_| answer(200, nameless_error(-32600, "what?")),
        |_| answer(400, "Missing session ID"),
        |_| answer(404, r#"{"error": {"code": 404, "message": "not found"}}"#),
        |_| answer(422, "<html>"),
        |_| answer(500, ""),
        |_| answer(202, ""),
        |_| stream().1,
    ];
    for rejection in rejections {
        let mock = Mock::start(Offer::at(HANDSHAKE)).await;
        mock.on("server/discover", rejection);
        let client = client().connect::<Tools>(mock.http()).await.unwrap();
        assert_eq!(client.revision(), Revision::V2025_11_25);
    }
}

#[tokio::test]
async fn a_server_that_is_locked_or_busy_is_not_taken_for_an_old_one() {
    for status in [401, 403, 429, 503] {
        let mock = Mock::start(Offer::at(HANDSHAKE)).await;
        mock.on("server/discover", move |_| answer(status, nameless_error(-32600, "no")));
        let error = http_error(client().connect::<Tools>(mock.http()).await);
        assert_eq!(error.status(), Some(status));
        assert_eq!(error.challenge().is_some(), status < 404);
        assert_eq!(mock.count("initialize"), 0);
    }
}

#[tokio::test]
async fn a_server_without_a_handshake_is_found_even_if_the_probe_is_skipped() {
    let mock = Mock::start(Offer::at(STATELESS)).await;
    let client = client().skip_probe().connect::<Tools>(mock.http()).await.unwrap();
    assert_eq!(client.revision(), Revision::V2026_07_28);
}

#[tokio::test]
async fn a_server_that_misses_a_header_on_initialize_is_discovered() {
    let mock = Mock::start(Offer::at(STATELESS)).await;
    mock.on("initialize", |seen| answer(400, seen.error(-32020)));
    let client = client().skip_probe().connect::<Tools>(mock.http()).await.unwrap();
    assert_eq!(client.revision(), Revision::V2026_07_28);
}

#[tokio::test]
async fn a_probe_that_is_answered_late_still_leads_to_a_working_client() {
    let mock = Mock::start(Offer::at(STATELESS)).await;
    let mut probe = None;
    mock.script(move |seen| {
        let (writer, response) = stream();
        match (seen.what.as_str(), &probe) {
            ("server/discover", None) => probe = Some((writer, seen.clone())),
            ("initialize", Some((late, probe))) => {
                late.send(
                    probe.result(json!({"supportedVersions": [STATELESS], "capabilities": {"tools": {}}})),
                );
                let (late, refusal) = (late.clone(), seen.error(-32601));
                tokio::spawn(async move {
                    until(|| late.is_closed()).await;
                    writer.send(refusal);
                });
            }
            _ => return None,
        }
        Some(response)
    });
    let client =
        client().probe_timeout(Duration::from_millis(200)).connect::<Tools>(mock.http()).await.unwrap();
    client.tools_call("echo", ()).await.unwrap();
    assert_eq!(mock.seen("tools/call")[0].header("mcp-name"), Some("echo"));
}

#[tokio::test]
async fn a_connection_that_breaks_under_the_probe_does_not_decide_the_era() {
    let mock = Mock::start(Offer::at(STATELESS)).await;
    let mut is_first = true;
    // A panic drops the connection before any answer.
    mock.script(move |_| std::mem::take(&mut is_first).then(|| std::panic::resume_unwind(Box::new(()))));
    client().connect::<Tools>(mock.http()).await.unwrap();
    assert_eq!((mock.count("server/discover"), mock.count("initialize")), (2, 0));
}

#[tokio::test]
async fn the_deprecated_transport_is_named() {
    let mock = Mock::start(Offer::at("2024-11-05")).await;
    mock.script(|seen| {
        let (writer, response) = stream();
        writer.write("event: endpoint\ndata: /messages?sessionId=1\n\n");
        Some(if seen.what == "GET" { response } else { answer(405, "Method Not Allowed") })
    });
    let error = http_error(client().connect::<Tools>(mock.http()).await).to_string();
    assert!(error.contains("deprecated HTTP+SSE"), "{error}");
}

#[tokio::test]
async fn a_wrong_url_gets_an_error_that_says_what_to_check() {
    let mock = Mock::start(Offer::at(HANDSHAKE)).await;
    for (status, body) in [(404, "Not Found"), (200, "<html>Welcome</html>")] {
        mock.script(move |_| Some(answer(status, body)));
        let error = client().connect::<Tools>(mock.http()).await.unwrap_err().to_string();
        assert!(error.contains("check that the URL is") && error.contains(&status.to_string()), "{error}");
    }
    for url in ["", "localhost:8080/mcp", "notes.example/mcp", "ftp://notes.example"] {
        let error = http_error(client().connect::<Tools>(Http::new(url)).await).to_string();
        assert!(error.contains("https://"), "{error}");
    }
}

#[tokio::test]
async fn a_server_that_is_not_there_has_run_nothing() {
    // Bound, so that the port is ours, but not listening.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let origin = format!("http://{}", socket.local_addr().unwrap());
    let error = http_error(client().connect::<Tools>(Http::new(format!("{origin}/mcp?key=SECRET"))).await);
    assert!(!error.may_have_run());
    assert!(!error.to_string().contains("SECRET"));
    assert!(error.to_string().starts_with(&format!("{origin} could not be reached")), "{error}");
}
