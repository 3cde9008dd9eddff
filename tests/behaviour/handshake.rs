//! How a client meets a server: eras, counter-offers and the steps.

use std::time::Duration;

use mcp_typestate::caps::{Prompts, Resources, Tools};
use mcp_typestate::revision::{Between, Revision, V2025_03_26, V2025_06_18, V2025_11_25, V2026_07_28};
use mcp_typestate::server::{Context, NoArguments};
use mcp_typestate::{Error, Server};
use serde_json::{Value, json};

use crate::support::{Fake, Raw, at, client, error, greeting, line, result, settle, tapped, tool};

fn server() -> mcp_typestate::server::ServerBuilder {
    Server::builder("s", "1")
        .tool("t", "", |cx: Context, _: NoArguments| async move { Ok(cx.revision().to_string()) })
}

#[tokio::test(start_paused = true)]
async fn one_server_speaks_all_five_revisions() {
    let server = server().build().unwrap();
    for &revision in Revision::ALL {
        let (stream, sent, _) = tapped(&server);
        let client = at(revision).connect::<Tools>(stream).await.unwrap();
        assert_eq!(client.tools_call("t", ()).await.unwrap().text(), revision.as_str());
        let opening: &[&str] = if revision.has_handshake() {
            &["initialize", "notifications/initialized"]
        } else {
            &["server/discover"]
        };
        assert_eq!(sent.methods(), [opening, &["tools/list", "tools/call"]].concat());
    }
}

#[tokio::test(start_paused = true)]
async fn a_pinned_server_and_a_client_with_a_range_meet_or_name_both_versions() {
    let old = server().revision::<V2025_03_26>().build().unwrap();
    assert_eq!(client().connect::<Tools>(old.in_memory()).await.unwrap().revision(), Revision::V2025_03_26);
    let (stream, sent, _) = tapped(&old);
    let message = client()
        .revision::<Between<V2025_06_18, V2025_11_25>>()
        .connect::<()>(stream)
        .await
        .unwrap_err()
        .to_string();
    assert!(message.contains("2025-06-18 to 2025-11-25") && message.contains("2025-03-26"), "{message}");
    assert_eq!(sent.methods(), ["initialize"]);

    let message =
        client().revision::<V2026_07_28>().connect::<()>(old.in_memory()).await.unwrap_err().to_string();
    assert!(message.contains("2026-07-28") && message.contains("2025-11-25 or older"), "{message}");

    let new = server().revision::<V2026_07_28>().build().unwrap();
    let refusal = client().revision::<V2025_11_25>().connect::<()>(new.in_memory()).await.unwrap_err();
    assert!(
        matches!(refusal.error(), Error::Negotiation(_)) && refusal.to_string().contains("2026-07-28"),
        "{refusal}"
    );
    assert_eq!(
        client().skip_probe().connect::<Tools>(new.in_memory()).await.unwrap().revision(),
        Revision::V2026_07_28
    );
}

#[tokio::test(start_paused = true)]
async fn a_failed_narrowing_can_be_tried_again_and_initialized_is_sent_once() {
    let fake = Fake::handshake(json!({"resources": {}}));
    let negotiated = client().skip_probe().negotiate(fake.start()).await.unwrap();
    assert!(negotiated.record().decision.effective.contains("resources"));
    let refused = negotiated.narrow::<(Resources, Prompts)>().await.unwrap_err();
    assert_eq!(refused.error().missing()[0].name, "prompts");
    settle().await;
    assert_eq!(fake.log.methods(), ["initialize"]);

    let _client = refused.into_negotiated().narrow::<Resources>().await.unwrap();
    settle().await;
    assert_eq!(fake.log.methods(), ["initialize", "notifications/initialized"]);
}

#[tokio::test(start_paused = true)]
async fn peer_case_server_without_tools_capability() {
    let fake = Fake::handshake(json!({"prompts": {}}));
    let client = client().connect::<Prompts>(fake.start()).await.unwrap();
    assert_eq!(
        client.try_with::<Tools>().unwrap_err().to_string(),
        "the capability `tools` is not advertised"
    );
    settle().await;
    assert!(fake.log.of("tools/list").is_empty());
}

#[tokio::test(start_paused = true)]
async fn peer_case_server_omits_tools_but_serves_them() {
    let fake = Fake::handshake(json!({}));
    fake.tools([tool("find")]);
    assert_eq!(client().connect::<Tools>(fake.start()).await.unwrap_err().missing()[0].name, "tools");

    let client =
        client().dangerously_assume_advertised::<Tools>().connect::<Tools>(fake.start()).await.unwrap();
    assert_eq!(client.tools_list().await.unwrap()[0].name, "find");
    assert!(client.record().assumed.contains("tools") && client.record().warnings[0].contains("assumed"));
}

#[tokio::test(start_paused = true)]
async fn peer_case_notification_before_initialize_result_and_stdout_banner() {
    let fake = Fake::default();
    fake.on("initialize", |request| {
        let noise = "\u{feff}demo server starting\r\n\n[info] ready\n42\n{\"level\":30,\"id\":2,\"error\":\"none\"}\n{\"method\":\"GET\"}\n";
        let early = line(json!({"jsonrpc": "2.0", "method": "notifications/resources/list_changed"}));
        let ping = line(json!({"jsonrpc": "2.0", "id": "p", "method": "ping"}));
        [noise.as_bytes(), b"\xff\xfe\n", &early, &ping, &result(request, greeting("2025-11-25", json!({"resources": {}})))].concat()
    });
    let client = client().connect::<Resources>(fake.start()).await.unwrap();
    assert_eq!(
        client.record().warnings,
        ["6 line(s) of the server's output were not JSON-RPC, and were skipped"]
    );
    settle().await;
    assert_eq!(fake.log.reply_to("p")["result"], json!({}));
}

