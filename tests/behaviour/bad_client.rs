//! Our server, with clients that break the rules.

use std::time::Duration;

use mcp_typestate::caps::Prompts;
use mcp_typestate::server::{Context, HandlerError, NoArguments};
use mcp_typestate::{Limits, Server};
use serde_json::{Value, json};

use crate::support::{Raw, hello, stateless};

async fn faulty(_: Context, _: NoArguments) -> Result<(), HandlerError> {
    panic!("a fault in a handler")
}

fn server() -> Server {
    let mut limits = Limits::default();
    limits.message_bytes = 100_000;
    let slow = |_: Context, _: NoArguments| async {
        tokio::time::sleep(Duration::from_secs(1)).await;
        Ok("slow")
    };
    Server::builder("s", "1")
        .limits(limits)
        .tool("add", "", |_: Context, _: NoArguments| async { Ok("added") })
        .tool("slow", "", slow)
        .tool("panic", "", faulty)
        .build()
        .unwrap()
}

async fn still_serves(raw: &mut Raw) {
    assert_eq!(raw.call("tools/call", json!({"name": "add"})).await["result"]["content"][0]["text"], "added");
}

#[tokio::test(start_paused = true)]
async fn peer_case_client_lists_unadvertised_features() {
    let mut raw = Raw::initialized(&server(), "2025-11-25", json!({})).await;
    for method in [
        "prompts/list",
        "resources/list",
        "logging/setLevel",
        "tasks/list",
        "subscriptions/listen",
        "roots/list",
        "nonsense",
    ] {
        let reply = raw.call(method, json!({})).await;
        assert_eq!((&reply["id"], &reply["error"]["code"]), (&json!(1), &json!(-32601)), "{method}");
    }
    still_serves(&mut raw).await;

    let mut builder = Server::builder("s", "1");
    builder.handle::<Prompts>();
    let mut raw = Raw::initialized(&builder.build().unwrap(), "2025-11-25", json!({})).await;
    assert_eq!(raw.call("prompts/list", json!({})).await["result"], json!({"prompts": []}));
}

#[tokio::test(start_paused = true)]
async fn peer_case_unknown_version_requested() {
    for asked in ["2031-02-03", "2026-07-28", "2024-10-07", "1.0", ""] {
        let answer = Raw::to(&server()).call("initialize", hello(asked, json!({}))).await;
        assert_eq!(
            answer["result"],
            json!({"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": {"name": "s", "version": "1"}})
        );
    }
}

#[tokio::test(start_paused = true)]
async fn peer_case_modern_version_missing_result_fields() {
    let mut raw = Raw::to(&server());
    for method in ["tools/list", "server/discover"] {
        let result = raw.call(method, stateless(json!({}), json!({}))).await["result"].take();
        assert_eq!(
            [&result["resultType"], &result["ttlMs"], &result["cacheScope"]],
            [&json!("complete"), &json!(0), &json!("private")]
        );
        assert_eq!(result["_meta"]["io.modelcontextprotocol/serverInfo"]["name"], "s");
    }
}

#[tokio::test(start_paused = true)]
async fn from_2026_each_request_is_judged_by_itself() {
    let mut raw = Raw::to(&server());
    assert_eq!(raw.code("tools/list", stateless(json!({}), json!({}))).await, Value::Null);
    assert_eq!(raw.code("tools/list", json!({})).await, -32602);
    assert_eq!(raw.code("tools/list", stateless(json!({}), Value::Null)).await, -32602);
    assert_eq!(raw.code("ping", stateless(json!({}), json!({}))).await, -32601);
    let error = raw
        .call("tools/list", json!({"_meta": {"io.modelcontextprotocol/protocolVersion": "2031-01-01"}}))
        .await["error"]
        .take();
    assert_eq!(
        [&error["code"], &error["data"]["requested"], &error["data"]["supported"][0]],
        [&json!(-32022), &json!("2031-01-01"), &json!("2026-07-28")]
    );
}

#[tokio::test(start_paused = true)]
async fn peer_case_initialized_never_sent() {
    let mut raw = Raw::to(&server());
    assert_eq!(raw.call("ping", Value::Null).await["result"], json!({}));
    raw.call("initialize", hello("2025-11-25", json!({}))).await;
    still_serves(&mut raw).await;
}

#[tokio::test(start_paused = true)]
async fn peer_case_second_initialize_changes_capabilities() {
    let mut raw = Raw::to(&server());
    let first = raw.call("initialize", hello("2025-11-25", json!({}))).await;
    assert_eq!(raw.code("initialize", hello("2024-11-05", json!({"sampling": {}}))).await, -32600);
    assert_eq!(raw.call("initialize", hello("2025-11-25", json!({}))).await, first);
    still_serves(&mut raw).await;
}

