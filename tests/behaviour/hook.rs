//! The hook around a server's handlers.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use mcp_typestate::Server;
use mcp_typestate::caps::{Roots, Sampling, Tools, ToolsListChanged};
use mcp_typestate::protocol::{CallToolResult, Object, Resource, ResourceTemplate, Root, RpcError, Tool};
use mcp_typestate::revision::V2026_07_28;
use mcp_typestate::server::{
    Context, HandlerError, Invocation, Next, NoArguments, Outcome, ServerBuilder, schema_for,
};
use mcp_typestate::transport::pair;
use search_extension::{Hits, Query, Search, SearchSettings};
use serde_json::{Value, json};

use crate::support::{ERAS, Raw, at, client, stateless};

type Audit = Arc<Mutex<Vec<String>>>;

/// A builder whose hook writes one line for each run.
fn audited() -> (ServerBuilder, Audit) {
    async fn audit(cx: Context<(), Audit>, call: Invocation, next: Next) -> Result<Outcome, HandlerError> {
        let outcome = next.run().await;
        let end = match (outcome.failed(), outcome.needs_input()) {
            (false, false) => "ok",
            (true, false) => "failed",
            (false, true) => "asks",
            (true, true) => "both",
        };
        let line = format!("{} {} {} {end}", call.method(), call.name().unwrap_or("-"), call.arguments());
        cx.state().lock().unwrap().push(line);
        Ok(outcome)
    }
    let lines = Audit::default();
    (Server::builder("s", "1").state(lines.clone()).hook(audit).state(()), lines)
}

fn take(lines: &Audit) -> Vec<String> {
    std::mem::take(&mut lines.lock().unwrap())
}

async fn done(_: Context, _: Object) -> Result<&'static str, HandlerError> {
    Ok("done")
}

async fn request(server: &Server, method: &str, params: Value) -> Value {
    Raw::to(server).call(method, stateless(params, json!({}))).await
}

