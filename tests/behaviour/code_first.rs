//! A server that writes its own lock, and is held to those of its consumers.

use std::fs;
use std::path::Path;

use mcp_typestate::caps::{Roots, Sampling};
use mcp_typestate::policy::Accept;
use mcp_typestate::protocol::{CreateMessageResult, ResourceTemplate, Tool};
use mcp_typestate::revision::{Revision, V2025_06_18, V2025_11_25};
use mcp_typestate::server::{Context, HandlerError, NoArguments, ServerBuilder, Structured};
use mcp_typestate::{Lock, Server};
use serde_json::{Value, json};

use crate::support::at;

#[derive(serde::Deserialize, serde::Serialize, schemars::JsonSchema)]
struct Page {
    number: u32,
}

async fn nothing(_: Context, _: NoArguments) -> Result<String, HandlerError> {
    Ok(String::new())
}

async fn samples(_: Context<Sampling>, _: NoArguments) -> Result<String, HandlerError> {
    Ok(String::new())
}

/// A server with the tools `count` and `ship`. `edit` changes the definition of `ship`.
fn stock(edit: impl FnOnce(&mut Value)) -> ServerBuilder {
    let properties = json!({"item": {"type": "string"}, "units": {"type": "integer"}});
    let schema = json!({"type": "object", "properties": properties, "required": ["item", "units"]});
    let mut ship = json!({"name": "ship", "description": "Ships.", "inputSchema": schema});
    edit(&mut ship);
    let ship: Tool = serde_json::from_value(ship).unwrap();
    Server::builder("stock", "1").define_tool(ship, nothing).tool("count", "Counts.", nothing)
}

fn verdict(builder: ServerBuilder, folder: &Path) -> String {
    let outcome = builder.build().unwrap().check_consumers(folder);
    outcome
        .map_or_else(|error| error.to_string().replace(folder.to_str().unwrap(), "FOLDER"), |()| "ok".into())
}

#[tokio::test]
async fn its_own_lock_is_the_one_that_a_client_would_take() {
    let builder = || {
        Server::builder("s", "1")
            .portable()
            .instructions("Read on.")
            .tool("turn", "Turns.", |_: Context, page: Page| async { Ok(Structured(page)) })
            .tool("summarize", "Summarizes.", samples)
            .prompt("quote", "Quotes.", |_: Context, _: Page| async { Ok("") })
            .resource_template(ResourceTemplate::new("page://{number}", "page"), nothing)
    };
    for (server, revision) in [
        (builder().build(), Revision::V2026_07_28),
        (builder().revision::<V2025_06_18>().build(), Revision::V2025_06_18),
    ] {
        let server = server.unwrap();
        let client = at(revision).on_sampling(|_| async { Ok(CreateMessageResult::from_text("", "")) });
        let record = client.connect::<()>(server.in_memory()).await.unwrap().survey().await.unwrap();
        let lock = server.lock();
        assert_eq!(lock.to_json(), Lock::new(&record, |_| true).unwrap().to_json());
        assert_eq!((lock.tools().count(), Vec::from_iter(lock.client_capabilities())), (2, vec!["sampling"]));
        assert_eq!(server.drift(&lock), []);
    }
}

#[test]
fn writing_again_keeps_the_settings_the_revision_and_the_order_of_arguments() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("stock.mcp.lock");
    stock(|_| {}).revision::<V2025_11_25>().build().unwrap().write_lock(&file).unwrap();
    let mut lock = Lock::read(&file).unwrap();
    lock.set_accept(Accept::Wording).unwrap();
    let with_crlf = lock.to_json().replace('\n', "\r\n");
    fs::write(&file, &with_crlf).unwrap();

    stock(|_| {}).build().unwrap().write_lock(&file).unwrap();
    assert_eq!(fs::read_to_string(&file).unwrap(), with_crlf, "a file that is up to date is not written");

    let swapped = stock(|ship| {
        (ship["description"], ship["inputSchema"]["required"]) = (json!("Sends."), json!(["units", "item"]));
    });
    swapped.tool("summarize", "", samples).build().unwrap().write_lock(&file).unwrap();
    let written: Value = serde_json::from_str(&fs::read_to_string(&file).unwrap()).unwrap();
    let ship = &written["tools"]["ship"];
    assert_eq!(
        json!([written["accept"], written["revision"], written["clientCapabilities"], ship["description"]]),
        json!(["wording", "2025-11-25", ["sampling"], "Sends."])
    );
    assert_eq!(ship["inputSchema"]["required"], json!(["item", "units"]));
    assert_eq!(written["tools"].as_object().unwrap().len(), 3);
}