#[tokio::test(start_paused = true)]
async fn each_malformed_request_gets_its_error_and_the_session_goes_on() {
    let request = |params: &[u8]| {
        [br#"{"jsonrpc":"2.0","method":"tools/call","params":"#, params, br#","id":5}"#].concat()
    };
    let cases = [
        (b"not json".to_vec(), Value::Null, -32700),
        (br#"{"jsonrpc":"2.0","id":5,"method":"ping""#.to_vec(), json!(5), -32700),
        (request(b"{\"name\":\"\xff\"}"), json!(5), -32700),
        (request(format!("{}{}", "[".repeat(9000), "]".repeat(9000)).as_bytes()), json!(5), -32600),
        (request(format!("\"{}\"", "x".repeat(1_000_000)).as_bytes()), json!(5), -32600),
        (vec![b'x'; 1_000_000], Value::Null, -32600),
        (b"7".to_vec(), Value::Null, -32600),
        (br#"[{"jsonrpc":"2.0","id":5,"method":"ping"}]"#.to_vec(), Value::Null, -32600),
        (br#"{"id":5,"method":"ping"}"#.to_vec(), json!(5), -32600),
        (br#"{"jsonrpc":"2.0","id":5}"#.to_vec(), json!(5), -32600),
        (br#"{"jsonrpc":"2.0","id":5,"method":7}"#.to_vec(), json!(5), -32600),
        (br#"{"jsonrpc":"2.0","id":null,"method":"ping"}"#.to_vec(), Value::Null, -32600),
        (br#"{"jsonrpc":"2.0","id":{},"method":"ping"}"#.to_vec(), Value::Null, -32600),
        (request(b"[1]"), json!(5), -32602),
        (request(b"{}"), json!(5), -32602),
        (request(br#"{"name":"nope"}"#), json!(5), -32602),
        (request(br#"{"name":"add","arguments":7}"#), json!(5), -32602),
        (request(br#"{"name":"add","_meta":7}"#), json!(5), -32602),
        (request(br#"{"name":"panic"}"#), json!(5), -32603),
    ];
    let mut raw = Raw::initialized(&server(), "2025-06-18", json!({})).await;
    for (bytes, id, code) in cases {
        raw.write([&bytes[..], b"\n"].concat()).await;
        let reply = raw.next().await;
        assert_eq!(
            (reply.get("id"), &reply["error"]["code"]),
            (Some(&id), &json!(code)),
            "{:.99}",
            String::from_utf8_lossy(&bytes)
        );
        still_serves(&mut raw).await;
    }
}

#[tokio::test(start_paused = true)]
async fn harmless_oddities_of_a_request_are_forgiven() {
    let mut raw = Raw::initialized(&server(), "2025-11-25", json!({})).await;
    raw.write("\r\n{\"jsonrpc\":\"2.0\",\"id\":9,\"result\":{}}\n{\"jsonrpc\":\"2.0\",\"method\":\"notifications/whatever\"}\n").await;
    for params in [
        r#"{"name":"add","arguments":[],"_meta":[]}"#,
        r#"{"name":"\u0061dd","arguments":null,"_meta":null,"task":{}}"#,
    ] {
        raw.write(format!("\u{feff} {{\"jsonrpc\":\"2.0\",\"id\":\"é\",\"method\":\"tools\\/call\",\"params\":{params}}}\r\n")).await;
        assert_eq!(
            raw.next().await,
            json!({"jsonrpc": "2.0", "id": "é", "result": {"content": [{"type": "text", "text": "added"}]}})
        );
    }
}

#[tokio::test(start_paused = true)]
async fn two_requests_with_one_id_get_two_replies() {
    let mut raw = Raw::initialized(&server(), "2025-11-25", json!({})).await;
    raw.send(json!({"id": 1, "method": "tools/call", "params": {"name": "slow"}})).await;
    assert_eq!(raw.code("tools/call", json!({"name": "add"})).await, -32600);
    assert_eq!(raw.next().await["result"]["content"][0]["text"], "slow");
}

#[tokio::test(start_paused = true)]
async fn a_batch_of_2025_03_26_gets_one_array() {
    let mut raw = Raw::initialized(&server(), "2025-03-26", json!({})).await;
    let slow = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "slow"}});
    raw.write(format!(
        "{}\n",
        json!([slow, {"jsonrpc": "2.0", "method": "x"}, {"jsonrpc": "2.0", "id": 2, "method": "ping"}, 7])
    ))
    .await;
    let ids: Vec<_> = raw.next().await.as_array().unwrap().iter().map(|reply| reply["id"].clone()).collect();
    assert_eq!(ids, [json!(2), Value::Null, json!(1)]);
    raw.write("[]\n").await;
    assert_eq!(raw.next().await["error"]["code"], -32600);
}

#[tokio::test(start_paused = true)]
async fn running_requests_answer_after_the_input_has_ended() {
    let mut raw = Raw::initialized(&server(), "2025-11-25", json!({})).await;
    raw.write(r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"slow"}}"#).await;
    raw.writer = Box::new(tokio::io::sink());
    assert_eq!(raw.next().await["result"]["content"][0]["text"], "slow");
    assert_eq!(raw.try_next().await, None);
}
