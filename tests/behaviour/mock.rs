//! Mocks of lock files.

use std::panic::{AssertUnwindSafe, catch_unwind};

use mcp_typestate::caps::{Completions, Logging, Prompts, Resources};
use mcp_typestate::negotiation::{Change, ItemKind, Reason};
use mcp_typestate::protocol::{GetPromptResult, LogLevel};
use mcp_typestate::server::Mock;
use mcp_typestate::{Error, Lock};
use serde_json::{Value, json};

use crate::service::library::{self, Borrow, ContextTool, borrow, prompts, templates};
use crate::service::{LOCK, assert_lists_the_lock, connect, reader};
use crate::support::{client, reason};

fn edited(edit: impl FnOnce(&mut Value)) -> Lock {
    let mut lock = serde_json::from_str(LOCK).unwrap();
    edit(&mut lock);
    Lock::parse(&lock.to_string()).unwrap()
}

fn panic_of(action: impl FnOnce()) -> String {
    *catch_unwind(AssertUnwindSafe(action)).unwrap_err().downcast().unwrap()
}

#[tokio::test]
async fn it_matches_any_lock() {
    assert_lists_the_lock(&library::mock().server()).await;
    for file in
        ["behaviour/awkward", "behaviour/skills", "contract/names", "contract/shapes", "stored/version-1"]
    {
        let lock = Lock::read(format!("tests/{file}.mcp.lock")).unwrap();
        let client = client().connect::<()>(Mock::new(&lock).in_memory()).await.unwrap();
        assert_eq!(lock.drift(&client.survey().await.unwrap()), [], "{file}");
    }
}

#[tokio::test]
async fn typed_replies_are_given_and_the_calls_are_recorded() {
    let (mock, mut fee) = (library::mock(), 0.0);
    mock.on_tool(move |loan: Borrow| {
        fee += f64::from(loan.days);
        Ok(borrow::Output::new(fee))
    })
    .on_prompt(|of: prompts::Borrow| Ok(of.title.into()))
    .on_template(|file: templates::File| Ok(file.path.into()));

    let client = connect(&mock.server()).await;
    assert_eq!(client.call(Borrow::new("Emma", 1)).await.unwrap().fee, 1.0);
    assert_eq!(client.call(Borrow::new("Kim", 2)).await.unwrap().fee, 3.0);
    assert_eq!(
        client.prompt(prompts::Borrow::new("Kim")).await.unwrap().messages,
        GetPromptResult::from("Kim").messages
    );
    assert_eq!(
        client.read(templates::File::new("a/b")).await.unwrap().contents[0].text.as_deref(),
        Some("a/b")
    );
    mock.on_tool(|_: Borrow| Err("closed".into()));
    assert!(matches!(client.call(Borrow::new("Kim", 3)).await, Err(Error::ToolFailed(_))));

    assert_eq!(
        mock.calls_of::<Borrow>(),
        [Borrow::new("Emma", 1), Borrow::new("Kim", 2), Borrow::new("Kim", 3)]
    );
    let others: Vec<_> = mock.calls()[2..4].iter().map(ToString::to_string).collect();
    assert_eq!(
        others,
        [
            r#"the prompt `borrow` with {"title":"Kim"}"#,
            r#"the resource template `book://{+path}` with {"path":"a/b"}"#
        ]
    );
}

#[tokio::test]
async fn an_unexpected_call_fails_the_call_and_then_the_test() {
    let mock = library::mock();
    let client = connect(&mock.server()).await;
    let error = client.call(ContextTool::new().with_any(1)).await.unwrap_err();
    let expected =
        r#"the mock did not expect the tool `context` with {"any":1}; give it a reply with `on_tool`"#;
    assert!(
        !matches!(error, Error::ToolFailed(_)) && error.to_string().contains("did not expect"),
        "{error}"
    );
    assert_eq!(panic_of(|| drop(mock)), expected);
}

#[tokio::test]
async fn a_reply_that_panics_is_a_failure_too() {
    let mock = library::mock();
    mock.on_tool(|loan: Borrow| {
        assert_eq!(loan.title, "Emma");
        Ok(borrow::Output::new(0.0))
    });
    let client = connect(&mock.server()).await;
    assert!(client.call(Borrow::new("Kim", 1)).await.is_err());
    assert!(client.call(Borrow::new("Emma", 1)).await.is_ok());
    let failures = mock.take_failures();
    assert!(
        matches!(&failures[..], [only] if only.contains("panicked for the tool `borrow`")),
        "{failures:?}"
    );
}

