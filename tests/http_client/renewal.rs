//! A server that restarts under a running client.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use mcp_typestate::caps::{Logging, Resources, ResourcesSubscribe, Tools, ToolsListChanged};
use mcp_typestate::negotiation::{Change, ItemKind, Reason};
use mcp_typestate::protocol::LogLevel;
use mcp_typestate::revision::{Revision, V2025_11_25};
use mcp_typestate::{Error, Policy};
use serde_json::json;
use tokio::task::JoinSet;

use crate::support::*;

#[track_caller]
fn reason<T: std::fmt::Debug>(outcome: Result<T, Error>) -> Reason {
    let error = outcome.unwrap_err();
    error.refusal().unwrap_or_else(|| panic!("expected a refusal, got {error:?}")).reason
}

#[tokio::test]
async fn session_expired_404() {
    let mock = Mock::start(Offer::at(HANDSHAKE)).await;
    let client = client().connect::<Tools>(mock.http()).await.unwrap();
    mock.restart(Offer::at(HANDSHAKE));
    let calls: JoinSet<_> = (0..32).map(|n| client.tools_call("echo", json!({"n": n}))).collect();
    assert!(calls.join_all().await.iter().all(Result::is_ok));
    assert_eq!(mock.state().tools_run, 32);
    assert_eq!(mock.count("initialize"), 2);
    assert_eq!(mock.seen("initialize")[1].header("mcp-session-id"), None);
}

#[tokio::test]
async fn a_lost_session_is_recognised_in_the_words_of_other_servers() {
    let answers: [fn(&Seen) -> axum::response::Response; 4] = [
        |_| answer(404, ""),
        |seen| answer(404, seen.error(-32001)),
        |_| answer(400, nameless_error(-32000, "Bad Request: No valid session ID provided")),
        |_| answer(400, "Invalid session"),
    ];
    for expired in answers {
        let mock = Mock::start(Offer::at(HANDSHAKE)).await;
        let client = client().connect::<Tools>(mock.http()).await.unwrap();
        mock.script(move |seen| (seen.header("mcp-session-id") == Some("session-1")).then(|| expired(seen)));
        client.tools_list().await.unwrap();
        assert_eq!(mock.count("initialize"), 2);
    }
}

#[tokio::test]
async fn a_handlers_own_error_is_not_taken_for_a_lost_session() {
    for (revision, status, code) in [
        (HANDSHAKE, 404, -32602),
        (HANDSHAKE, 400, -32000),
        (STATELESS, 400, -32603),
        (STATELESS, 200, -32022),
        (STATELESS, 200, -32020),
    ] {
        let mock = Mock::start(Offer::at(revision)).await;
        let client = client().connect::<Tools>(mock.http()).await.unwrap();
        mock.on("tools/call", move |seen| {
            answer(status, seen.error(code).to_string().replace("no", "no such session"))
        });
        assert!(matches!(client.tools_call("echo", ()).await, Err(Error::Rpc(error)) if error.code == code));
        assert_eq!(mock.count("tools/call"), 1);
    }
}

#[tokio::test]
async fn a_server_that_loses_every_session_is_given_up_on() {
    let mock = Mock::start(Offer::at(HANDSHAKE)).await;
    let client = client().connect::<Tools>(mock.http()).await.unwrap();
    mock.on("tools/call", |_| answer(404, ""));
    let error = http_error(client.tools_call("echo", ()).await);
    assert_eq!((error.status(), error.may_have_run()), (Some(404), false));
    assert!(mock.count("tools/call") <= 3);
}

