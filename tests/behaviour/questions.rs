//! The rules that a question to the client must keep.

use mcp_typestate::Server;
use mcp_typestate::caps::{ElicitationUrl, SamplingTools, Tools};
use mcp_typestate::protocol::{CreateMessageResult, ElicitAction, ElicitUrlParams};
use mcp_typestate::revision::Revision;
use mcp_typestate::server::{Context, NoArguments};
use serde_json::json;

use crate::support::{Fake, at, client, tapped};

#[tokio::test(start_paused = true)]
async fn each_page_is_asked_once_and_under_an_id_of_its_own() {
    let visit = |cx: Context<ElicitationUrl>, _: NoArguments| async move {
        cx.elicit_url("login", ElicitUrlParams::new("Sign in", "https://example.com")).or_rerun().map(drop)
    };
    let (stream, _, received) = tapped(&Server::builder("s", "1").tool("visit", "", visit).build().unwrap());
    let builder = at(Revision::V2025_11_25).on_elicitation_url(|_| async { Ok(ElicitAction::Accept) });
    let client = builder.connect::<Tools>(stream).await.unwrap();
    for _ in 0..2 {
        assert!(!client.tools_call("visit", ()).await.unwrap().failed());
    }
    let [first, second] = &received.of("elicitation/create")[..] else {
        panic!("not one question for each call")
    };
    assert_ne!(first["params"]["elicitationId"], second["params"]["elicitationId"]);
}

#[tokio::test(start_paused = true)]
async fn results_of_tools_must_be_complete_and_alone() {
    let fake = Fake::handshake(json!({}));
    let builder =
        client().on_sampling_with(SamplingTools, |_| async { Ok(CreateMessageResult::from_text("", "m")) });
    let _client = builder.connect::<()>(fake.start()).await.unwrap();
    let call = |id| json!({"type": "tool_use", "id": id, "name": "t", "input": {}});
    let result = |id| json!({"type": "tool_result", "toolUseId": id, "content": []});
    let text = json!({"type": "text", "text": "and"});
    let answers = [
        (Some(json!([result("b"), result("a")])), None),
        (Some(json!([result("a")])), Some(-32602)),
        (Some(json!([result("a"), result("b"), text])), Some(-32602)),
        (Some(text), Some(-32602)),
        (None, Some(-32602)),
    ];
    for (id, (answer, code)) in answers.into_iter().enumerate() {
        let mut messages = vec![json!({"role": "assistant", "content": [call("a"), call("b")]})];
        messages.extend(answer.map(|content| json!({"role": "user", "content": content})));
        let params = json!({"messages": messages, "maxTokens": 1});
        fake.send(json!({"id": id, "method": "sampling/createMessage", "params": params})).await;
        assert_eq!(fake.log.reply_to(id)["error"]["code"].as_i64(), code, "{params}");
    }
}
