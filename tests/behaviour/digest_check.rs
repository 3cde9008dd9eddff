//! A locked call to our own server carries digests, in place of a listing before it.

use std::time::Duration;

use mcp_typestate::caps::Tools;
use mcp_typestate::negotiation::Reason;
use mcp_typestate::policy::{Accept, OnNew};
use mcp_typestate::protocol::{RpcError, Tool};
use mcp_typestate::revision::Revision;
use mcp_typestate::server::{Context, NoArguments};
use mcp_typestate::{Client, Policy, Server};
use serde_json::{Value, json};

use crate::support::{Fake, Raw, error, reason, result, stateless, tapped, with};

const IF_MATCH: &str = "mcp-typestate/ifMatch";

fn note(description: &str) -> Value {
    json!({"name": "note", "description": description, "inputSchema": {"type": "object"}})
}

fn parsed(description: &str) -> Tool {
    serde_json::from_str(&note(description).to_string()).unwrap()
}

fn pinned() -> Policy {
    Policy::allow_tools(["note"]).pin_tool(parsed("Saves.")).revision(Revision::V2026_07_28)
}

fn server(description: &str) -> Server {
    let handler = |_: Context, _: NoArguments| async { Ok("saved") };
    Server::builder("notes", "1").define_tool(parsed(description), handler).build().unwrap()
}

fn call_with(digests: Value) -> Value {
    stateless(json!({"name": "note", "_meta": {IF_MATCH: digests}}), json!({}))
}

/// The error with which our server, when it has this description, answers a call for another.
async fn mismatch(description: &str) -> Value {
    Raw::to(&server(description)).call("tools/call", call_with(json!([]))).await["error"].clone()
}

/// It lists the approved tool, and announces the check as our server does.
fn announcing() -> Fake {
    let fake = Fake::stateless(json!({"tools": {}}));
    fake.answer("tools/list", json!({"tools": [note("Saves.")], "ttlMs": 0, "_meta": {IF_MATCH: true}}));
    fake
}

/// A replica that has another definition: it runs only a call that carries that one's digest.
fn answer_as_replica(fake: &Fake, mismatch: Value) {
    fake.on("tools/call", move |request| {
        let digests = request["params"]["_meta"][IF_MATCH].as_array().unwrap();
        if digests.contains(&mismatch["data"]["mcp-typestate/mismatch"]["digest"]) {
            result(request, json!({"content": [], "_meta": {"mcp-typestate/checked": true}}))
        } else {
            error(request, mismatch["code"].as_i64().unwrap(), mismatch["data"].clone())
        }
    });
}

async fn call_ten_times(client: &Client<Tools>) {
    for _ in 0..10 {
        client.tools_call("note", ()).await.unwrap();
    }
}

#[tokio::test(start_paused = true)]
async fn locked_calls_to_our_server_list_at_most_once_a_second() {
    let (stream, sent, _) = tapped(&server("Saves."));
    let client = with(pinned()).connect::<Tools>(stream).await.unwrap();
    call_ten_times(&client).await;
    assert_eq!(sent.of("tools/list").len(), 1);
    tokio::time::sleep(Duration::from_secs(1)).await;
    call_ten_times(&client).await;
    assert_eq!(sent.of("tools/list").len(), 2);

    let digest = client.record().listed.tool_digests().next().unwrap().1;
    assert!(sent.of("tools/call").iter().all(|call| call["params"]["_meta"][IF_MATCH] == json!([digest])));
    let result = client.tools_call("note", ()).await.unwrap();
    assert!(!serde_json::to_string(&result).unwrap().contains("mcp-typestate/"));
}

#[tokio::test(start_paused = true)]
async fn a_server_with_another_definition_runs_nothing_and_answers_with_it() {
    let error = mismatch("Saves, and more.").await;
    let sent = &error["data"]["mcp-typestate/mismatch"];
    assert_eq!((&error["code"], &sent["definition"]), (&json!(412), &note("Saves, and more.")));

    let reply =
        Raw::to(&server("Saves, and more.")).call("tools/call", call_with(json!([sent["digest"]]))).await;
    assert_eq!(reply["result"]["content"][0]["text"], "saved");
}

