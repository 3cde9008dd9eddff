//! Our client, with servers that break the rules once the session has begun.

use std::time::Duration;

use mcp_typestate::caps::{Logging, Prompts, Resources, Tools};
use mcp_typestate::negotiation::Reason;
use mcp_typestate::protocol::{Content, LogLevel};
use mcp_typestate::{Client, Error, Limits};
use serde_json::{Value, json};

use crate::support::{Fake, client, line, reason, result, settle, tool};

async fn connected() -> (Fake, Client<Tools>) {
    let fake = Fake::handshake(json!({"tools": {}}));
    fake.tools([tool("t")]);
    let mut limits = Limits::default();
    limits.message_bytes = 100_000;
    let client = client().limits(limits).connect(fake.start()).await.unwrap();
    (fake, client)
}

#[tokio::test(start_paused = true)]
async fn peer_case_logging_advertised_setlevel_missing() {
    let fake = Fake::handshake(json!({"tools": {}, "logging": {}, "resources": {}}));
    fake.tools([tool("t")]);
    let client = client().connect::<(Tools, Logging, Resources)>(fake.start()).await.unwrap();
    let message = client.logging_set_level(LogLevel::Info).await.unwrap_err().to_string();
    assert!(
        message.starts_with("the peer advertised `logging`, but answered `logging/setLevel` as if"),
        "{message}"
    );
    assert!(matches!(
        client.resources_templates_list().await,
        Err(Error::NotImplemented { capability: "resources", .. })
    ));
    assert_eq!(client.tools_call("t", ()).await.unwrap().text(), "done");
}

#[tokio::test(start_paused = true)]
async fn tools_that_cannot_be_listed_leave_the_rest_usable() {
    let fake = Fake::handshake(json!({"tools": {}, "resources": {}}));
    fake.on("tools/list", |request| crate::support::error(request, -32601, Value::Null))
        .answer("resources/list", json!({"resources": []}));
    let client = client().connect::<(Tools, Resources)>(fake.start()).await.unwrap();
    assert!(client.record().warnings[0].contains("listing them gave error -32601"));
    assert!(client.resources_list().await.unwrap().is_empty());
    assert!(matches!(
        client.tools_call("t", ()).await,
        Err(Error::NotImplemented { method: "tools/list", .. })
    ));
}

#[tokio::test(start_paused = true)]
async fn peer_case_empty_cursor_forever() {
    let (fake, client) = connected().await;
    fake.answer("tools/list", json!({"tools": [tool("a")], "nextCursor": ""}));
    assert_eq!(client.tools_list().await.unwrap().len(), 1);
    let cursors: Vec<_> =
        fake.log.of("tools/list")[1..].iter().map(|request| request["params"]["cursor"].clone()).collect();
    assert_eq!(cursors, [Value::Null, json!("")]);

    fake.on("tools/list", |request| match request["params"]["cursor"].as_str() {
        Some("b") => result(request, json!({"tools": [tool("b")], "nextCursor": "a"})),
        _ => result(request, json!({"tools": [tool("a")], "nextCursor": "b"})),
    });
    assert_eq!(client.tools_list().await.unwrap().len(), 2);

    fake.on("tools/list", |request| {
        result(request, json!({"tools": [], "nextCursor": request["id"].to_string()}))
    });
    assert!(matches!(client.tools_list().await, Err(Error::LimitExceeded { limit: "pages", .. })));
}

#[tokio::test(start_paused = true)]
async fn an_unreadable_reply_fails_its_call_at_once_and_no_other() {
    let bodies = [
        b"{\"content\":[\xff]}".to_vec(),
        format!("{}{}", "[".repeat(5000), "]".repeat(5000)).into_bytes(),
        format!("{{\"text\":\"{}\"}}", "x".repeat(1_000_000)).into_bytes(),
        b"{\"content\":NaN}".to_vec(),
        b"{\"content\":7}".to_vec(),
        b"null".to_vec(),
    ];
    for (body, id_first) in bodies.iter().flat_map(|body| [(body.clone(), true), (body.clone(), false)]) {
        let ((fake, client), began) = (connected().await, tokio::time::Instant::now());
        fake.on("tools/call", move |request| {
            let id = format!("\"jsonrpc\":\"2.0\",\"id\":{}", request["id"]);
            let (head, tail) = if id_first {
                (format!("{{{id},"), "}\n".to_owned())
            } else {
                ("{".to_owned(), format!(",{id}}}\n"))
            };
            [head.as_bytes(), b"\"result\":", &body, tail.as_bytes()].concat()
        });
        assert!(matches!(
            client.tools_call("t", ()).await,
            Err(Error::InvalidReply(_) | Error::LimitExceeded { .. })
        ));
        assert_eq!(began.elapsed(), Duration::ZERO);
        fake.tools([tool("t")]);
        assert_eq!(client.tools_call("t", ()).await.unwrap().text(), "done");
    }
}