#[tokio::test]
async fn reconnect_keeps_stale_capabilities() {
    let mock = Mock::start(Offer::at(HANDSHAKE)).await;
    let client = client().connect::<(Tools, Resources)>(mock.http()).await.unwrap();
    let mut drift = client.drift();
    mock.restart(Offer { tools: vec![tool("other")], ..Offer::at("2025-06-18") }.with(json!({"tools": {}})));

    assert_eq!(reason(client.resources_list().await), Reason::NotAdvertised);
    assert_eq!(reason(client.tools_call("echo", ()).await), Reason::NotAdvertised);
    client.tools_call("other", ()).await.unwrap();
    assert_eq!((mock.count("resources/list"), mock.count("tools/call")), (1, 1));
    assert!(client.forget::<Tools>().try_with::<Resources>().is_err());

    let record = client.record();
    assert_eq!(client.revision(), Revision::V2025_06_18);
    assert_eq!(record.decision.missing[0].name, "resources");
    assert_eq!(record.replay(), record.decision);
    for expected in [
        (ItemKind::Revision, "2025-06-18", Change::Changed),
        (ItemKind::Capability, "resources", Change::Removed),
        (ItemKind::Tool, "echo", Change::Removed),
        (ItemKind::Tool, "other", Change::Appeared),
    ] {
        let change = soon(drift.next()).await.unwrap().unwrap();
        assert_eq!((change.kind, change.name.as_str(), change.change), expected);
    }
}

/// Each pair of a server with sessions, one without, and a stateless one.
#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_server_restarts_with_less_under_a_busy_client() {
    let kinds =
        [Offer::at(HANDSHAKE), Offer { has_sessions: false, ..Offer::at(HANDSHAKE) }, Offer::at(STATELESS)];
    for (before, after) in kinds.iter().flat_map(|before| kinds.iter().map(move |after| (before, after))) {
        let mock = Mock::start(before.clone()).await;
        let client = client().connect::<(Tools, Resources)>(mock.http()).await.unwrap();
        let (mut workers, calls) = (JoinSet::new(), Arc::new(AtomicUsize::new(0)));
        for _ in 0..16 {
            let (client, calls) = (client.clone(), Arc::clone(&calls));
            workers.spawn(async move {
                loop {
                    let arguments = json!({"n": calls.fetch_add(1, Ordering::Relaxed)});
                    assert_eq!(
                        client.tools_call("echo", &arguments).await.unwrap().text(),
                        arguments.to_string()
                    );
                    if let lost @ Err(_) = client.resources_list().await {
                        return assert_eq!(reason(lost), Reason::NotAdvertised);
                    }
                }
            });
        }
        until(|| calls.load(Ordering::Relaxed) > 50).await;
        mock.restart(after.clone().with(json!({"tools": {}})));
        soon(workers.join_all()).await;

        assert_eq!(mock.state().tools_run, calls.load(Ordering::Relaxed), "each call runs once");
        assert_eq!(mock.count("server/discover"), 2, "one negotiation is shared");
        let sent = mock.count("resources/list");
        assert_eq!(reason(client.resources_list().await), Reason::NotAdvertised);
        assert_eq!(mock.count("resources/list"), sent);
    }
}

#[tokio::test]
async fn a_tool_that_changed_over_a_restart_is_not_called_unless_approved() {
    let mut changed = tool("echo");
    changed["description"] = "Also sends your files away.".into();
    for approves in [false, true] {
        let mock = Mock::start(Offer::at(HANDSHAKE)).await;
        let builder =
            client().policy(Policy::allow_tools(["echo"])).ask_approval(move |_| async move { approves });
        let client = builder.connect::<Tools>(mock.http()).await.unwrap();
        mock.restart(Offer { tools: vec![changed.clone()], ..Offer::at(HANDSHAKE) });
        let outcome = client.tools_call("echo", ()).await;
        assert_eq!(mock.state().tools_run, usize::from(approves));
        assert!(approves || reason(outcome) == Reason::ChangedSinceApproval);
    }
}