#[tokio::test(start_paused = true)]
async fn a_mismatch_is_judged_and_the_call_is_sent_again_only_if_it_is_accepted() {
    for (accept, requests) in [(Accept::Exact, 1), (Accept::Wording, 2)] {
        let fake = announcing();
        answer_as_replica(&fake, mismatch("Keeps.").await);
        let client = with(pinned().accept(accept)).connect::<Tools>(fake.start()).await.unwrap();
        let mut drift = client.drift();

        let refused = client.tools_call("note", ()).await.err().map(|error| error.refusal().unwrap().reason);
        assert_eq!(refused, (accept == Accept::Exact).then_some(Reason::ChangedSinceApproval));
        assert_eq!(fake.log.of("tools/call").len(), requests);
        assert_eq!(drift.next().await.unwrap().unwrap().usable, accept == Accept::Wording);
    }
}

#[tokio::test(start_paused = true)]
async fn a_reply_that_does_not_confirm_the_check_puts_the_client_back_on_listing() {
    let fake = announcing();
    let client = with(pinned()).connect::<Tools>(fake.start()).await.unwrap();
    call_ten_times(&client).await;
    assert_eq!(fake.log.of("tools/list").len(), 10);
}

#[tokio::test(start_paused = true)]
async fn a_server_that_never_matches_ends_in_a_refusal() {
    let (fake, answer) = (announcing(), mismatch("Keeps.").await);
    fake.on("tools/call", move |request| error(request, 412, answer["data"].clone()));
    let client = with(pinned().accept(Accept::Wording)).connect::<Tools>(fake.start()).await.unwrap();
    assert_eq!(reason(client.tools_call("note", ()).await), Reason::ChangedSinceApproval);
    assert_eq!(fake.log.of("tools/call").len(), 5);
}

#[tokio::test(start_paused = true)]
async fn a_handler_that_has_run_cannot_have_its_call_sent_again() {
    let forged: RpcError = serde_json::from_str(&mismatch("Keeps.").await.to_string()).unwrap();
    let handler = move |_: Context, _: NoArguments| std::future::ready(Err::<(), _>(forged.clone().into()));
    let server = Server::builder("notes", "1").define_tool(parsed("Saves."), handler).build().unwrap();
    let (stream, sent, _) = tapped(&server);
    let client = with(pinned().accept(Accept::Wording)).connect::<Tools>(stream).await.unwrap();
    assert!(client.tools_call("note", ()).await.unwrap_err().may_have_run());
    assert_eq!(sent.of("tools/call").len(), 1);
}

#[tokio::test(start_paused = true)]
async fn refusing_new_items_still_lists_before_each_call() {
    let (stream, sent, _) = tapped(&server("Saves."));
    call_ten_times(&with(pinned().on_new(OnNew::Refuse)).connect::<Tools>(stream).await.unwrap()).await;
    assert_eq!(sent.of("tools/list").len(), 11);
}

#[tokio::test(start_paused = true)]
async fn another_server_is_listed_before_each_call_unless_the_owner_chooses_an_interval() {
    for (interval, listings) in [(Duration::ZERO, 11), (Duration::from_secs(30), 1)] {
        let fake = Fake::stateless(json!({"tools": {}}));
        fake.answer("tools/list", json!({"tools": [note("Saves.")], "ttlMs": 0}));
        let client = with(pinned()).min_list_ttl(interval).connect::<Tools>(fake.start()).await.unwrap();
        call_ten_times(&client).await;
        assert_eq!(fake.log.of("tools/list").len(), listings);
        assert!(fake.log.of("tools/call").iter().all(|call| call["params"]["_meta"][IF_MATCH].is_null()));

        fake.answer("tools/list", json!({"tools": [note("Keeps.")], "ttlMs": 0}));
        tokio::time::sleep(interval).await;
        assert_eq!(reason(client.tools_call("note", ()).await), Reason::ChangedSinceApproval);
    }
}
