//! Responses that are compressed, or only say that they are.

use std::io::Write;

use axum::response::{IntoResponse, Response};
use flate2::write::GzEncoder;
use mcp_typestate::caps::Tools;
use mcp_typestate::{Error, Limits};

use crate::support::*;

const JSON: &str = "application/json";
const EVENTS: &str = "text/event-stream";

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

fn encoded(kind: &'static str, encoding: &'static str, body: impl IntoResponse) -> Response {
    ([("content-type", kind), ("content-encoding", encoding)], body).into_response()
}

#[tokio::test]
async fn peer_case_reply_is_compressed() {
    for revision in [HANDSHAKE, STATELESS] {
        let mock = Mock::start(Offer::at(revision)).await;
        let client = client().connect::<Tools>(mock.http()).await.unwrap();
        assert!(mock.all().iter().all(|seen| seen.header("accept-encoding") == Some("identity")));

        // Some front ends compress all the same, and some proxies get the header wrong.
        let long = "é, again and ".repeat(20_000);
        for (encoding, is_compressed) in
            [("gzip", true), ("identity", true), ("gzip", false), ("UTF-8", false)]
        {
            let sent = long.clone();
            mock.on("tools/call", move |seen| {
                let reply = seen.result(text(&sent)).to_string();
                encoded(JSON, encoding, if is_compressed { gzip(&reply) } else { reply.into() })
            });
            assert!(client.tools_call("echo", ()).await.unwrap().text() == long, "{encoding}");
        }
        mock.on("tools/call", |seen| {
            (axum::http::StatusCode::BAD_REQUEST, encoded(JSON, "gzip", gzip(&seen.error(7).to_string())))
                .into_response()
        });
        assert!(matches!(client.tools_call("echo", ()).await, Err(Error::Rpc(error)) if error.code == 7));
    }
}

#[tokio::test]
async fn a_compressed_stream_is_read_before_it_ends() {
    let mock = Mock::start(Offer::at(STATELESS)).await;
    let client = client().connect::<Tools>(mock.http()).await.unwrap();
    for chunk_bytes in [1, 1000] {
        let mut open = Vec::new();
        mock.on("tools/call", move |seen| {
            let mut encoder =
                GzEncoder::new(gzip(": an earlier gzip member\n\n"), flate2::Compression::fast());
            write!(encoder, "data: {}\n\n", seen.result(text(&"ab".repeat(50_000)))).unwrap();
            encoder.flush().unwrap();
            let (writer, response) = stream();
            encoder.get_ref().chunks(chunk_bytes).for_each(|chunk| _ = writer.write(chunk.to_vec()));
            open.push(writer);
            encoded(EVENTS, "gzip", response)
        });
        assert_eq!(client.tools_call("echo", ()).await.unwrap().text().len(), 100_000);
    }
}

#[tokio::test]
async fn an_encoding_that_cannot_be_read_is_named() {
    let mock = Mock::start(Offer::at(STATELESS)).await;
    let client = client().connect::<Tools>(mock.http()).await.unwrap();
    for (kind, encoding, body, cause) in [
        (JSON, "br", &b"[\x19\x1e\xc1\x8c"[..], "`Content-Encoding: br`"),
        (EVENTS, "zstd", b"(\xb5/\xfd", "`Content-Encoding: zstd`"),
        (JSON, "gzip", b"\x1f\x8bnot what gzip has here", "its gzip data is damaged"),
    ] {
        mock.on("tools/call", move |_| encoded(kind, encoding, body));
        let error = client.tools_call("echo", ()).await.unwrap_err();
        assert!(error.to_string().contains(cause) && error.may_have_run(), "{error}");
    }
}

#[tokio::test]
async fn the_size_limit_holds_after_decoding() {
    let (mock, mut limits) = (Mock::start(Offer::at(STATELESS)).await, Limits::default());
    limits.message_bytes = 1 << 20;
    let client = client().limits(limits).connect::<Tools>(mock.http()).await.unwrap();
    for (kind, start) in [(JSON, "{\"a\":\""), (EVENTS, "data: {\"a\":\"")] {
        let body = [gzip(start), gzip(&"a".repeat(1 << 20)).repeat(100)].concat();
        assert!(body.len() < limits.message_bytes);
        mock.on("tools/call", move |_| encoded(kind, "gzip", body.clone()));
        let outcome = client.tools_call("echo", ()).await;
        assert!(matches!(outcome, Err(Error::LimitExceeded { limit: "message_bytes", .. })), "{outcome:?}");
    }
}
