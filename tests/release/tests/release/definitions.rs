//! What a server advertises and lists. A lock file pins these, so any change here is drift for every
//! user who rebuilds a locked server. That includes a change that comes from upgrading schemars.

use std::collections::{BTreeMap, BTreeSet};
use std::future::{Pending, pending};
use std::path::Path;

use mcp_typestate::Server;
use mcp_typestate::caps::{
    ElicitationForm, Logging, PromptsListChanged, ResourcesListChanged, ResourcesSubscribe, ToolsListChanged,
};
use mcp_typestate::protocol::{Icon, Object, Resource, ResourceTemplate, Tool, ToolAnnotations};
use mcp_typestate::server::{Context, HandlerError, NoArguments, Structured, schema_for};
use release::{Drafts, Plain};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

use crate::types::*;

const RECORDED: &str = include_str!("../../recorded/definitions.txt");
const STATELESS: &str = "2026-07-28";
const REVISIONS: [&str; 5] = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", STATELESS];
const LISTS: [(&str, &str); 4] = [
    ("tools/list", "tools"),
    ("prompts/list", "prompts"),
    ("resources/list", "resources"),
    ("resources/templates/list", "resourceTemplates"),
];

/// A handler from `A` to `R`. None is ever called.
fn handler<A, R>(_: Context, _: A) -> Pending<Result<R, HandlerError>> {
    pending()
}

fn server_with_every_type() -> Server {
    let mut builder = Server::builder("types", "1");
    macro_rules! as_arguments_and_result {
        ($($name:literal: $type:ty,)*) => {$(
            builder = builder.tool($name, "A tool.", handler::<$type, Structured<$type>>);
        )*};
    }
    as_arguments_and_result! {
        "numbers": Numbers,
        "standard": Standard,
        "options": Options,
        "collections": Collections,
        "enums": Enums,
        "internal": Internal,
        "adjacent": Adjacent,
        "untagged": Untagged,
        "recursive": Tree,
        "nested": Nested<Point>,
        "flattened": Flattened,
        "attributes": Attributes,
        "map": BTreeMap<String, u8>,
    }
    let defined = Tool::new("defined", schema_for::<Point>())
        .title("Defined")
        .annotations(ToolAnnotations::new().read_only_hint(true))
        .icons([Icon::new("data:,")])
        .meta(json!({"com.example/key": 1}));
    builder
        .define_tool(defined, handler::<Point, Structured<Point>>)
        .tool("text", "", handler::<NoArguments, String>)
        .tool("list_result", "A tool.", handler::<NoArguments, Structured<Vec<Point>>>)
        .tool("scalar_result", "A tool.", handler::<NoArguments, Structured<u64>>)
        .tool("optional_result", "A tool.", handler::<NoArguments, Structured<Option<Point>>>)
        .tool("any_result", "A tool.", handler::<NoArguments, Structured<Value>>)
        .tool("needs_forms", "A tool.", |_: Context<ElicitationForm>, _: NoArguments| async { Ok(()) })
        .prompt("none", "A prompt.", handler::<NoArguments, String>)
        .prompt("numbers", "A prompt.", handler::<Numbers, String>)
        .prompt("options", "A prompt.", handler::<Options, String>)
        .prompt("attributes", "A prompt.", handler::<Attributes, String>)
        .build()
        .unwrap()
}

/// Each advertises something else.
fn servers() -> Vec<(&'static str, Server)> {
    let new = || Server::builder("advertiser", "1");
    let resources = new()
        .resource(Resource::new("doc://index", "index").title("Index"), |_: Context| async { Ok("") })
        .resource_template(ResourceTemplate::new("doc://{x}/{y}", "page"), handler::<Point, String>);
    let completions = new().completions(handler::<_, Vec<String>>);
    let extensions = new().extension::<Plain>(&Object::new()).extension::<Drafts>(&Object::new());
    let mut handle = new();
    handle
        .handle::<(Logging, ToolsListChanged, PromptsListChanged, ResourcesListChanged, ResourcesSubscribe)>(
        );
    vec![
        ("types", server_with_every_type()),
        ("empty", new().build().unwrap()),
        ("resources", resources.build().unwrap()),
        ("completions", completions.build().unwrap()),
        ("extensions", extensions.build().unwrap()),
        ("handle", handle.build().unwrap()),
    ]
}

/// The capabilities and every listed item, as they are on the wire. Our client is not used, since it
/// could hide a change.
async fn offered(server: &Server, revision: &str) -> Vec<(String, Value)> {
    let (reader, mut writer) = server.in_memory().into_parts();
    let mut lines = BufReader::new(reader).lines();
    let mut request = async |method: &str, params: &Value| {
        let mut text =
            json!({"jsonrpc": "2.0", "id": method, "method": method, "params": params}).to_string();
        text.push('\n');
        writer.write_all(text.as_bytes()).await.unwrap();
        let mut reply: Value = serde_json::from_str(&lines.next_line().await.unwrap().unwrap()).unwrap();
        if method == "initialize" {
            writer
                .write_all(b"{\"jsonrpc\":\"2.0\",\"method\":\"notifications/initialized\"}\n")
                .await
                .unwrap();
        }
        reply["result"].take()
    };
    let client = json!({"name": "test", "version": "1"});
    let (hello, params) = if revision == STATELESS {
        let params = json!({"_meta": {
            "io.modelcontextprotocol/protocolVersion": revision,
            "io.modelcontextprotocol/clientCapabilities": {},
            "io.modelcontextprotocol/clientInfo": client,
        }});
        (request("server/discover", &params).await, params)
    } else {
        let params = json!({"protocolVersion": revision, "capabilities": {}, "clientInfo": client});
        (request("initialize", &params).await, json!({}))
    };
    let mut offered = vec![("capabilities".to_owned(), hello["capabilities"].clone())];
    for (method, key) in LISTS {
        for item in request(method, &params).await[key].as_array().into_iter().flatten() {
            offered.push((format!("{key}/{}", item["name"].as_str().unwrap()), item.clone()));
        }
    }
    offered
}

#[tokio::test(start_paused = true)]
async fn a_server_advertises_and_lists_what_the_release_did() {
    let mut revisions_of = BTreeMap::<_, Vec<_>>::new();
    for (server_name, server) in servers() {
        for revision in REVISIONS {
            for (item, mut json) in offered(&server, revision).await {
                json.sort_all_objects();
                revisions_of.entry((server_name, item, json.to_string())).or_default().push(revision);
            }
        }
    }
    let lines = revisions_of
        .into_iter()
        .map(|((server, item, json), revisions)| format!("{server} {item} {} {json}", revisions.join(",")));
    let (current, recorded): (BTreeSet<_>, _) =
        (lines.collect(), RECORDED.lines().map(String::from).collect());

    let copy = Path::new(env!("CARGO_TARGET_TMPDIR")).join("definitions.txt");
    std::fs::write(&copy, current.iter().map(|line| format!("{line}\n")).collect::<String>()).unwrap();
    let differences: Vec<_> = (current.symmetric_difference(&recorded))
        .map(|line| format!("{} {line}", if recorded.contains(line) { '-' } else { '+' }))
        .collect();
    assert!(differences.is_empty(), "{}\nThe whole of it is in {}", differences.join("\n"), copy.display());
}