#[tokio::test(start_paused = true)]
async fn it_is_around_every_kind_of_handler_and_sees_the_server_s_spelling() {
    let (builder, lines) = audited();
    let mut builder = builder
        .tool("t", "", done)
        .prompt("p", "", done)
        .resource(Resource::new("doc://é", "a"), |_: Context| async { Ok("a") })
        .resource_template(ResourceTemplate::new("page://{n}", "page"), done)
        .read_resources(|_: Context, _| async { Ok("other") })
        .list_resources(|_: Context| async { Ok(Vec::new()) })
        .completions(|_: Context, _| async { Ok(Vec::<String>::new()) })
        .extension::<Search>(&SearchSettings { most_hits: 1 })
        .on_request(|_: Context, _: Query| async { Ok(Hits { documents: Vec::new() }) });
    let handle = builder.handle::<ToolsListChanged>();
    let server = builder.build().unwrap();
    handle.add_tool(Tool::new("late", schema_for::<NoArguments>()), done).unwrap();
    let relayed = |_: Context, _| async { Ok(CallToolResult::new([])) };
    handle.relay_tool(Tool::new("relayed", schema_for::<NoArguments>()), relayed);

    let complete =
        json!({"ref": {"type": "ref/prompt", "name": "p"}, "argument": {"name": "a", "value": ""}});
    let query = <Query as mcp_typestate::extension::ExtensionRequest>::METHOD.as_str();
    for (method, params, start) in [
        ("tools/call", json!({"name": "t", "arguments": {"a": 1}}), r#"t {"a":1} "#),
        ("tools/call", json!({"name": "late"}), "late {} "),
        ("tools/call", json!({"name": "relayed"}), "relayed {} "),
        ("prompts/get", json!({"name": "p"}), "p {} "),
        ("resources/read", json!({"uri": "doc://%C3%A9"}), "doc://é {} "),
        ("resources/read", json!({"uri": "page://%37"}), r#"page://{n} {"n":"7"} "#),
        ("resources/read", json!({"uri": "else://x"}), "else://x {} "),
        ("resources/list", json!({"name": "forged"}), "- {} "),
        ("completion/complete", complete, "- {"),
        (query, json!({"text": "a"}), "- {"),
    ] {
        let reply = request(&server, method, params).await;
        assert!(reply["result"].is_object(), "{reply}");
        let [line] = &take(&lines)[..] else { panic!("not one run for {method}") };
        assert!(line.starts_with(&format!("{method} {start}")) && line.ends_with(" ok"), "{line}");
    }
}

#[tokio::test(start_paused = true)]
async fn it_sees_each_way_to_fail_and_the_client_still_gets_it() {
    #[derive(serde::Deserialize, schemars::JsonSchema)]
    struct Count {
        n: u8,
    }
    let (builder, lines) = audited();
    let tool = |_: Context, Count { n }| async move {
        if n == 0 { Err("zero".into()) } else { Ok(CallToolResult::new([]).is_error(n == 1)) }
    };
    let server = builder.portable().tool("t", "", tool).build().unwrap();
    let client = client().connect::<Tools>(server.in_memory()).await.unwrap();
    for (n, failed, line) in [
        (json!(0), true, r#"{"n":0} failed"#),
        (json!(1), true, r#"{"n":1} failed"#),
        (json!(-1), true, r#"{"n":-1} failed"#),
        // The hook sees the value that the handler gets.
        (json!("2"), false, r#"{"n":2} ok"#),
    ] {
        assert_eq!(client.tools_call("t", json!({"n": n})).await.unwrap().failed(), failed);
        assert_eq!(take(&lines), [format!("tools/call t {line}")]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_refusal_keeps_the_handler_from_running() {
    async fn guard(cx: Context, _: Invocation, next: Next) -> Result<Outcome, HandlerError> {
        match cx.caller() {
            Some("admin") => Ok(next.run().await),
            Some("busy") => Err(RpcError::new(429, "slow down").into()),
            Some("bug") => panic!("a bug in the hook"),
            _ => Err("not allowed".into()),
        }
    }
    let runs = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&runs);
    let wipe = move |_: Context, _: NoArguments| {
        counter.fetch_add(1, Ordering::Relaxed);
        async { Ok("wiped") }
    };
    // The hook also covers what was added before it.
    let server = Server::builder("s", "1").tool("wipe", "", wipe).hook(guard).build().unwrap();
    let call_as = async |caller: &'static str| {
        let ((near, far), server) = (pair(), server.clone());
        tokio::spawn(async move { server.serve_as(caller, far).await });
        Raw::over(near).call("tools/call", stateless(json!({"name": "wipe"}), json!({}))).await
    };
    let refused = call_as("guest").await["result"].take();
    assert_eq!((&refused["isError"], &refused["content"][0]["text"]), (&json!(true), &json!("not allowed")));
    assert_eq!(call_as("busy").await["error"]["code"], 429);
    assert_eq!(call_as("bug").await["error"]["code"], -32603);
    assert_eq!(runs.load(Ordering::Relaxed), 0);
    assert_eq!(call_as("admin").await["result"]["content"][0]["text"], "wiped");
}

#[tokio::test(start_paused = true)]
async fn it_does_not_run_for_what_the_gate_refuses() {
    let (builder, lines) = audited();
    let server =
        builder.tool("t", "", |_: Context<Sampling>, _: NoArguments| async { Ok("done") }).build().unwrap();
    assert_eq!(request(&server, "tools/call", json!({"name": "t"})).await["error"]["code"], -32021);
    assert_eq!(request(&server, "prompts/get", json!({"name": "t"})).await["error"]["code"], -32601);
    assert_eq!(take(&lines), [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn no_handler_runs_in_a_revision_that_its_context_rules_out() {
    let hook = |_: Context<(), (), V2026_07_28>, _, next: Next| async { Ok(next.run().await) };
    let server = Server::builder("s", "1").hook(hook).tool("t", "", done).build().unwrap();
    let mut old = Raw::initialized(&server, "2025-11-25", json!({})).await;
    assert_eq!(old.code("tools/call", json!({"name": "t"})).await, -32602);
    assert_eq!(
        request(&server, "tools/call", json!({"name": "t"})).await["result"]["content"][0]["text"],
        "done"
    );
}

#[tokio::test(start_paused = true)]
async fn it_cannot_answer_one_request_with_the_outcome_of_another() {
    async fn replay(
        cx: Context<(), Mutex<Option<Outcome>>>,
        _: Invocation,
        next: Next,
    ) -> Result<Outcome, HandlerError> {
        let outcome = next.run().await;
        Ok(cx.state().lock().unwrap().replace(outcome).ok_or("kept for later")?)
    }
    let server = Server::builder("s", "1").tool("t", "", done).state(Mutex::default()).hook(replay);
    let client = client().connect::<Tools>(server.build().unwrap().in_memory()).await.unwrap();
    assert_eq!(client.tools_call("t", ()).await.unwrap().text(), "kept for later");
    assert!(client.tools_call("t", ()).await.unwrap().text().contains("another request"));
}

#[tokio::test(start_paused = true)]
async fn it_runs_again_with_the_handler_in_both_eras() {
    let count =
        |cx: Context<Roots>, _: NoArguments| async move { Ok(cx.roots("r").or_rerun()?.len().to_string()) };
    let (builder, lines) = audited();
    let server = builder.tool("t", "", count).build().unwrap();
    for revision in ERAS {
        let builder = at(revision).on_roots(|| async { Ok(vec![Root::new("file:///a")]) });
        let client = builder.connect::<Tools>(server.in_memory()).await.unwrap();
        assert_eq!(client.tools_call("t", ()).await.unwrap().text(), "1");
        assert_eq!(take(&lines), ["tools/call t {} asks", "tools/call t {} ok"]);
    }
}

#[tokio::test(start_paused = true)]
async fn it_can_ask_the_client_and_put_a_time_limit_on_the_handler() {
    async fn hook(cx: Context, _: Invocation, next: Next) -> Result<Outcome, HandlerError> {
        cx.try_with::<Roots>()?.roots("workspace").or_rerun()?;
        Ok(tokio::time::timeout(Duration::from_secs(1), next.run()).await.map_err(|_| "too slow")?)
    }
    let stuck = |_: Context, _: NoArguments| std::future::pending::<Result<(), HandlerError>>();
    let server = Server::builder("s", "1").hook(hook).tool("t", "", stuck).build().unwrap();
    for revision in ERAS {
        let builder = at(revision).on_roots(|| async { Ok(Vec::new()) });
        let with_roots = builder.connect::<Tools>(server.in_memory()).await.unwrap();
        assert_eq!(with_roots.tools_call("t", ()).await.unwrap().text(), "too slow");
        let without = at(revision).connect::<Tools>(server.in_memory()).await.unwrap();
        assert!(without.tools_call("t", ()).await.unwrap().text().contains("`roots`"));
    }
}

#[test]
fn a_second_hook_does_not_replace_the_first() {
    let error = audited().0.hook(|_: Context, _, next: Next| async { Ok(next.run().await) }).build();
    assert!(error.unwrap_err().to_string().contains("`hook` is given twice"));
}