#[test]
fn a_file_that_is_not_a_lock_is_not_overwritten() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("stock.mcp.lock");
    fs::write(&file, "notes").unwrap();
    let error = stock(|_| {}).build().unwrap().write_lock(&file).unwrap_err();
    assert!(error.to_string().contains("stock.mcp.lock"), "{error}");
    assert_eq!(fs::read_to_string(&file).unwrap(), "notes");
}

/// `billing` uses both tools and accepts `accept`. `reports` uses only `count`.
fn consumers(accept: Accept) -> tempfile::TempDir {
    let (folder, mut lock) = (tempfile::tempdir().unwrap(), stock(|_| {}).build().unwrap().lock());
    lock.set_accept(accept).unwrap();
    lock.write(folder.path().join("billing.mcp.lock")).unwrap();
    lock.decline_tool("ship");
    lock.write(folder.path().join("reports.lock")).unwrap();
    for other in ["README.md", "._billing.mcp.lock"] {
        fs::write(folder.path().join(other), "not a lock").unwrap();
    }
    folder
}

#[test]
fn a_breaking_change_names_the_consumer_the_item_and_an_example() {
    let folder = consumers(Accept::Wording);
    let text = verdict(
        stock(|ship| ship["inputSchema"]["properties"]["units"]["maximum"] = json!(9)),
        folder.path(),
    );
    let lines: Vec<_> = text.lines().collect();
    assert_eq!(lines[0], "the server would break the consumer `billing`:");
    assert!(
        lines[1].starts_with("  breaking: the tool `ship` changed") && !text.contains("reports"),
        "{text}"
    );
    assert!(lines[4].starts_with("that is 1 of 2 in FOLDER;"), "{text}");
    let example = lines[3].strip_prefix("      example: ").expect(&text);
    assert!(serde_json::from_str::<Value>(example).unwrap()["units"].as_f64().unwrap() > 9.0, "{text}");
}

#[test]
fn what_is_new_or_accepted_breaks_nobody() {
    let reworded = || stock(|ship| ship["description"] = json!("Sends.")).tool("new", "", nothing);
    assert_eq!(verdict(reworded(), consumers(Accept::Wording).path()), "ok");
    assert!(
        verdict(reworded(), consumers(Accept::Exact).path())
            .contains("`billing`:\n  wording: the tool `ship` changed")
    );
}

#[test]
fn a_removal_another_revision_and_a_new_need_are_breaks() {
    let folder = consumers(Accept::Exact);
    let only_count = || Server::builder("stock", "1").tool("count", "Counts.", nothing);
    assert!(verdict(only_count(), folder.path()).contains("`billing`:\n  breaking: the tool `ship` is gone"));

    let older = stock(|_| {}).revision::<V2025_11_25>().build().unwrap().check_consumers(folder.path());
    assert!(
        older
            .unwrap_err()
            .to_string()
            .contains("`reports`:\n  breaking: the revision `2025-11-25` is agreed now")
    );

    let text = verdict(stock(|_| {}).require::<Roots>(), folder.path());
    assert!(
        text.contains(
            "`reports`:\n  breaking: the server requires the client's `roots`, which the lock does not"
        ),
        "{text}"
    );

    // The definition is the same, so no listing shows this.
    let text = verdict(Server::builder("stock", "1").tool("count", "Counts.", samples), folder.path());
    assert!(
        text.contains("`reports`:\n  breaking: the tool `count` needs the client's `sampling`"),
        "{text}"
    );
}

#[test]
fn a_lock_of_version_1_does_not_say_what_its_client_lacks() {
    let server = || Server::builder("stock", "1").require::<Roots>().tool("count", "Counts.", samples);
    let lock: Value = serde_json::from_str(&server().build().unwrap().lock().to_json()).unwrap();
    let folder = tempfile::tempdir().unwrap();
    for revision in ["2025-11-25", "2026-07-28"] {
        let old = json!({"lockVersion": 1, "revision": revision, "capabilities": ["tools"], "tools": lock["tools"]});
        fs::write(folder.path().join(format!("{revision}.lock")), old.to_string()).unwrap();
    }
    assert_eq!(verdict(server(), folder.path()), "ok");
    assert!(verdict(Server::builder("stock", "1"), folder.path()).contains("that is 2 of 2"));
}

#[test]
fn a_folder_that_proves_nothing_is_an_error() {
    let folder = tempfile::tempdir().unwrap();
    assert!(verdict(stock(|_| {}), folder.path()).contains("it has no lock file"));
    assert!(verdict(stock(|_| {}), &folder.path().join("absent")).contains("FOLDER"));
    fs::write(folder.path().join("a.mcp.lock"), "{").unwrap();
    assert!(verdict(stock(|_| {}), folder.path()).contains("a.mcp.lock cannot be used"));
}