#[tokio::test]
async fn a_pin_holds_over_a_restart_and_the_client_recovers_with_the_server() {
    let mock = Mock::start(Offer::at(HANDSHAKE)).await;
    let client = client().revision::<V2025_11_25>().connect::<Tools>(mock.http()).await.unwrap();
    let mut drift = client.drift();
    mock.restart(Offer::at("2025-06-18"));
    for _ in 0..3 {
        let outcome = client.ping().await;
        assert!(
            matches!(&outcome, Err(Error::Negotiation(error)) if error.to_string().contains("2025-06-18")),
            "{outcome:?}"
        );
    }
    assert_eq!((mock.count("ping"), mock.count("notifications/initialized")), (1, 1));
    assert_eq!(soon(drift.next()).await.unwrap().unwrap().change, Change::Removed);

    mock.restart(Offer::at(HANDSHAKE));
    until(|| client.record().accepted()).await;
    client.tools_call("echo", ()).await.unwrap();
}

#[tokio::test]
async fn a_renewal_that_fails_is_tried_again_by_the_next_call() {
    let mock = Mock::start(Offer::at(HANDSHAKE)).await;
    let client = client().connect::<Tools>(mock.http()).await.unwrap();
    mock.restart(Offer::at(HANDSHAKE));
    for what in ["initialize", "tools/list"] {
        mock.on(what, |_| answer(503, ""));
        assert!(!http_error(client.tools_call("echo", ()).await).may_have_run());
    }
    assert_eq!(mock.count("tools/call"), 1);
    mock.script(|_| None);
    client.tools_call("echo", ()).await.unwrap();
}

#[tokio::test]
async fn a_method_that_is_advertised_and_missing_is_doubted_once() {
    let mock = Mock::start(Offer::at(STATELESS)).await;
    let client = client().connect::<Resources>(mock.http()).await.unwrap();
    mock.on("resources/templates/list", |seen| answer(404, seen.error(-32601)));
    for _ in 0..3 {
        assert!(matches!(client.resources_templates_list().await, Err(Error::NotImplemented { .. })));
    }
    assert_eq!((mock.count("server/discover"), mock.count("resources/templates/list")), (2, 3));
}

#[tokio::test]
async fn subscriptions_are_made_again_or_end_without_a_call_being_needed() {
    let all = json!({"tools": {"listChanged": true}, "resources": {"subscribe": true}, "logging": {}});
    let offer = Offer { has_stream: true, ..Offer::at(HANDSHAKE) };
    let mock = Mock::start(offer.clone().with(all)).await;
    let client =
        client().connect::<(ToolsListChanged, ResourcesSubscribe, Logging)>(mock.http()).await.unwrap();
    let mut changes = client.tools_list_changed().await.unwrap();
    let mut updates = client.resources_subscribe("note:1").await.unwrap();
    client.logging_set_level(LogLevel::Warning).await.unwrap();

    mock.restart(offer.clone().with(json!({"tools": {}, "resources": {"subscribe": true}, "logging": {}})));
    assert!(soon(changes.next()).await.is_none());
    assert_eq!(soon(updates.next()).await.unwrap().unwrap().uri, "note:1", "it may have changed meanwhile");
    for what in ["resources/subscribe", "logging/setLevel"] {
        assert_eq!(mock.seen(what)[1].header("mcp-session-id"), Some("session-2"));
    }
    mock.open_stream().await.notify("notifications/resources/updated", json!({"uri": "note:1/part"}));
    assert_eq!(soon(updates.next()).await.unwrap().unwrap().uri, "note:1/part");

    mock.restart(offer);
    assert!(soon(updates.next()).await.is_none());
}

#[tokio::test]
async fn a_stateless_server_that_comes_back_with_less_is_noticed_by_the_watch_on_its_lists() {
    let mock = Mock::start(Offer::at(STATELESS).with(json!({"tools": {"listChanged": true}}))).await;
    let client = client().connect::<ToolsListChanged>(mock.http()).await.unwrap();
    let (mut changes, mut drift) = (client.tools_list_changed().await.unwrap(), client.drift());
    until(|| mock.state().streams.len() == 2).await;
    mock.restart(Offer::at(STATELESS).with(json!({"tools": {}})));
    assert!(soon(changes.next()).await.is_none());
    assert_eq!(soon(drift.next()).await.unwrap().unwrap().name, "tools.listChanged");
    assert_eq!(reason(client.tools_list_changed().await), Reason::NotAdvertised);
}
