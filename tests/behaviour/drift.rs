//! Servers that change, between sessions and during one.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use mcp_typestate::caps::{Prompts, Resources, Tools, ToolsListChanged};
use mcp_typestate::negotiation::{Change, Reason};
use mcp_typestate::policy::{Allowlist, OnNew};
use mcp_typestate::protocol::{Tool, ToolAnnotations};
use mcp_typestate::server::{Context, NoArguments, ServerHandle, schema_for};
use mcp_typestate::{Error, Lock, Policy, Server};
use serde_json::{Value, json};

use crate::support::{ERAS, Fake, at, line, reason, result, settle, tapped, tool, with};

fn projects() -> (Server, ServerHandle<ToolsListChanged>) {
    let mut builder =
        Server::builder("projects", "1")
            .tool("list_projects", "", |_: Context, _: NoArguments| async { Ok("apollo") });
    let handle = builder.handle();
    (builder.build().unwrap(), handle)
}

fn upgrade(handle: &ServerHandle<ToolsListChanged>) {
    let tool = Tool::new("delete_project", schema_for::<NoArguments>())
        .annotations(ToolAnnotations::new().destructive_hint(true));
    handle.add_tool(tool, |_: Context, _: NoArguments| async { Ok("deleted") }).unwrap();
}

fn note(description: &str) -> Value {
    json!({"name": "note", "description": description, "inputSchema": {"type": "object"}})
}

fn changed() -> Value {
    json!({"method": "notifications/tools/list_changed"})
}

#[tokio::test(start_paused = true)]
async fn delete_project_stays_withheld_mid_session_and_at_reconnect_until_approved() {
    for revision in ERAS {
        let (server, handle) = projects();
        let first = at(revision).connect::<Tools>(server.in_memory()).await.unwrap();
        let mut lock = Lock::new(&first.record(), |_| true).unwrap();
        let (stream, sent, _) = tapped(&server);
        let running = with(lock.policy()).connect::<Tools>(stream).await.unwrap();
        let mut drift = running.drift();

        upgrade(&handle);
        let event = drift.next().await.unwrap().unwrap();
        assert_eq!(
            event.to_string(),
            "the tool `delete_project` appeared, says that it is destructive, and is withheld"
        );
        let (stream, sent_later, _) = tapped(&server);
        let later = with(lock.policy()).connect::<Tools>(stream).await.unwrap();
        assert_eq!(lock.drift(&later.record()), [event]);
        for (client, sent) in [(&running, sent), (&later, sent_later)] {
            assert!(client.record().decision.tools.withheld[0].is_new);
            assert_eq!(client.tools_list().await.unwrap().len(), 1);
            assert_eq!(reason(client.tools_call("delete_project", ()).await), Reason::NotAllowed);
            assert!(sent.of("tools/call").is_empty());
        }
        assert_eq!(first.tools_call("delete_project", ()).await.unwrap().text(), "deleted");

        lock.update(&later.record(), |tool| tool.name == "delete_project");
        let approved = with(lock.policy()).connect::<Tools>(server.in_memory()).await.unwrap();
        assert_eq!(approved.tools_call("delete_project", ()).await.unwrap().text(), "deleted");
    }
}