#[tokio::test(start_paused = true)]
async fn harmless_oddities_of_a_reply_are_forgiven() {
    let (fake, client) = connected().await;
    fake.on("tools/call", |request| {
        let block = json!({"text": "ok", "type": "text", "annotations": [], "vendor": 1});
        let answer =
            json!({"content": [block, {"type": "hologram", "depth": 3}], "isError": null, "cost": 2});
        let stray = result(&json!({"id": 999}), json!({}));
        let reply =
            line(json!({"jsonrpc": "2.0", "id": request["id"].to_string(), "result": answer, "error": null}));
        [stray, reply, result(request, json!({"content": []}))].concat()
    });
    let answer = client.tools_call("t", ()).await.unwrap();
    assert_eq!((answer.text().as_str(), &answer.extra["cost"]), ("ok", &json!(2)));
    assert!(
        matches!(&answer.content[..], [Content::Text(text), Content::Other(other)] if text.extra["vendor"] == 1 && other["depth"] == 3)
    );
}

#[tokio::test(start_paused = true)]
async fn peer_case_boolean_subschema_and_one_odd_tool() {
    let (fake, client) = connected().await;
    let store = json!({"name": "store", "inputSchema": {"type": "object", "properties": {"blob": true}}, "annotations": []});
    fake.tools([tool("plain"), store, json!({"name": "odd", "description": 5}), json!(7)]);
    assert_eq!(
        client.tools_list().await.unwrap().iter().map(|tool| &tool.name).collect::<Vec<_>>(),
        ["plain", "store"]
    );
    assert!(client.record().warnings[0].starts_with("the item `odd` of `tools/list` is skipped"));
}

#[tokio::test(start_paused = true)]
async fn peer_case_tool_names_collide() {
    let (fake, client) = connected().await;
    let other = json!({"name": "twin", "description": "x", "inputSchema": {"type": "object"}});
    fake.tools([
        tool("get-item"),
        tool("get_item"),
        tool("get.item"),
        tool("get_item"),
        tool("twin"),
        other,
        tool("twin"),
    ]);
    assert_eq!(
        client.tools_list().await.unwrap().iter().map(|tool| &tool.name).collect::<Vec<_>>(),
        ["get-item", "get_item", "get.item"]
    );
    assert_eq!(reason(client.tools_call("twin", ()).await), Reason::NotAdvertised);
    assert_eq!(client.record().warnings.len(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_server_that_hangs_up_fails_every_pending_call() {
    let (fake, client) = connected().await;
    fake.ignore("tools/call");
    let calls: Vec<_> = (0..2000).map(|_| tokio::spawn(client.tools_call("t", ()))).collect();
    settle().await;
    assert_eq!(fake.log.of("tools/call").len(), Limits::default().requests_in_flight);
    fake.hang_up();
    for call in calls {
        assert_eq!(call.await.unwrap().unwrap_err().to_string(), "the server closed the connection");
    }
}

#[tokio::test(start_paused = true)]
async fn from_2026_an_unknown_result_type_is_invalid_and_a_request_gets_no_reply() {
    let fake = Fake::stateless(json!({"tools": {}}));
    fake.tools([tool("t")]);
    let client = client().connect::<Tools>(fake.start()).await.unwrap();
    for kind in ["surprise", "task", "input_required"] {
        fake.answer("tools/call", json!({"resultType": kind, "content": []}));
        assert!(matches!(client.tools_call("t", ()).await, Err(Error::InvalidReply(_))), "{kind}");
    }
    fake.send(json!({"id": "p", "method": "ping"})).await;
    assert!(fake.log.all().iter().all(|message| message["method"].is_string()));
}

#[tokio::test(start_paused = true)]
async fn a_server_that_ends_in_the_middle_of_a_reply_has_closed() {
    let fake = Fake::handshake(json!({"prompts": {}}));
    fake.on("prompts/list", |request| result(request, json!({"prompts": []}))[..40].to_vec());
    let client = client().connect::<Prompts>(fake.start()).await.unwrap();
    let call = tokio::spawn(client.prompts_list());
    settle().await;
    fake.hang_up();
    assert!(matches!(call.await.unwrap(), Err(Error::Closed(_))));
}

#[tokio::test(start_paused = true)]
async fn a_long_result_is_read_wherever_it_stands_and_a_fault_in_it_fails_the_call() {
    let prompts = json!({"prompts": (0..200).map(|n| json!({"name": n.to_string()})).collect::<Vec<_>>()});
    for (layout, is_valid) in [
        (r#"{"jsonrpc":"2.0","id":ID,"result" : PAGE }"#, true),
        (r#"{"result":PAGE,"jsonrpc":"2.0","id":ID}"#, true),
        (r#"{"jsonrpc":"2.0","id":ID,"result":PAGE,"error":null,"x":{}}"#, true),
        (r#"{"jsonrpc":"2.0","id":ID,"result":PAGE,"x"}"#, false),
        (r#"{"jsonrpc":"2.0","id":ID,"result":PAGE}}"#, false),
    ] {
        let (fake, reply) =
            (Fake::handshake(json!({"prompts": {}})), layout.replace("PAGE", &prompts.to_string()));
        fake.on("prompts/list", move |request| {
            (reply.replace("ID", &request["id"].to_string()) + "\n").into()
        });
        match client().connect::<Prompts>(fake.start()).await.unwrap().prompts_list().await {
            Ok(listed) => assert_eq!((listed.len(), is_valid), (200, true), "{layout}"),
            Err(error) => assert!(matches!(error, Error::InvalidReply(_)) && !is_valid, "{layout}: {error}"),
        }
    }
}
