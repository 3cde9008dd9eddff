//! A service in axum, behind middleware that names the caller.

use axum::Router;
use axum::extract::Request;
use axum::middleware::map_request;
use mcp_typestate::server::Caller;
use serde_json::json;

use crate::fixture::{Fixture, Plan};
use crate::support::{Ask, HANDSHAKE, Session, accept, tool};

fn app() -> Router {
    async fn authenticate(mut request: Request) -> Request {
        if let Some(user) = request.headers().get("x-user").cloned() {
            let plan = Plan(if request.headers().contains_key("x-paid") { "paid" } else { "free" });
            request.extensions_mut().insert(Caller::new(user.to_str().unwrap()));
            request.extensions_mut().insert(plan);
        }
        request
    }
    Router::new().nest_service("/mcp", Fixture::new().service).layer(map_request(authenticate))
}

#[tokio::test]
async fn a_handler_reads_what_was_attached_to_its_own_request() {
    let (app, whoami) = (app(), Ask::call("whoami", json!({})));
    assert_eq!(whoami.clone().to(&app).await.text().await, "None on None");
    assert_eq!(whoami.header("x-user", "a").to(&app).await.text().await, r#"Some("a") on Some("free")"#);

    let session = Session::of(&Ask::initialize(HANDSHAKE).header("x-user", "a").to(&app).await);
    let upgraded = session.call(tool("whoami", json!({}))).header("x-user", "a").header("x-paid", "1");
    assert_eq!(upgraded.to(&app).await.text().await, r#"Some("a") on Some("paid")"#);
}

#[tokio::test]
async fn a_session_serves_only_the_caller_who_opened_it() {
    let app = app();
    let session = Session::of(&Ask::initialize(HANDSHAKE).header("x-user", "a").to(&app).await);
    for (ask, status) in [(session.ping(), 200), (session.get(), 200), (session.delete(), 204)] {
        assert_eq!(ask.clone().to(&app).await.status, 404);
        assert_eq!(ask.clone().header("x-user", "b").to(&app).await.status, 404);
        assert_eq!(ask.header("x-user", "a").to(&app).await.status, status);
    }
}

#[tokio::test]
async fn a_request_state_serves_only_the_caller_who_got_it() {
    let (app, mut params) = (app(), tool("interview", json!({"n": 1})));
    let first = Ask::stateless("tools/call", params.clone()).header("x-user", "a").to(&app).await;
    params["requestState"] = first.json().await["result"]["requestState"].take();
    params["inputResponses"] = json!({"q0": accept("yes")});
    let retry = Ask::stateless("tools/call", params);
    assert_eq!(retry.clone().to(&app).await.error().await, (200, -32602));
    assert_eq!(retry.clone().header("x-user", "b").to(&app).await.error().await, (200, -32602));
    assert_eq!(retry.header("x-user", "a").to(&app).await.text().await, "yes");
}