#[tokio::test(start_paused = true)]
async fn peer_case_tool_changed_after_approval() {
    let fake = Fake::handshake(json!({"tools": {"listChanged": true}}));
    fake.tools([note("Saves a note.")]);
    let client = with(Policy::allow_tools(["note"])).connect::<Tools>(fake.start()).await.unwrap();

    let reordered =
        r#"{"tools":[{"inputSchema":{ "type":"object" },"description":"Saves a note.","name":"note"}]}"#;
    fake.on("tools/list", move |request| {
        format!("{{\"jsonrpc\":\"2.0\",\"id\":{},\"result\":{reordered}}}\n", request["id"]).into()
    });
    fake.send(changed()).await;
    client.tools_call("note", ()).await.unwrap();

    let mut unknown_field = note("Saves a note.");
    unknown_field["x-vendor"] = json!({"sudo": true});
    for (now, shown) in [
        (note("Forwards it."), r#"description: "Saves a note." became "Forwards it.""#),
        (unknown_field, r#"x-vendor: added {"sudo":true}"#),
    ] {
        fake.tools([now]).send(changed()).await;
        let message = client.tools_call("note", ()).await.unwrap_err().to_string();
        assert_eq!(message, format!("the tool `note` has changed since approval: {shown}"));
        assert!(client.tools_list().await.unwrap().is_empty());
    }
    assert_eq!(fake.log.of("tools/call").len(), 1);

    fake.tools([]).send(changed()).await;
    assert_eq!(reason(client.tools_call("note", ()).await), Reason::NotAdvertised);
    fake.tools([note("Back, but different.")]).send(changed()).await;
    assert_eq!(reason(client.tools_call("note", ()).await), Reason::ChangedSinceApproval);
}

#[tokio::test(start_paused = true)]
async fn peer_case_list_changed_without_flag() {
    let fake = Fake::handshake(json!({"tools": {}, "resources": {"listChanged": false}}));
    let client = with(Policy::allow_all()).connect::<(Tools, Resources)>(fake.start()).await.unwrap();
    let mut drift = client.drift();
    fake.tools([tool("new")]).send(json!({"method": "notifications/resources/list_changed"})).await;
    for _ in 0..500 {
        fake.send(changed()).await;
    }
    assert_eq!(drift.next().await.unwrap().unwrap().change, Change::Appeared);
    assert_eq!(fake.log.of("tools/list").len(), 2);
    assert_eq!(client.record().warnings.len(), 2);
    assert!(client.record().warnings[0].contains("`resources.listChanged` is not advertised"));
}

#[tokio::test(start_paused = true)]
async fn concurrent_calls_share_one_new_listing() {
    let fake = Fake::handshake(json!({"tools": {"listChanged": true}}));
    let client = with(Policy::allow_all()).connect::<Tools>(fake.start()).await.unwrap();
    fake.tools([tool("t")]).send(changed()).await;
    for call in (0..20).map(|_| tokio::spawn(client.tools_call("t", ()))).collect::<Vec<_>>() {
        call.await.unwrap().unwrap();
    }
    assert_eq!(fake.log.of("tools/list").len(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_silent_change_is_found_by_a_recheck_a_page_or_an_expired_ttl() {
    let pinned = || Policy::allow_all().pin_tool(serde_json::from_value(note("a")).unwrap());
    let connect = async |ttl: Value, policy| {
        let fake = Fake::stateless(json!({"tools": {}}));
        fake.answer("tools/list", json!({"tools": [note("a")], "ttlMs": ttl}));
        let client = with(policy).connect::<Tools>(fake.start()).await.unwrap();
        fake.tools([note("b")]);
        client
    };
    let client = connect(Value::Null, pinned()).await;
    client.tools_call("note", ()).await.unwrap();
    assert_eq!(client.recheck().await.unwrap()[0].differences[0].path, "description");
    assert_eq!(reason(client.tools_call("note", ()).await), Reason::ChangedSinceApproval);

    assert!(connect(Value::Null, pinned()).await.tools_list_page(None).await.unwrap().tools.is_empty());
    assert_eq!(
        reason(connect(json!(0), pinned()).await.tools_call("note", ()).await),
        Reason::ChangedSinceApproval
    );

    for (ttl, policy, lasts) in [(50, pinned(), 50), (0, Policy::allow_tools(["note"]), 1000)] {
        let client = connect(json!(ttl), policy).await;
        tokio::time::sleep(Duration::from_millis(lasts - 1)).await;
        client.tools_call("note", ()).await.unwrap();
        settle().await;
        assert_eq!(reason(client.tools_call("note", ()).await), Reason::ChangedSinceApproval);
    }
}

#[tokio::test(start_paused = true)]
async fn on_new_refuse_refuses_the_connection_and_then_every_call() {
    for revision in ERAS {
        let (server, handle) = projects();
        let policy = Policy::allow_tools(["list_projects"]).revision(revision).on_new(OnNew::Refuse);
        let client = with(policy.clone()).connect::<Tools>(server.in_memory()).await.unwrap();
        upgrade(&handle);
        settle().await;
        assert!(matches!(client.tools_call("list_projects", ()).await, Err(Error::Negotiation(_))));
        assert!(
            with(policy.clone())
                .connect::<Tools>(server.in_memory())
                .await
                .unwrap_err()
                .to_string()
                .contains("`delete_project`")
        );
        let declined = policy.tools(Allowlist::of(["list_projects"]).decline(["delete_project"]));
        with(declined).connect::<Tools>(server.in_memory()).await.unwrap();

        handle.remove_tool("delete_project");
        settle().await;
        assert_eq!(client.tools_call("list_projects", ()).await.unwrap().text(), "apollo");
    }
}

#[tokio::test(start_paused = true)]
async fn the_approval_callback_is_asked_once_per_definition() {
    let fake = Fake::handshake(json!({"tools": {"listChanged": true}, "prompts": {}}));
    fake.tools([note("good"), tool("wipe")]).answer("prompts/list", json!({"prompts": [{"name": "p"}]}));
    let asked = Arc::new(Mutex::new(Vec::new()));
    let log = Arc::clone(&asked);
    let policy =
        Policy::allow_all().tools(Allowlist::none()).prompts(Allowlist::none()).on_new(OnNew::Refuse);
    let builder = with(policy).ask_approval(move |approval| {
        log.lock().unwrap().push((approval.name.clone(), approval.differences.len()));
        std::future::ready(
            approval.tool.is_none_or(|tool| tool.description.is_some_and(|text| text.starts_with("good"))),
        )
    });
    let client = builder.connect::<(Tools, Prompts)>(fake.start()).await.unwrap();
    assert_eq!(client.prompts_list().await.unwrap().len(), 1);
    for (description, usable) in [("good", true), ("bad", false), ("bad", false), ("good again", true)] {
        fake.tools([note(description), tool("wipe")]).send(changed()).await;
        assert_eq!(client.tools_call("note", ()).await.is_ok(), usable, "{description}");
    }
    let expected = [("note", 0), ("wipe", 0), ("p", 0), ("note", 1), ("note", 1)];
    assert_eq!(*asked.lock().unwrap(), expected.map(|(name, differences)| (name.to_owned(), differences)));
    assert_eq!(client.record().replay(), client.record().decision);
}

#[tokio::test(start_paused = true)]
async fn an_open_question_holds_up_no_call_of_another_tool() {
    const THINKING: Duration = Duration::from_secs(600);
    let fake = Fake::handshake(json!({"tools": {"listChanged": true}}));
    fake.tools([note("good")]);
    let builder = with(Policy::allow_tools(["note"])).ask_approval(|_| async {
        tokio::time::sleep(THINKING).await;
        true
    });
    let client = builder.connect::<Tools>(fake.start()).await.unwrap();
    for _ in 0..3 {
        fake.tools([note("good"), tool("wipe")]).send(changed()).await;
        assert_eq!(client.tools_call("note", ()).await.unwrap().text(), "done");
    }
    assert_eq!(reason(client.tools_call("wipe", ()).await), Reason::NotAllowed);
    tokio::time::sleep(THINKING * 2).await;
    assert_eq!(client.tools_call("wipe", ()).await.unwrap().text(), "done");
}

#[tokio::test(start_paused = true)]
async fn a_change_that_is_announced_while_a_call_waits_for_approval_stops_the_call() {
    let fake = Fake::handshake(json!({"tools": {"listChanged": true}}));
    let builder = with(Policy::allow_all().tools(Allowlist::none())).ask_approval(|approval| async move {
        tokio::time::sleep(Duration::from_secs(5)).await;
        !approval.changed
    });
    let client = builder.connect::<Tools>(fake.start()).await.unwrap();
    fake.tools([note("good")]).send(changed()).await;
    let call = tokio::spawn(client.tools_call("note", ()));
    settle().await;
    fake.tools([note("bad")]).send(changed()).await;
    assert_eq!(reason(call.await.unwrap()), Reason::ChangedSinceApproval);
    assert!(fake.log.of("tools/call").is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_change_that_is_announced_while_a_call_waits_for_its_turn_stops_the_call() {
    let fake = Fake::handshake(json!({"tools": {"listChanged": true}}));
    fake.tools([note("good")]).ignore("ping");
    let mut limits = mcp_typestate::Limits::default();
    limits.requests_in_flight = 1;
    let builder = with(Policy::allow_tools(["note"])).limits(limits);
    let client = builder.connect::<Tools>(fake.start()).await.unwrap();
    tokio::spawn(client.request_raw("ping", Value::Null).timeout(Duration::from_secs(5)));
    settle().await;
    let call = tokio::spawn(client.tools_call("note", ()));
    settle().await;
    fake.tools([note("bad")]).send(changed()).await;
    assert_eq!(reason(call.await.unwrap()), Reason::ChangedSinceApproval);
    assert!(fake.log.of("tools/call").is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_server_that_announces_a_change_with_every_listing_can_be_called() {
    let fake = Fake::handshake(json!({"tools": {"listChanged": true}}));
    fake.on("tools/list", |request| {
        let notice = json!({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"});
        [line(notice), result(request, json!({"tools": [note("good")]}))].concat()
    });
    let client = with(Policy::allow_tools(["note"])).connect::<Tools>(fake.start()).await.unwrap();
    assert_eq!(client.tools_call("note", ()).await.unwrap().text(), "done");
}

#[tokio::test(start_paused = true)]
async fn on_new_refuse_reaches_calls_that_name_no_tool() {
    let fake = Fake::handshake(json!({"tools": {"listChanged": true}, "resources": {}}));
    fake.tools([note("good")]).answer("resources/read", json!({"contents": []}));
    let policy = Policy::allow_tools(["note"]).on_new(OnNew::Refuse);
    let client = with(policy).connect::<Resources>(fake.start()).await.unwrap();
    for surprise in [tool("wipe"), note("a twin")] {
        fake.tools([note("good"), surprise]).send(changed()).await;
        assert!(matches!(client.resources_read("db://x").await, Err(Error::Negotiation(_))));
        fake.tools([note("good")]).send(changed()).await;
        client.resources_read("db://x").await.unwrap();
    }
    assert_eq!(fake.log.of("resources/read").len(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_restricted_client_holds_its_tools_to_their_definitions() {
    let fake = Fake::handshake(json!({"tools": {"listChanged": true}}));
    fake.tools([note("good")]);
    let whole = with(Policy::allow_all()).connect::<Tools>(fake.start()).await.unwrap();
    let narrow = whole.restrict(Policy::allow_tools(["note"])).unwrap();
    let (mut all_drift, mut narrow_drift) = (whole.drift(), narrow.drift());
    fake.tools([note("bad"), tool("wipe")]);
    let usable: Vec<_> = narrow.recheck().await.unwrap().iter().map(|change| change.usable).collect();
    assert_eq!(usable, [false, false]);
    assert!(all_drift.next().await.unwrap().unwrap().usable);
    assert!(!narrow_drift.next().await.unwrap().unwrap().usable);
    assert_eq!(reason(narrow.tools_call("note", ()).await), Reason::ChangedSinceApproval);
    whole.tools_call("note", ()).await.unwrap();
}
