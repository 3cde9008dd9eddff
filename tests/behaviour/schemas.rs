//! A server holds its tools to their schemas, and a client can hold their results to the approved ones.

use std::collections::BTreeMap;

use mcp_typestate::Server;
use mcp_typestate::caps::Tools;
use mcp_typestate::protocol::{CallToolResult, Content, Object, Tool};
use mcp_typestate::revision::Revision;
use mcp_typestate::server::{Context, HandlerError, NoArguments, ServerBuilder, Structured};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::support::{ERAS, at};

async fn call(builder: ServerBuilder, revision: Revision, arguments: Value) -> CallToolResult {
    let client = at(revision).connect::<Tools>(builder.build().unwrap().in_memory()).await.unwrap();
    client.tools_call("t", arguments).await.unwrap()
}

/// A server whose tool has `schema` for its output, and returns `result`.
fn returning(schema: Value, result: CallToolResult) -> ServerBuilder {
    let tool = Tool::new("t", json!({"type": "object"})).output_schema(schema);
    Server::builder("s", "1")
        .define_tool(tool, move |_: Context, _: Object| std::future::ready(Ok(result.clone())))
}

#[track_caller]
fn assert_fails(result: &CallToolResult, cause: &str) {
    assert!(result.failed() && result.structured_content.is_none(), "{result:?}");
    assert!(result.text().contains(cause), "{}", result.text());
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Count {
    #[schemars(range(max = 10))]
    n: u32,
}

async fn double(_: Context, Count { n }: Count) -> Result<Structured<Count>, HandlerError> {
    Ok(Structured(Count { n: 2 * n }))
}

fn doubling() -> ServerBuilder {
    Server::builder("s", "1").tool("t", "", double)
}

#[tokio::test(start_paused = true)]
async fn a_number_that_json_lacks_fails_the_call_wherever_it_is() {
    #[derive(Clone, Default, Serialize, JsonSchema)]
    struct Stats {
        mean: f64,
        peak: Option<f32>,
        series: BTreeMap<String, Vec<Sample>>,
    }
    #[derive(Clone, Serialize, JsonSchema)]
    enum Sample {
        Pair(u8, f64),
        Range { low: f64 },
    }
    let series = |sample| Stats { series: [("a".to_owned(), vec![sample])].into(), ..Stats::default() };
    let answer = async |stats: Stats, revision| {
        let tool = move |_: Context, _: NoArguments| std::future::ready(Ok(Structured(stats.clone())));
        call(Server::builder("s", "1").tool("t", "", tool), revision, json!({})).await
    };
    for revision in ERAS {
        for (stats, cause) in [
            (Stats { mean: f64::NAN, ..Stats::default() }, "`mean` is NaN"),
            (Stats { peak: Some(f32::INFINITY), ..Stats::default() }, "`peak` is inf"),
            (series(Sample::Pair(1, f64::NEG_INFINITY)), "`series.a[0][1]` is -inf"),
            (series(Sample::Range { low: f64::NAN }), "`series.a[0].low` is NaN"),
        ] {
            assert_fails(&answer(stats, revision).await, cause);
        }
        assert_eq!(
            answer(Stats::default(), revision).await.text(),
            r#"{"mean":0.0,"peak":null,"series":{}}"#
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_listed_output_schema_needs_structured_content() {
    let text = || CallToolResult::new([Content::text("text")]);
    let (object, array) = (|| json!({"type": "object"}), || json!({"type": "array"}));
    for (schema, result, fails_from) in [
        (object(), text(), Revision::V2025_06_18),
        // Earlier revisions cannot list this schema.
        (array(), text(), Revision::V2026_07_28),
    ] {
        for &revision in Revision::ALL {
            let answer = call(returning(schema.clone(), result.clone()), revision, json!({})).await;
            if revision >= fails_from {
                assert_fails(&answer, "output schema of `t`: there is no structured content");
            } else {
                assert_eq!((answer.failed(), answer.text().as_str()), (false, "text"));
            }
        }
    }
    // This revision cannot carry an array, so the client would get nothing.
    let dropped = returning(object(), text().structured_content(json!([])));
    assert_fails(&call(dropped, Revision::V2025_11_25, json!({})).await, "no structured content");
    let failure = call(returning(object(), text().is_error(true)), Revision::V2026_07_28, json!({})).await;
    assert_eq!(failure.text(), "text");
}

/// Any crate in a build can turn the feature on.
#[tokio::test(start_paused = true)]
async fn nothing_is_validated_unless_the_builder_asks() {
    assert_eq!(call(doubling(), Revision::V2026_07_28, json!({"n": 11})).await.text(), r#"{"n":22}"#);
    let invalid = returning(json!({"type": "text"}), CallToolResult::new([]).structured_content(json!({})));
    assert!(!call(invalid, Revision::V2026_07_28, json!({})).await.failed());
}

#[cfg(feature = "validation")]
mod validated {
    use mcp_typestate::caps::ToolsListChanged;
    use mcp_typestate::server::{Invocation, Next, Outcome};

    use super::*;
    use crate::support::{Raw, tapped, with};

    #[tokio::test(start_paused = true)]
    async fn arguments_are_checked_before_the_handler_and_results_after_it() {
        for revision in ERAS {
            let answer =
                async |n: Value| call(doubling().validate_schemas(), revision, json!({"n": n})).await;
            assert_eq!(answer(json!(5.0)).await.text(), r#"{"n":10}"#);
            assert_eq!(
                answer(json!(11)).await.text(),
                "invalid arguments: `n` is greater than the maximum of 10 (`maximum`)"
            );
            assert_fails(&answer(json!(6)).await, "has run, but its result was not sent");
            assert_fails(&answer(json!(6)).await, "`n` is greater than the maximum of 10");
            assert_fails(&answer(json!("5")).await, "`n` is quoted");
        }
        let server = doubling().validate_schemas().build().unwrap();
        let mut old = Raw::initialized(&server, "2025-06-18", json!({})).await;
        assert_eq!(old.code("tools/call", json!({"name": "t", "arguments": {"n": 11}})).await, -32602);
    }

    #[tokio::test(start_paused = true)]
    async fn a_portable_server_checks_what_it_has_unquoted() {
        let answer = async |n| call(doubling().portable().validate_schemas(), ERAS[1], json!({"n": n})).await;
        assert_eq!(answer("5").await.text(), r#"{"n":10}"#);
        assert_fails(&answer("11").await, "invalid arguments: `n` is greater");
    }

    #[tokio::test(start_paused = true)]
    async fn a_result_that_was_made_by_hand_is_checked_unless_it_is_a_failure() {
        let schema = json!({"type": "object", "properties": {"mean": {"type": "number"}}});
        let result =
            CallToolResult::new([Content::text("text")]).structured_content(json!({"mean": f64::NAN}));
        let answer = async |result| {
            call(returning(schema.clone(), result).validate_schemas(), ERAS[1], json!({})).await
        };
        assert_fails(&answer(result.clone()).await, "`mean` is not of type \"number\"");
        assert_eq!(answer(result.is_error(true)).await.text(), "text");
    }

    #[tokio::test(start_paused = true)]
    async fn a_schema_that_cannot_be_enforced_is_refused_when_it_is_added() {
        let unresolved = json!({"type": "object", "properties": {"a": {"$ref": "urn:example:elsewhere"}}});
        let error =
            returning(unresolved.clone(), CallToolResult::new([])).validate_schemas().build().unwrap_err();
        assert!(
            error.to_string().contains("the `outputSchema` of the tool `t` cannot be enforced"),
            "{error}"
        );

        let mut builder = Server::builder("s", "1").validate_schemas();
        let handle = builder.handle::<ToolsListChanged>();
        let server = builder.build().unwrap();
        let error = handle.add_tool(Tool::new("bad", unresolved), double).unwrap_err();
        assert!(error.to_string().contains("the `inputSchema` of the tool `bad`"), "{error}");
        handle.add_tool(Tool::new("t", json!({"type": "object", "required": ["key"]})), double).unwrap();
        let client = at(ERAS[1]).connect::<Tools>(server.in_memory()).await.unwrap();
        assert_eq!(client.tools_list().await.unwrap().len(), 1);
        assert_fails(
            &client.tools_call("t", json!({"n": 1})).await.unwrap(),
            "\"key\" is a required property",
        );
    }

    #[tokio::test(start_paused = true)]
    async fn a_call_with_digests_goes_through_the_hook_and_is_validated() {
        async fn hook(_: Context, call: Invocation, next: Next) -> Result<Outcome, HandlerError> {
            if call.arguments() == r#"{"n":0}"# { Err("not zero".into()) } else { Ok(next.run().await) }
        }
        let server = doubling().hook(hook).validate_schemas().build().unwrap();
        let (stream, sent, received) = tapped(&server);
        let listed = at(ERAS[1]).connect::<Tools>(server.in_memory()).await.unwrap().tools_list().await;
        let policy = mcp_typestate::Policy::allow_all().pin_tool(listed.unwrap().remove(0));
        let client = with(policy).connect::<Tools>(stream).await.unwrap();
        for (n, text) in [(0, "not zero"), (11, "invalid arguments"), (6, "was not sent"), (1, r#"{"n":2}"#)]
        {
            assert!(client.tools_call("t", json!({"n": n})).await.unwrap().text().contains(text), "{text}");
            let call = sent.of("tools/call").pop().unwrap();
            assert!(call["params"]["_meta"]["mcp-typestate/ifMatch"].is_array(), "{call}");
            assert_eq!(
                received.reply_to(call["id"].clone())["result"]["_meta"]["mcp-typestate/checked"],
                true
            );
        }
        // A call for another definition does not reach the hook.
        let mut params = sent.of("tools/call")[0]["params"].clone();
        params["_meta"]["mcp-typestate/ifMatch"] = json!([]);
        assert_eq!(Raw::to(&server).code("tools/call", params).await, 412);
    }
}

#[cfg(feature = "validation")]
mod at_the_client {
    use mcp_typestate::caps::{TasksExtension, TasksRequestsToolsCall};
    use mcp_typestate::policy::Accept;
    use mcp_typestate::{Error, Policy};

    use super::*;
    use crate::support::{Fake, client, with};

    fn counter(output: Value) -> Value {
        json!({
            "name": "t",
            "inputSchema": {"type": "object"},
            "outputSchema": output,
            "execution": {"taskSupport": "optional"},
        })
    }

    fn at_most(maximum: u32) -> Value {
        json!({"type": "object", "properties": {"n": {"type": "integer", "maximum": maximum}}})
    }

    fn count(n: u32) -> Value {
        json!({"content": [], "structuredContent": {"n": n}})
    }

    #[track_caller]
    fn assert_invalid<T: std::fmt::Debug>(outcome: Result<T, Error>, cause: &str) {
        assert!(matches!(&outcome, Err(Error::InvalidReply(text)) if text.contains(cause)), "{outcome:?}");
    }

    #[tokio::test(start_paused = true)]
    async fn a_result_is_held_to_the_listed_schema_if_the_builder_asks() {
        for fake in [Fake::handshake(json!({"tools": {}})), Fake::stateless(json!({"tools": {}}))] {
            fake.tools([counter(at_most(10))]);
            let strict = client().validate_results().connect::<Tools>(fake.start()).await.unwrap();
            assert_invalid(strict.tools_call("t", ()).await, "there is no structured content");
            fake.answer("tools/call", count(10));
            strict.tools_call("t", ()).await.unwrap();
            fake.answer("tools/call", json!({"content": [], "isError": true}));
            assert!(strict.tools_call("t", ()).await.unwrap().failed());
            fake.answer("tools/call", count(11));
            assert_invalid(strict.tools_call("t", ()).await, "`n` is greater than the maximum of 10");
            assert_invalid(strict.request_raw("tools/call", json!({"name": "t"})).await, "maximum");
            let lenient = client().connect::<Tools>(fake.start()).await.unwrap();
            lenient.tools_call("t", ()).await.unwrap();
        }
    }

    #[tokio::test(start_paused = true)]
    async fn the_approved_schema_counts_and_not_the_server_s() {
        let fake = Fake::handshake(json!({"tools": {}}));
        fake.tools([counter(at_most(5))]).answer("tools/call", count(10));
        let approved = serde_json::from_str(&counter(at_most(10)).to_string()).unwrap();
        let policy = Policy::allow_all().pin_tool(approved).accept(Accept::Compatible);
        let client = with(policy).validate_results().connect::<Tools>(fake.start()).await.unwrap();
        client.tools_call("t", ()).await.unwrap();
        fake.answer("tools/call", count(11));
        assert_invalid(client.tools_call("t", ()).await, "the maximum of 10");
    }

    #[tokio::test(start_paused = true)]
    async fn a_tool_whose_result_could_not_be_checked_is_not_called() {
        let fake = Fake::handshake(json!({"tools": {}}));
        fake.tools([counter(json!({"type": "object", "$ref": "urn:example:elsewhere"}))]);
        let client = client().validate_results().connect::<Tools>(fake.start()).await.unwrap();
        let error = client.tools_call("t", ()).await.unwrap_err();
        assert!(!error.may_have_run() && error.to_string().contains("cannot be enforced"), "{error}");
        assert!(fake.log.of("tools/call").is_empty());
    }

    #[tokio::test(start_paused = true)]
    async fn the_result_of_a_task_is_checked_in_both_systems() {
        let fake = Fake::handshake(json!({"tools": {}, "tasks": {"requests": {"tools": {"call": {}}}}}));
        fake.tools([counter(at_most(10))])
            .answer("tools/call", json!({"task": {"taskId": "1", "status": "working", "ttl": null}}))
            .answer("tasks/result", count(11));
        let core = client().validate_results().connect::<(Tools, TasksRequestsToolsCall)>(fake.start());
        let task = core.await.unwrap().tools_call_as_task::<TasksRequestsToolsCall>("t", ()).await.unwrap();
        assert_invalid(task.result().await, "maximum");

        let fake = Fake::stateless(json!({"tools": {}, "extensions": {"io.modelcontextprotocol/tasks": {}}}));
        fake.tools([counter(at_most(10))])
            .answer("tasks/get", json!({"taskId": "1", "status": "completed", "result": count(11)}));
        let client =
            client().validate_results().connect::<(Tools, TasksExtension)>(fake.start()).await.unwrap();
        // With the extension, the server may also answer at once.
        for answer in [json!({"resultType": "task", "taskId": "1", "status": "working"}), count(11)] {
            fake.answer("tools/call", answer);
            let task = client.tools_call_as_task::<TasksExtension>("t", ()).await.unwrap();
            assert_invalid(task.result().await, "maximum");
        }
    }
}
