//! The server's cursors, while its lists change.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use mcp_typestate::Server;
use mcp_typestate::caps::{PromptsListChanged, ResourcesListChanged, ToolsListChanged};
use mcp_typestate::protocol::{Prompt, Resource, ResourceTemplate, Tool};
use mcp_typestate::server::{Context, HandlerError, NoArguments, schema_for};
use mcp_typestate::transport::pair;
use serde_json::{Value, json};

use crate::support::{Random, Raw, stateless};

async fn text(_: Context, _: NoArguments) -> Result<&'static str, HandlerError> {
    Ok("")
}

async fn request_page(client: &mut Raw, method: &str, cursor: &Value) -> Value {
    client.call(method, stateless(json!({"cursor": cursor}), json!({}))).await
}

/// The names on one page, and the cursor of the next.
async fn page(client: &mut Raw, method: &str, cursor: &Value) -> (Vec<String>, Value) {
    let reply = request_page(client, method, cursor).await;
    let result = reply["result"].as_object().unwrap_or_else(|| panic!("{reply}"));
    let items = result.values().find_map(Value::as_array).unwrap();
    let names = items.iter().map(|item| item["name"].as_str().unwrap().to_owned());
    (names.collect(), reply["result"]["nextCursor"].clone())
}

async fn list(client: &mut Raw, method: &str, mut between_pages: impl FnMut()) -> Vec<String> {
    let (mut all, mut cursor) = (Vec::new(), Value::Null);
    for _ in 0..100 {
        let (names, next) = page(client, method, &cursor).await;
        all.extend(names);
        if next.is_null() {
            return all;
        }
        cursor = next;
        between_pages();
    }
    panic!("the list does not end: {all:?}");
}

fn resource(name: &str) -> Resource {
    Resource::new(format!("r://{name}"), name)
}

#[tokio::test]
async fn an_item_that_is_always_there_is_listed_once_while_others_come_and_go() {
    let mut builder = Server::builder("s", "1").page_size(5);
    let handle = builder.handle::<(ToolsListChanged, PromptsListChanged, ResourcesListChanged)>();
    let server = builder.build().unwrap();
    let add = |name: &str| {
        handle.add_tool(Tool::new(name, schema_for::<NoArguments>()), text).unwrap();
        handle.add_prompt(Prompt::new(name), text);
        handle.add_resource(resource(name), |_: Context| async { Ok("") });
    };
    let stable: Vec<_> = (10..30).map(|number| number.to_string()).collect();
    stable.iter().for_each(|name| add(name));

    let (mut client, mut random) = (Raw::to(&server), Random(1));
    for method in ["tools/list", "prompts/list", "resources/list"].repeat(20) {
        let mut names = list(&mut client, method, || {
            let name = format!("{}x", 10 + random.below(20));
            handle.remove_prompt(&name);
            handle.remove_resource(&format!("r://{name}"));
            if !handle.remove_tool(&name) {
                add(&name);
            }
        })
        .await;
        names.retain(|name| !name.ends_with('x'));
        assert_eq!(names, stable, "{method}");
    }
}

#[tokio::test]
async fn templates_are_paged_and_a_foreign_cursor_is_refused() {
    let add = |builder: mcp_typestate::server::ServerBuilder, name| {
        builder.resource_template(ResourceTemplate::new(format!("{name}://{{x}}"), name), text)
    };
    let builder = ["c", "a", "b"].into_iter().fold(Server::builder("s", "1").page_size(2), add);
    let mut client = Raw::to(&builder.build().unwrap());
    assert_eq!(list(&mut client, "resources/templates/list", || {}).await, ["c", "a", "b"]);

    let (_, of_templates) = page(&mut client, "resources/templates/list", &Value::Null).await;
    for cursor in [of_templates, json!(""), json!("2"), json!("listed:zz"), json!(2)] {
        assert_eq!(
            request_page(&mut client, "resources/list", &cursor).await["error"]["code"],
            -32602,
            "{cursor}"
        );
    }
}

/// What a `list_resources` handler returns, and how often it has run.
#[derive(Default)]
struct Folder {
    names: Mutex<Vec<&'static str>>,
    runs: AtomicUsize,
}

fn listing(fixed: &[&str], names: &[&'static str]) -> (Server, Arc<Folder>) {
    let folder = Arc::new(Folder { names: Mutex::new(names.to_vec()), ..Folder::default() });
    let builder = fixed.iter().fold(Server::builder("s", "1").page_size(2), |builder, name| {
        builder.resource(resource(name), |_: Context| async { Ok("") })
    });
    let builder =
        builder.state(Arc::clone(&folder)).list_resources(|cx: Context<(), Arc<Folder>>| async move {
            cx.state().runs.fetch_add(1, SeqCst);
            Ok(cx.state().names.lock().unwrap().iter().copied().map(resource).collect())
        });
    (builder.build().unwrap(), folder)
}

#[tokio::test]
async fn list_resources_runs_once_for_each_listing() {
    let listed = ["z", "y", "x", "w", "v"];
    for fixed in [&[][..], &["a"], &["a", "b"], &["a", "b", "c"]] {
        let (server, folder) = listing(fixed, &listed);
        for listings in 1..=2 {
            assert_eq!(list(&mut Raw::to(&server), "resources/list", || {}).await, [fixed, &listed].concat());
            assert_eq!(folder.runs.load(SeqCst), listings);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_listing_goes_on_after_its_last_uri_on_another_replica_or_much_later() {
    let (server, folder) = listing(&[], &["z", "y", "x", "w", "v"]);
    let mut client = Raw::to(&server);
    let (_, cursor) = page(&mut client, "resources/list", &Value::Null).await;

    let (replica, _) = listing(&[], &["new", "z", "y", "x", "w"]);
    assert_eq!(page(&mut Raw::to(&replica), "resources/list", &cursor).await.0, ["x", "w"]);

    *folder.names.lock().unwrap() = vec!["y", "w", "v"];
    tokio::time::sleep(Duration::from_secs(61)).await;
    assert_eq!(page(&mut client, "resources/list", &cursor).await.0, ["w", "v"]);

    *folder.names.lock().unwrap() = vec!["z", "x", "w"];
    assert_eq!(request_page(&mut client, "resources/list", &cursor).await["error"]["code"], -32602);
}

#[tokio::test]
async fn one_callers_cursor_does_not_show_its_resources_to_another() {
    let own = |cx: Context| async move {
        Ok(["1", "2", "3"].map(|number| resource(&format!("{}{number}", cx.caller().unwrap()))).to_vec())
    };
    let server = Server::builder("s", "1").page_size(2).list_resources(own).build().unwrap();
    let [mut ann, mut bob] = ["ann", "bob"].map(|caller| {
        let ((ours, theirs), server) = (pair(), server.clone());
        tokio::spawn(async move { server.serve_as(caller, theirs).await });
        Raw::over(ours)
    });
    let (_, cursor) = page(&mut ann, "resources/list", &Value::Null).await;
    assert_eq!(request_page(&mut bob, "resources/list", &cursor).await["error"]["code"], -32602);
    assert_eq!(page(&mut ann, "resources/list", &cursor).await.0, ["ann3"]);
}
