//! Small flaws in a peer's messages: what has one meaning is read, and what has two is refused.

use std::sync::mpsc;

use mcp_typestate::caps::{ElicitationForm, Resources, SamplingTools, Tools, ToolsListChanged};
use mcp_typestate::extension::ExtensionNotification;
use mcp_typestate::protocol::{
    Completion, Content, CreateMessageParams, CreateMessageResult, Object, SamplingContent, TaskState,
};
use mcp_typestate::server::{Context, Elicited, NoArguments};
use mcp_typestate::{Client, Error, Limits, Server};
use search_extension::{Scanned, Search};
use serde_json::{Value, json};

use crate::support::{Fake, Raw, client, greeting, line, result, settle, tool};

/// Damaged text, and how it is read.
const DAMAGE: [(&[u8], &str); 5] = [
    (br"before \ud83d after", "before \u{fffd} after"),
    (br"\uDE00\ud83d\ude00\\ud83d", "\u{fffd}😀\\ud83d"),
    (b"cut \xf0\x9f\x98", "cut \u{fffd}"),
    (b"caf\xe9 \\ud83d", "caf\u{fffd} \u{fffd}"),
    (b"a\tb\x1b[0m\0", "a\tb\x1b[0m\0"),
];

/// `template` with `text` in place of each `@`.
fn fill(template: &str, text: &[u8]) -> Vec<u8> {
    template.split('@').map(str::as_bytes).collect::<Vec<_>>().join(text)
}