#[test]
fn a_reply_for_what_the_lock_lacks_is_refused_at_once() {
    let mock = library::mock();
    assert_eq!(
        panic_of(|| _ = mock.on_tool_named("borow", |_| Ok("".into()))),
        "the mock's lock does not approve the tool `borow`; it approves `borrow`, `context`, `return`"
    );
    assert!(panic_of(|| _ = mock.on_prompt_named("x", |_| Ok("".into()))).contains("the prompt `x`"));
    assert!(panic_of(|| _ = mock.on_template_named("x", |_| Ok("".into()))).contains("template `x`"));
}

#[tokio::test]
async fn what_no_lock_pins_can_be_answered_too() {
    let mock = Mock::new(&Lock::read("tests/behaviour/awkward.mcp.lock").unwrap());
    mock.on_resource("tree:/a/b", || Ok("leaf".into()));
    let tree = client().connect::<(Resources, Logging, Completions)>(mock.in_memory()).await.unwrap();
    tree.logging_set_level(LogLevel::Debug).await.unwrap();
    assert_eq!(tree.resources_list().await.unwrap()[0].uri, "tree:/a/b");
    assert_eq!(tree.resources_read("tree:/a/b").await.unwrap().contents[0].text.as_deref(), Some("leaf"));
    assert!(tree.resources_read("tree:/c").await.is_err());
    assert_eq!(
        mock.take_failures(),
        ["the mock did not expect the resource `tree:/c`; give it a reply with `on_resource`"]
    );

    let version_1 =
        json!({"lockVersion": 1, "revision": "2025-06-18", "capabilities": ["prompts"], "tools": {}});
    let mock = Mock::new(&Lock::parse(&version_1.to_string()).unwrap());
    mock.on_prompt_named("greet", |_| Ok("Hello".into()));
    let old = client().connect::<Prompts>(mock.in_memory()).await.unwrap();
    assert_eq!(
        old.prompts_get("greet", json!({})).await.unwrap().messages,
        GetPromptResult::from("Hello").messages
    );
}

#[tokio::test(start_paused = true)]
async fn an_upgrade_reaches_an_open_connection_as_drift() {
    let mock = library::mock();
    mock.on_tool(|_: Borrow| Ok(borrow::Output::new(1.0))).on_tool(|_: ContextTool| Ok("here".into()));
    let client = connect(&mock.server()).await;
    let mut drift = client.drift();

    mock.upgrade(&edited(|lock| {
        lock["tools"]["borrow"]["inputSchema"]["properties"]["days"]["maximum"] = json!(7);
        lock["tools"]["burn"] = json!({"name": "burn", "inputSchema": {"type": "object"}});
    }));
    for expected in [("borrow", Change::Changed), ("burn", Change::Appeared)] {
        let found = drift.next().await.unwrap().unwrap();
        assert_eq!(
            (found.kind, (found.name.as_str(), found.change), found.usable),
            (ItemKind::Tool, expected, false)
        );
    }
    assert_eq!(reason(client.call(Borrow::new("Emma", 1)).await), Reason::ChangedSinceApproval);
    assert_eq!(client.call(ContextTool::new()).await.unwrap().text(), "here");
    assert_eq!(mock.calls().len(), 1);
    assert!(reader().connect_contract::<library::Contract>(mock.in_memory()).await.is_err());

    mock.upgrade(&Lock::parse(LOCK).unwrap());
    assert_eq!(connect(&mock.server()).await.call(Borrow::new("Emma", 1)).await.unwrap().fee, 1.0);
}

#[tokio::test]
async fn an_upgrade_gives_later_connections_another_revision_and_other_capabilities() {
    let mock = library::mock();
    let newer = edited(|lock| {
        lock["revision"] = json!("2026-07-28");
        lock["capabilities"].as_array_mut().unwrap().push(json!("logging"));
    });
    mock.upgrade(&newer);
    let client = client().connect::<Logging>(mock.in_memory()).await.unwrap();
    assert_eq!(newer.drift(&client.survey().await.unwrap()), []);
}
