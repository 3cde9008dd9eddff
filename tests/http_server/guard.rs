//! What is refused before a message is read, and bodies that are not messages.

use serde_json::json;

use crate::fixture::Fixture;
use crate::support::{Ask, HANDSHAKE, Session};

fn list() -> Ask {
    Ask::stateless("tools/list", json!({}))
}

#[tokio::test]
async fn by_default_only_loopback_is_served() {
    let service = Fixture::new().service;
    for (host, status) in [
        ("localhost", 200),
        ("LOCALHOST:1", 200),
        ("127.0.0.1:8080", 200),
        ("[::1]:8080", 200),
        ("mcp.example", 403),
        ("localhost.example", 403),
        ("127.0.0.1.example", 403),
        ("mcp.example@localhost", 403),
        ("localhost:x", 403),
        ("0.0.0.0", 403),
    ] {
        assert_eq!(list().header("host", host).to(&service).await.status, status, "{host}");
        let origin = format!("http://{host}");
        assert_eq!(list().header("origin", &origin).to(&service).await.status, status, "{origin}");
    }
    for origin in ["null", "", "localhost"] {
        assert_eq!(list().header("origin", origin).to(&service).await.status, 403, "{origin}");
    }
    assert_eq!(list().without("host").to(&service).await.status, 400);
    let message = list().header("host", "mcp.example").to(&service).await.message().await;
    assert!(message.contains("`mcp.example`") && message.contains("`allow_host`"), "{message}");
}

#[tokio::test]
async fn every_method_and_the_host_in_the_uri_are_checked() {
    let service = Fixture::new().service;
    let session = Session::open(&service, HANDSHAKE).await;
    for ask in [session.get(), session.delete(), session.ping()] {
        assert_eq!(ask.header("origin", "https://app.example").to(&service).await.status, 403);
    }
    for (uri, status) in [("http://localhost/mcp", 200), ("http://mcp.example/mcp", 403)] {
        let mut ask = list().without("host");
        *ask.0.uri_mut() = uri.parse().unwrap();
        assert_eq!(ask.to(&service).await.status, status);
    }
}

#[tokio::test]
async fn hosts_and_origins_are_allowed_as_people_write_them() {
    let hosts = ["A.example", "https://b.example:8443/mcp", "c.example:443"];
    let service =
        hosts.into_iter().try_fold(Fixture::new().service, |service, host| service.allow_host(host));
    let service = service.unwrap().allow_origin("https://App.example:443/").unwrap();
    for (host, origin, status) in [
        ("a.example:9", None, 200),
        ("b.example:8443", None, 200),
        ("b.example", None, 403),
        ("c.example", None, 200),
        ("localhost", None, 200),
        ("a.example", Some("https://app.example"), 200),
        ("a.example", Some("http://app.example"), 403),
        ("a.example", Some("https://app.example:444"), 403),
        ("a.example", Some("http://localhost"), 403),
    ] {
        let ask = origin.iter().fold(list().header("host", host), |ask, origin| ask.header("origin", origin));
        assert_eq!(ask.to(&service).await.status, status, "{host} from {origin:?}");
    }
}

#[tokio::test]
async fn any_host_does_not_mean_any_origin() {
    let (service, ask) = (Fixture::new().service.allow_any_host(), list().header("host", "any.example"));
    assert_eq!(ask.clone().to(&service).await.status, 200);
    assert_eq!(ask.header("origin", "http://any.example").to(&service).await.status, 403);
}

#[test]
fn a_wildcard_is_not_taken_for_a_name() {
    let error = Fixture::new().service.allow_host("*.example").unwrap_err();
    assert!(error.to_string().contains("`*.example` is not a host"));
}

#[tokio::test]
async fn media_types_are_checked() {
    let service = Fixture::new().service;
    for (ask, status) in [
        (list().header("content-type", "Application/JSON; charset=utf-8"), 200),
        (list().header("content-type", "text/plain"), 415),
        (list().without("content-type"), 415),
        (list().header("accept", "*/*"), 200),
        (list().header("accept", "text/*;q=0.9,application/json"), 200),
        (list().without("accept"), 200),
        (list().header("accept", "application/json"), 200),
        (list().header("accept", "text/event-stream"), 406),
    ] {
        let headers = ask.0.headers().clone();
        assert_eq!(ask.to(&service).await.status, status, "{headers:?}");
    }
}

#[tokio::test]
async fn a_body_that_is_no_message_gets_400_and_harms_no_session() {
    let service = Fixture::new().service;
    let session = Session::open(&service, HANDSHAKE).await;
    let deep =
        format!(r#"{{"jsonrpc":"2.0","id":1,"method":"ping","params":{{"a":{}}}}}"#, "[".repeat(10_000));
    for (body, code) in
        [(" \n", -32600), ("{", -32700), ("7", -32600), (r#"{"id":1}"#, -32600), (&deep, -32600)]
    {
        assert_eq!(session.post(body).to(&service).await.error().await, (400, code), "{body:.20}");
        assert_eq!(Ask::post(body).to(&service).await.error().await, (400, code), "{body:.20}");
    }
    let saved = "\u{feff}{\r\n \"jsonrpc\": \"2.0\",\r\n \"id\": 1,\r\n \"method\": \"ping\"\r\n}\r\n";
    assert_eq!(session.post(saved).to(&service).await.json().await["result"], json!({}));
}