/// Answers `method` with these members after the id, byte for byte.
fn reply_with(fake: &Fake, method: &str, members: impl Into<Vec<u8>>) {
    let members = members.into();
    fake.on(method, move |request| {
        [format!(r#"{{"jsonrpc":"2.0","id":{},"#, request["id"]).as_bytes(), &members, b"}\n"].concat()
    });
}

/// A server of each era, with the tool `t`.
fn fakes() -> [Fake; 2] {
    [Fake::handshake, Fake::stateless].map(|new| {
        let fake = new(json!({"tools": {}, "resources": {}}));
        fake.tools([tool("t")]);
        fake
    })
}

async fn connect(fake: &Fake) -> Client<(Tools, Resources)> {
    client().connect(fake.start()).await.unwrap()
}

async fn tool_names(client: &Client<(Tools, Resources)>) -> Vec<String> {
    client.tools_list().await.unwrap().iter().map(|tool| tool.name.clone()).collect()
}

fn server() -> Server {
    #[derive(serde::Deserialize, schemars::JsonSchema)]
    struct Count {
        count: u64,
    }
    let count = |_: Context, Count { count }| async move { Ok(count.to_string()) };
    let echo = |_: Context, arguments: Object| async move { Ok(Value::from(arguments).to_string()) };
    let ask = |cx: Context<ElicitationForm>, _: NoArguments| async move {
        match cx.elicit::<Count>("k", "How many?").or_rerun()? {
            Elicited::Accepted(Count { count }) => Ok(count.to_string()),
            _ => Ok("no answer".to_owned()),
        }
    };
    Server::builder("s", "1")
        .tool("count", "", count)
        .tool("echo", "", echo)
        .tool("ask", "", ask)
        .build()
        .unwrap()
}

async fn call(raw: &mut Raw, id: &str, params: &[u8]) -> Value {
    let head = format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"tools/call","params":"#);
    raw.write([head.as_bytes(), params, b"}\n"].concat()).await;
    raw.next().await
}

#[tokio::test(start_paused = true)]
async fn peer_case_half_an_emoji_in_result() {
    // A result with many values takes another path, on which the envelope does not validate it.
    let paddings = ["", &"{},".repeat(200)].map(|items| format!("[{items}0]"));
    for fake in fakes() {
        let client = connect(&fake).await;
        for ((damaged, text), padding) in
            DAMAGE.iter().flat_map(|case| paddings.iter().map(move |p| (case, p)))
        {
            let template = r#""result":{"content":[{"type":"text","text":"@"},{"type":"resource_link","uri":"a://b","name":"@"}],
                "structuredContent":{"name":"@","@":1},"padding":"#;
            reply_with(&fake, "tools/call", fill(&(template.replace('\n', "") + padding + "}"), damaged));
            let answer = client.tools_call("t", ()).await.unwrap();
            assert_eq!(answer.text(), *text);
            assert_eq!(answer.structured_content.unwrap(), json!({"name": text, *text: 1}).into());

            reply_with(&fake, "tools/call", fill(r#""error":{"code":7,"message":"@"}"#, damaged));
            assert!(
                matches!(client.tools_call("t", ()).await, Err(Error::Rpc(error)) if error.message == *text)
            );
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_damaged_description_keeps_its_tool_and_the_digest_covers_what_is_shown() {
    let others: String = (0..100).map(|number| format!(",{}", tool(&number.to_string()))).collect();
    let page = format!(
        r#""result":{{"tools":[{{"name":"t","description":"@","inputSchema":{{"type":"object","title":"@"}}}}{others}]}}"#
    );
    for (damaged, text) in DAMAGE {
        let mut tools = Vec::new();
        for spelling in [damaged, Value::from(text).to_string().trim_matches('"').as_bytes()] {
            let [fake, _] = fakes();
            reply_with(&fake, "tools/list", fill(&page, spelling));
            let client = connect(&fake).await;
            assert_eq!(client.tools_list().await.unwrap()[0].description.as_deref(), Some(text));
            assert_eq!(client.tools_call("t", ()).await.unwrap().text(), "done");
            tools.push(serde_json::to_string(&*client.record()).unwrap());
        }
        assert!(tools[0] == tools[1] && tools[0].contains("sha256:"), "{text:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_damaged_name_or_uri_costs_only_its_item_and_the_warning_says_why() {
    for damaged in [&br"a\ud83d"[..], b"a\xff", b"\\ud83d\xff"] {
        let [fake, _] = fakes();
        reply_with(
            &fake,
            "tools/list",
            fill(r#""result":{"tools":[{"n\u0061me":"@"},{"name":"t"}]}"#, damaged),
        );
        let resources = r#""result":{"resources":[{"uri":"a://@"},{"uri":"a://b","name":"@"}]}"#;
        reply_with(&fake, "resources/list", fill(resources, damaged));
        let client = connect(&fake).await;
        assert_eq!(tool_names(&client).await, ["t"]);
        assert!(matches!(&client.resources_list().await.unwrap()[..], [only] if only.uri == "a://b"));
        let warnings = client.record().warnings.join("\n");
        assert!(warnings.contains("`tools/list` is skipped: `name` is not valid Unicode"), "{warnings}");
        assert!(warnings.contains("`resources/list` is skipped: `uri` is not valid Unicode"), "{warnings}");

        reply_with(&fake, "resources/list", fill(r#""result":{"resources":[],"nextCursor":"@"}"#, damaged));
        let error = client.resources_list().await.unwrap_err().to_string();
        assert!(error.contains("`nextCursor` is not valid Unicode"), "{error}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_server_repairs_the_text_of_arguments_and_refuses_a_damaged_identifier() {
    let mut raw = Raw::initialized(&server(), "2025-11-25", json!({})).await;
    for (damaged, text) in DAMAGE {
        let reply = call(&mut raw, "1", &fill(r#"{"name":"echo","arguments":{"name":"@"}}"#, damaged)).await;
        assert_eq!(reply["result"]["content"][0]["text"], json!({"name": text}).to_string());
    }
    for (id, params, place) in [
        ("1", &br#"{"name":"echo\ud83d"}"#[..], "params.name"),
        ("1", b"{\"uri\":\"a://\xc0\xae\"}", "params.uri"),
        ("1", br#"{"name":"echo","arguments":{"\ud83d":1}}"#, "params.arguments"),
        (r#""\ud83d""#, br#"{"name":"echo"}"#, "id"),
    ] {
        let reply = call(&mut raw, id, params).await;
        let message = reply["error"]["message"].as_str().unwrap();
        assert!(
            message.starts_with(&format!("the identifier at `{place}` is not valid Unicode")),
            "{message}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_repaired_message_is_held_to_the_limits() {
    let ([fake, _], mut limits) = (fakes(), Limits::default());
    limits.message_bytes = 10_000;
    let client = client().limits(limits).connect::<Tools>(fake.start()).await.unwrap();
    let deep = format!(r#""result":{{"a":"@","b":{}{}}}"#, "[".repeat(200), "]".repeat(200));
    let wide = format!(r#""result":{{"a":"@","b":[{}[]]}}"#, "[],".repeat(200));
    for (members, limit) in [
        (fill(r#""result":{"a":"@"}"#, &[1; 9000]), "message_bytes"),
        (fill(&wide, &[1; 9000]), "message_bytes"),
        (fill(&deep, b"\xff"), "nesting"),
    ] {
        reply_with(&fake, "tools/call", members);
        let outcome = client.tools_call("t", ()).await;
        assert!(
            matches!(outcome, Err(Error::LimitExceeded { limit: hit, .. }) if hit == limit),
            "{outcome:?}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_key_that_is_given_twice_is_refused_unless_both_values_agree() {
    let [fake, _] = fakes();
    let tools = r#""result":{"tools":[{"name":"t","name":"t"},{"name":"a","title":null,"name":"b"}]}"#;
    reply_with(&fake, "tools/list", tools);
    let client = connect(&fake).await;
    assert_eq!(tool_names(&client).await, ["t"]);
    assert!(client.record().warnings[0].contains("duplicate field `name`"));

    reply_with(&fake, "tools/call", r#""jsonrpc":"2.0","result":{}"#);
    client.tools_call("t", ()).await.unwrap();
    for (members, cause) in [
        (r#""result":{},"result":{"isError":true}"#, "given twice"),
        (r#""result":{"isError":false,"isError":true}"#, "duplicate field `isError`"),
    ] {
        reply_with(&fake, "tools/call", members);
        let error = client.tools_call("t", ()).await.unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }

    let mut raw = Raw::initialized(&server(), "2025-11-25", json!({})).await;
    assert_eq!(call(&mut raw, "1", br#"{"name":"echo","name":"count"}"#).await["error"]["code"], -32602);
    assert_eq!(
        call(&mut raw, "1", br#"{"name":"echo","name":"echo"}"#).await["result"]["content"][0]["text"],
        "{}"
    );
}

#[tokio::test(start_paused = true)]
async fn a_whole_number_in_a_reply_is_an_integer_however_it_is_written() {
    for written in ["60000.0", "6e4", "0.6E+5", "\"60000\""] {
        let with_number = |template| fill(template, written.as_bytes());
        let [_, fake] = fakes();
        reply_with(&fake, "tools/list", with_number(r#""result":{"tools":[{"name":"t"}],"ttlMs":@}"#));
        let link = r#""result":{"content":[{"size":@,"type":"resource_link","uri":"a://b"}]}"#;
        reply_with(&fake, "tools/call", with_number(link));
        let client = connect(&fake).await;
        let answer = client.tools_call("t", ()).await.unwrap();
        assert!(matches!(&answer.content[..], [Content::ResourceLink(link)] if link.size == Some(60_000)));
        assert_eq!(fake.log.of("tools/list").len(), 1);

        reply_with(&fake, "tools/call", with_number(r#""error":{"code":@,"message":null}"#));
        assert!(matches!(client.tools_call("t", ()).await, Err(Error::Rpc(error)) if error.code == 60_000));

        let task = with_number(r#"{"taskId":"a","status":"working","ttl":@,"pollInterval":0.5}"#);
        let task: TaskState = serde_json::from_slice(&task).unwrap();
        assert_eq!((task.ttl_ms, task.poll_interval_ms), (Some(60_000), Some(0)));
        let completion: Completion =
            serde_json::from_slice(&with_number(r#"{"values":[],"total":@}"#)).unwrap();
        let sampling: CreateMessageParams =
            serde_json::from_slice(&with_number(r#"{"messages":[],"maxTokens":@}"#)).unwrap();
        assert_eq!((completion.total, sampling.max_tokens), (Some(60_000), 60_000));
    }
    assert!(serde_json::from_str::<Completion>(r#"{"values":[],"total":1.5}"#).is_err());
}

#[tokio::test(start_paused = true)]
async fn our_ids_progress_tokens_and_subscription_ids_may_come_back_as_floats() {
    let fake = Fake::stateless(json!({"tools": {"listChanged": true}}));
    fake.tools([tool("t")]).on("tools/call", |request| {
        let messages = r#"{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":@.00,"progress":1}}
            {"jsonrpc":"2.0","id":@0e-1,"result":{}}
        "#;
        fill(messages, request["id"].to_string().as_bytes())
    });
    fake.on("subscriptions/listen", |request| {
        let meta = json!({"io.modelcontextprotocol/subscriptionId": request["id"].as_f64()});
        let params = json!({"notifications": request["params"]["notifications"], "_meta": meta});
        line(
            json!({"jsonrpc": "2.0", "method": "notifications/subscriptions/acknowledged", "params": params}),
        )
    });
    let client = client().connect::<(Tools, ToolsListChanged)>(fake.start()).await.unwrap();
    drop(client.tools_list_changed().await.unwrap());
    let (report, reports) = mpsc::channel();
    client.tools_call("t", ()).on_progress(move |step| report.send(step.progress).unwrap()).await.unwrap();
    assert_eq!(reports.try_iter().collect::<Vec<_>>(), [1.0]);
}

#[tokio::test(start_paused = true)]
async fn a_handler_gets_a_whole_number_however_it_is_written() {
    let mut raw = Raw::initialized(&server(), "2025-11-25", json!({"elicitation": {}})).await;
    for (written, read) in [("3.0", "3"), ("6e4", "60000"), ("9007199254740993.0", "9007199254740993")] {
        let reply =
            call(&mut raw, "7e1", &fill(r#"{"name":"count","arguments":{"count":@}}"#, written.as_bytes()))
                .await;
        assert_eq!((&reply["id"], &reply["result"]["content"][0]["text"]), (&json!(70), &json!(read)));
    }
    let refusal = call(&mut raw, "1", br#"{"name":"count","arguments":{"count":1.5}}"#).await.to_string();
    assert!(refusal.contains("invalid arguments at `count`"), "{refusal}");

    let question = call(&mut raw, "1", br#"{"name":"ask"}"#).await;
    raw.write(result(&question, json!({"action": "accept", "content": {"count": 2.0}}))).await;
    assert_eq!(raw.next().await["result"]["content"][0]["text"], "2");
}

#[tokio::test(start_paused = true)]
async fn null_structured_content_is_kept_where_the_revision_allows_it() {
    for (fake, expected) in fakes().into_iter().zip([None, Some(Value::Null.into())]) {
        let client = connect(&fake).await;
        for content in [json!([]), Value::Null] {
            fake.answer("tools/call", json!({"content": content, "structuredContent": null}));
            assert_eq!(client.tools_call("t", ()).await.unwrap().structured_content, expected);
        }
        fake.answer("tools/call", json!({"content": []}));
        assert_eq!(client.tools_call("t", ()).await.unwrap().structured_content, None);
    }
    let block = json!({"type": "tool_result", "toolUseId": "a", "content": [], "structuredContent": null});
    let read: SamplingContent = serde_json::from_str(&block.to_string()).unwrap();
    assert_eq!(serde_json::to_value(read).unwrap(), block);
}

#[tokio::test(start_paused = true)]
async fn a_batched_reply_to_initialize_is_read() {
    for revision in ["2024-11-05", "2025-03-26", "2025-11-25"] {
        let (fake, reply) = (
            Fake::default(),
            |request: &Value, result| json!({"jsonrpc": "2.0", "id": request["id"], "result": result}),
        );
        fake.tools([tool("t")]).on("initialize", move |request| {
            let ping = json!({"jsonrpc": "2.0", "id": "p", "method": "ping"});
            line(json!([reply(request, greeting(revision, json!({"tools": {}}))), ping]))
        });
        fake.on("tools/call", move |request| line(json!([reply(request, json!({"isError": true}))])));
        let client = client().connect::<Tools>(fake.start()).await.unwrap();
        assert!(client.tools_call("t", ()).await.unwrap().failed());
        settle().await;
        // No revision had been agreed, so the answer is not a batch.
        assert_eq!(fake.log.reply_to("p")["result"], json!({}));
    }
}

#[tokio::test(start_paused = true)]
async fn only_a_client_reads_several_messages_on_one_line() {
    let [fake, _] = fakes();
    fake.on("tools/call", |request| {
        [br#"{"jsonrpc":"2.0","id":"p}","method":"ping"}"#, &result(request, json!({"isError": true}))[..]]
            .concat()
    });
    assert!(connect(&fake).await.tools_call("t", ()).await.unwrap().failed());
    settle().await;
    assert_eq!(fake.log.reply_to("p}")["result"], json!({}));

    let mut raw = Raw::initialized(&server(), "2025-11-25", json!({})).await;
    raw.write(r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#.repeat(2) + "\n").await;
    assert_eq!(raw.next().await["error"]["code"], -32700);
}

#[tokio::test(start_paused = true)]
async fn an_extensions_types_get_a_whole_number_however_it_is_written() {
    let fake = Fake::stateless(json!({"extensions": {"com.example/search": {"mostHits": 5.0}}}));
    let (report, reports) = mpsc::channel();
    let builder = client().on_notification(move |Scanned { count }| report.send(count).unwrap());
    let client = builder.connect::<Search>(fake.start()).await.unwrap();
    assert_eq!(client.settings::<Search>().unwrap().most_hits, 5);
    fake.send(json!({"method": Scanned::METHOD.as_str(), "params": {"count": 3.0}})).await;
    assert_eq!(reports.try_recv(), Ok(3));
}

#[tokio::test(start_paused = true)]
async fn before_2026_a_sampling_handler_sees_null_structured_content_as_absent() {
    let fake = Fake::handshake(json!({"tools": {}}));
    let repeat = |params: CreateMessageParams| async move {
        Ok(CreateMessageResult::from_text(
            serde_json::to_string(&params.messages[1].content).unwrap(),
            "model",
        ))
    };
    let _client =
        client().on_sampling_with(SamplingTools, repeat).connect::<Tools>(fake.start()).await.unwrap();
    let messages = json!([
        {"role": "assistant", "content": {"type": "tool_use", "id": "a", "name": "t", "input": {}}},
        {"role": "user", "content": {"type": "tool_result", "toolUseId": "a", "structuredContent": null}},
    ]);
    let params = json!({"messages": messages, "maxTokens": 10.0});
    fake.send(json!({"id": "s", "method": "sampling/createMessage", "params": params})).await;
    let seen = &fake.log.reply_to("s")["result"]["content"]["text"];
    assert_eq!(seen, r#"{"type":"tool_result","toolUseId":"a","content":[]}"#);
}