#[tokio::test(start_paused = true)]
async fn an_unanswered_handshake_times_out_and_shows_what_was_skipped() {
    let fake = Fake::default();
    fake.ignore("server/discover").on("initialize", |_| b"Password: \x1b[2J\n".to_vec());
    let failure = client().timeout(Duration::from_secs(5)).connect::<()>(fake.start()).await.unwrap_err();
    assert!(matches!(failure.error(), Error::Timeout { method, .. } if method == "initialize"));
    assert!(failure.to_string().ends_with("| Password: \\u{1b}[2J"), "{failure}");
    assert!(fake.log.of("notifications/cancelled").is_empty());
}

#[tokio::test(start_paused = true)]
async fn peer_case_discover_rejected_with_other_error() {
    let rejections: [fn(&Value) -> Vec<u8>; 6] = [
        |request| error(request, -32602, Value::Null),
        |request| error(request, -32000, Value::Null),
        |_| error(&json!({"id": null}), -32600, Value::Null),
        |request| result(request, json!({})),
        |request| line(json!({"jsonrpc": "2.0", "id": request["id"], "error": "unknown"})),
        |request| error(request, -32022, json!({"supported": ["2025-11-25"], "requested": "2026-07-28"})),
    ];
    for rejection in rejections {
        let (fake, began) = (Fake::handshake(json!({})), tokio::time::Instant::now());
        fake.on("server/discover", rejection);
        assert_eq!(client().connect::<()>(fake.start()).await.unwrap().revision(), Revision::V2025_11_25);
        assert_eq!(began.elapsed(), Duration::ZERO);
    }
}

#[tokio::test(start_paused = true)]
async fn a_server_of_a_later_revision_is_refused_without_a_fallback() {
    let fake = Fake::handshake(json!({}));
    fake.on("server/discover", |request| {
        error(request, -32022, json!({"supported": ["2031-01-01"], "requested": "2026-07-28"}))
    });
    assert!(client().connect::<()>(fake.start()).await.unwrap_err().to_string().contains("2031-01-01"));
    assert_eq!(fake.log.methods(), ["server/discover"]);
}

#[tokio::test(start_paused = true)]
async fn an_ignored_probe_falls_back_after_its_own_timeout() {
    let (fake, began) = (Fake::handshake(json!({})), tokio::time::Instant::now());
    fake.ignore("server/discover");
    client().probe_timeout(Duration::from_millis(700)).connect::<()>(fake.start()).await.unwrap();
    assert_eq!(began.elapsed(), Duration::from_millis(700));
}

#[tokio::test(start_paused = true)]
async fn a_server_that_starts_after_the_probe_has_timed_out_is_still_discovered() {
    let (server, (ours, theirs)) =
        (server().revision::<V2026_07_28>().build().unwrap(), mcp_typestate::transport::pair());
    tokio::spawn(async move {
        tokio::time::sleep(Duration::from_secs(20)).await;
        server.serve(theirs).await
    });
    assert_eq!(client().connect::<Tools>(ours).await.unwrap().revision(), Revision::V2026_07_28);
}

#[tokio::test(start_paused = true)]
async fn a_counter_offer_that_comes_as_an_error_is_taken_up() {
    let fake = Fake::default();
    fake.on("initialize", |request| match request["params"]["protocolVersion"].as_str() {
        Some("2024-11-05") => result(request, json!({"protocolVersion": "2024-11-05", "capabilities": {}})),
        _ => error(request, -32602, json!({"supported": ["2024-11-05"]})),
    });
    assert_eq!(client().connect::<()>(fake.start()).await.unwrap().revision(), Revision::V2024_11_05);
}

#[tokio::test(start_paused = true)]
async fn a_slow_server_may_refuse_initialize_before_it_answers_the_probe() {
    let fake = Fake::default();
    fake.ignore("server/discover");
    let connecting = tokio::spawn(client().probe_timeout(Duration::from_secs(2)).connect::<()>(fake.start()));
    tokio::time::sleep(Duration::from_secs(3)).await;
    assert_eq!(fake.log.methods(), ["server/discover", "initialize"]);
    fake.send(json!({"id": 1, "result": {"supportedVersions": ["2026-07-28"], "capabilities": {}}})).await;
    assert_eq!(connecting.await.unwrap().unwrap().revision(), Revision::V2026_07_28);
}

#[tokio::test(start_paused = true)]
async fn a_late_refusal_of_the_probe_without_an_id_is_not_taken_for_one_of_initialize() {
    let fake = Fake::default();
    fake.ignore("server/discover").on("initialize", |request| {
        let late = error(&json!({"id": null}), -32600, Value::Null);
        [late, result(request, greeting("2025-11-25", json!({})))].concat()
    });
    assert_eq!(client().connect::<()>(fake.start()).await.unwrap().revision(), Revision::V2025_11_25);
}

#[tokio::test(start_paused = true)]
async fn a_server_without_a_handshake_asks_for_the_meta_of_a_bare_ping() {
    let mut raw = Raw::to(&server().revision::<V2026_07_28>().build().unwrap());
    assert_eq!(raw.code("ping", json!({})).await, -32602);
}

#[tokio::test(start_paused = true)]
async fn an_older_revision_that_is_agreed_only_because_the_server_was_slow_is_warned_of() {
    let (server, (ours, theirs)) = (server().build().unwrap(), mcp_typestate::transport::pair());
    tokio::spawn(async move {
        tokio::time::sleep(Duration::from_secs(20)).await;
        server.serve(theirs).await
    });
    let client = client().connect::<Tools>(ours).await.unwrap();
    assert_eq!(client.revision(), Revision::V2025_11_25);
    assert!(client.record().warnings[0].starts_with("the server also speaks 2026-07-28"));
}
