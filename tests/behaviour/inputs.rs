//! Sampling, elicitation and roots, from both ends and in both eras.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use mcp_typestate::caps::{
    ElicitationForm, ElicitationUrl, Roots, Sampling, SamplingContext, SamplingTools, Tools,
};
use mcp_typestate::negotiation::Reason;
use mcp_typestate::policy::Allowlist;
use mcp_typestate::protocol::{
    CreateMessageResult, ElicitAction, ElicitResult, ElicitUrlParams, Root, RpcError,
};
use mcp_typestate::revision::{Revision, V2025_11_25};
use mcp_typestate::server::{Context, Elicited, HandlerError, NoArguments, ServerBuilder};
use mcp_typestate::{Error, Policy, Server};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::support::{ERAS, Fake, Raw, at, client, reason, result, settle, stateless, tapped, tool, with};

#[derive(Debug, Deserialize, JsonSchema)]
struct Name {
    name: String,
}

#[derive(Default)]
struct Counts {
    runs: AtomicUsize,
    effects: AtomicUsize,
}

/// Asks two things in one round, and a third that depends on them.
async fn interview(
    cx: Context<(ElicitationForm, Roots, Sampling), Arc<Counts>>,
    _: NoArguments,
) -> Result<String, HandlerError> {
    cx.state().runs.fetch_add(1, Relaxed);
    let ticket = cx.once("ticket", async { Ok(cx.state().effects.fetch_add(1, Relaxed) + 70) }).await?;
    let (name, roots) = (cx.elicit::<Name>("name", "Who?"), cx.roots("roots"));
    let (name, roots) = (name.or_rerun()?, roots.or_rerun()?);
    let Elicited::Accepted(Name { name }) = name else { return Ok(format!("{name:?}")) };
    let poem = cx.sample("poem", 10).user(name).ask().or_rerun()?;
    Ok(format!("{ticket} {} {}", roots[0].uri, poem.text()))
}

async fn ask_name(
    cx: Context<ElicitationForm>,
    _: mcp_typestate::protocol::Object,
) -> Result<String, HandlerError> {
    Ok(cx.elicit::<Name>("name", "Who?").or_rerun()?.accepted().map(|form| form.name).unwrap_or_default())
}

fn asking() -> ServerBuilder {
    Server::builder("s", "1").tool("ask", "", ask_name).tool("other", "", ask_name)
}

#[tokio::test(start_paused = true)]
async fn one_handler_behaves_alike_in_both_eras() {
    for revision in [Revision::V2025_06_18, Revision::V2025_11_25, Revision::V2026_07_28] {
        for (answer, expected, runs) in [
            (ElicitResult::accept(json!({"name": "Ada"})), "70 file:///a ode to Ada", 3),
            (ElicitAction::Decline.into(), "Declined", 2),
            (ElicitAction::Cancel.into(), "Cancelled", 2),
        ] {
            let counts = Arc::new(Counts::default());
            let (stream, sent, received) = tapped(
                &Server::builder("s", "1")
                    .state(Arc::clone(&counts))
                    .tool("t", "", interview)
                    .build()
                    .unwrap(),
            );
            let client = at(revision)
                .on_elicitation_form(move |_| std::future::ready(Ok(answer.clone())))
                .on_roots(|| async { Ok(vec![Root::new("file:///a")]) })
                .on_sampling(|params| async move {
                    Ok(CreateMessageResult::from_text(format!("ode to {}", params.messages[0].text()), "m"))
                });
            assert_eq!(
                client.connect::<Tools>(stream).await.unwrap().tools_call("t", ()).await.unwrap().text(),
                expected
            );
            assert_eq!((counts.runs.load(Relaxed), counts.effects.load(Relaxed)), (runs, 1));
            let (calls, requests) = if revision.has_handshake() { (1, runs) } else { (runs, 0) };
            assert_eq!((sent.of("tools/call").len(), received.methods().len()), (calls, requests));
        }
    }
}

#[tokio::test(start_paused = true)]
async fn peer_case_client_advertises_roots_then_refuses() {
    let optional = |cx: Context, _: NoArguments| async move {
        let Ok(cx) = cx.try_with::<Roots>() else { return Ok("no roots".to_owned()) };
        Ok(cx
            .roots("roots")
            .outcome_or_rerun()?
            .map_or_else(|error| error.to_string(), |roots| format!("{roots:?}")))
    };
    let server = Server::builder("s", "1").tool("t", "", optional).build().unwrap();
    let text = |reply: Value| reply["result"]["content"][0]["text"].clone();
    let call = json!({"name": "t"});
    assert_eq!(
        text(Raw::initialized(&server, "2025-03-26", json!({})).await.call("tools/call", call.clone()).await),
        "no roots"
    );

    let mut raw = Raw::initialized(&server, "2025-03-26", json!({"roots": {"listChanged": true}})).await;
    let request = raw.call("tools/call", call.clone()).await;
    raw.send(json!({"id": request["id"], "error": {"code": -32601, "message": "no such method"}})).await;
    assert_eq!(text(raw.next().await), "the client refused: no such method (JSON-RPC error -32601)");

    assert_eq!(raw.call("tools/call", call).await["method"], "roots/list");
    assert_eq!(raw.next().await["method"], "notifications/cancelled");
    assert_eq!(text(raw.next().await), "the client did not answer within 10s");
}

#[tokio::test(start_paused = true)]
async fn a_form_is_derived_for_its_revision() {
    #[derive(Deserialize, JsonSchema)]
    #[expect(dead_code)]
    struct Order {
        /// How many.
        count: u8,
        size: Option<Size>,
        #[serde(default)]
        note: String,
    }
    #[derive(Deserialize, JsonSchema)]
    enum Size {
        /// A cup
        Small,
        Large,
    }
    #[derive(Deserialize, JsonSchema)]
    #[expect(dead_code)]
    struct Nested {
        inner: Name,
    }
    let server = Server::builder("s", "1")
        .tool("order", "", |cx: Context<ElicitationForm>, _: NoArguments| async move {
            cx.elicit::<Order>("k", "m").or_rerun().map(drop)
        })
        .tool("nested", "", |cx: Context<ElicitationForm>, _: NoArguments| async move {
            cx.elicit::<Nested>("k", "m").or_rerun().map(drop)
        })
        .build()
        .unwrap();
    let count = json!({"type": "integer", "description": "How many.", "minimum": 0, "maximum": 255});
    let old = json!({"count": count, "note": {"type": "string"}, "size": {"type": "string", "enum": ["Large", "Small"], "enumNames": ["Large", "A cup"]}});
    let choices = json!([{"const": "Large", "title": "Large"}, {"const": "Small", "title": "A cup"}]);
    let new = json!({"count": count, "note": {"type": "string", "default": ""}, "size": {"type": "string", "oneOf": choices}});
    for (revision, properties) in [("2025-06-18", old), ("2025-11-25", new)] {
        let mut raw = Raw::initialized(&server, revision, json!({"elicitation": {}})).await;
        let request = raw.call("tools/call", json!({"name": "order"})).await;
        assert_eq!(
            request["params"]["requestedSchema"],
            json!({"type": "object", "properties": properties, "required": ["count"]})
        );
        raw.send(json!({"id": request["id"], "result": {"action": "accept", "content": {"count": "many"}}}))
            .await;
        assert_eq!(raw.next().await["error"]["code"], -32602);
        let failed = raw.call("tools/call", json!({"name": "nested"})).await;
        assert!(
            failed["result"]["content"][0]["text"]
                .as_str()
                .unwrap()
                .contains("the form's field `inner` is not"),
            "{failed}"
        );
    }
}

#[tokio::test]
async fn request_state_is_sealed_bound_and_portable() {
    let replica = |key| asking().state_key([key; 32]).build().unwrap();
    let connect = |server: Server, caller: &'static str| {
        let (ours, theirs) = mcp_typestate::transport::pair();
        tokio::spawn(async move { server.serve_as(caller, theirs).await });
        Raw::over(ours)
    };
    let first = stateless(json!({"name": "ask", "arguments": {"a": 1, "b": 2}}), json!({"elicitation": {}}));
    let retry = async |server: Server| {
        let mut retry = first.clone();
        retry["requestState"] =
            connect(server, "ada").call("tools/call", first.clone()).await["result"]["requestState"].take();
        retry["inputResponses"] =
            json!({"name": {"action": "accept", "content": {"name": "Ada"}}, "extra": {}});
        retry
    };
    let good = retry(replica(1)).await;
    assert_eq!(
        connect(replica(1), "ada").call("tools/call", good.clone()).await["result"]["content"][0]["text"],
        "Ada"
    );

    let changed = |key: &str, value: Value| {
        let mut params = good.clone();
        params[key] = value;
        params
    };
    let expired = retry(asking().state_key([1; 32]).input_timeout(Duration::ZERO).build().unwrap()).await;
    for (key, caller, params) in [
        (2, "ada", good.clone()),
        (1, "eve", good.clone()),
        (1, "ada", expired),
        (1, "ada", changed("name", json!("other"))),
        (1, "ada", changed("arguments", json!({"a": 1, "b": 3}))),
        (1, "ada", changed("requestState", json!(format!("A{}", good["requestState"].as_str().unwrap())))),
        (1, "ada", changed("requestState", json!(""))),
        (1, "ada", changed("inputResponses", json!({"name": 7}))),
    ] {
        assert_eq!(
            connect(replica(key), caller).code("tools/call", params.clone()).await,
            -32602,
            "{params}"
        );
    }
    let unanswered =
        connect(replica(1), "ada").call("tools/call", changed("inputResponses", json!({}))).await;
    assert_eq!(unanswered["result"]["inputRequests"]["name"]["method"], "elicitation/create");
}

#[tokio::test(start_paused = true)]
async fn an_answer_does_not_carry_over_to_another_question_and_rounds_are_limited() {
    for revision in ERAS {
        let fickle = |cx: Context<ElicitationForm, AtomicUsize>, _: NoArguments| async move {
            cx.elicit::<NoArguments>("sure", format!("Delete {} files?", cx.state().fetch_add(1, Relaxed)))
                .or_rerun()?;
            Ok("deleted")
        };
        let server =
            Server::builder("s", "1").state(AtomicUsize::new(0)).tool("t", "", fickle).build().unwrap();
        let client = at(revision).on_elicitation_form(|_| async { Ok(ElicitAction::Accept.into()) });
        let message = client
            .connect::<Tools>(server.in_memory())
            .await
            .unwrap()
            .tools_call("t", ())
            .await
            .unwrap_err()
            .to_string();
        assert!(message.contains("after 16 rounds"), "{message}");
    }
    let fake = Fake::stateless(json!({"tools": {}}));
    fake.tools([tool("t")])
        .answer("tools/call", json!({"resultType": "input_required", "requestState": "again"}));
    let outcome = client().connect::<Tools>(fake.start()).await.unwrap().tools_call("t", ()).await;
    assert!(matches!(outcome, Err(Error::LimitExceeded { limit: "round_trips", .. })));
    assert_eq!(fake.log.of("tools/call")[16]["params"]["requestState"], "again");
}

#[tokio::test(start_paused = true)]
async fn the_client_advertises_its_handlers_in_the_words_of_each_revision() {
    let advertised = async |revision: Revision, with_forms| {
        let (builder, _) = at(revision)
            .on_sampling_with((SamplingTools, SamplingContext), |_| async { Err(RpcError::internal("")) })
            .on_elicitation_url(|_| async { Ok(ElicitAction::Cancel) })
            .on_changing_roots(|| async { Ok(Vec::new()) });
        let builder = if with_forms {
            builder.on_elicitation_form(|_| async { Ok(ElicitAction::Cancel.into()) })
        } else {
            builder
        };
        Value::from(
            builder
                .connect::<()>(asking().build().unwrap().in_memory())
                .await
                .unwrap()
                .record()
                .client
                .capabilities
                .clone(),
        )
    };
    assert_eq!(
        advertised(Revision::V2025_03_26, true).await,
        json!({"roots": {"listChanged": true}, "sampling": {}})
    );
    assert_eq!(advertised(Revision::V2025_06_18, true).await["elicitation"], json!({}));
    assert_eq!(advertised(Revision::V2025_06_18, false).await["elicitation"], Value::Null);
    assert_eq!(advertised(Revision::V2025_11_25, true).await["elicitation"], json!({"form": {}, "url": {}}));
    let newest = json!({"roots": {}, "sampling": {"tools": {}, "context": {}}, "elicitation": {"url": {}}});
    assert_eq!(advertised(Revision::V2026_07_28, false).await, newest);
}

#[tokio::test(start_paused = true)]
async fn what_is_unadvertised_or_forbidden_runs_no_handler() {
    let sampling = json!({"messages": [], "maxTokens": 1});
    let questions = [
        (json!({"method": "roots/list"}), -32601),
        (
            json!({"method": "sampling/createMessage", "params": {"messages": [], "maxTokens": 1, "tools": []}}),
            -32602,
        ),
        (
            json!({"method": "elicitation/create", "params": {"mode": "url", "message": "", "url": "https://a", "elicitationId": "1"}}),
            -32602,
        ),
        (json!({"method": "tools/call", "params": {}}), -32601),
    ];
    let runs = Arc::new(AtomicUsize::new(0));
    let (sampled, rooted) = (Arc::clone(&runs), Arc::clone(&runs));
    let builder = with(Policy::allow_all().client_capabilities(Allowlist::all().decline(["roots"])))
        .on_roots(move || std::future::ready(Ok(vec![Root::new(rooted.fetch_add(1, Relaxed).to_string())])))
        .on_elicitation_form(|_| async { Ok(ElicitAction::Accept.into()) })
        .on_sampling(move |params| {
            sampled.fetch_add(1, Relaxed);
            async move { Ok(CreateMessageResult::from_text(format!("{:?}", params.include_context), "m")) }
        });

    let (old, new) = (Fake::handshake(json!({})), Fake::stateless(json!({"tools": {}})));
    new.tools([tool("t")]);
    let old_client = builder.clone().connect::<()>(old.start()).await.unwrap();
    let new_client = builder.connect::<Tools>(new.start()).await.unwrap();
    assert!(!old_client.record().client.capabilities.contains_key("roots"));
    for (id, (mut question, code)) in questions.into_iter().enumerate() {
        let requests = json!({"a": {"method": "sampling/createMessage", "params": sampling}, "b": question});
        new.answer("tools/call", json!({"resultType": "input_required", "inputRequests": requests}));
        assert!(matches!(new_client.tools_call("t", ()).await, Err(Error::Interrupted(_))));
        question["id"] = id.into();
        old.send(question).await;
        assert_eq!(old.log.reply_to(id)["error"]["code"], code);
    }
    new.answer("tools/call", json!({"resultType": "input_required", "inputRequests": {"a": {"method": "sampling/createMessage", "params": sampling}}}));
    let restricted = new_client.restrict(Policy::allow_all().client_capabilities(Allowlist::none())).unwrap();
    assert_eq!(reason(restricted.tools_call("t", ()).await), Reason::NotAllowed);
    assert_eq!(
        new.log.of("tools/call").pop().unwrap()["params"]["_meta"]["io.modelcontextprotocol/clientCapabilities"],
        json!({})
    );
    assert_eq!(runs.load(Relaxed), 0);

    let with_context = json!({"messages": [], "maxTokens": 1, "includeContext": "allServers"});
    old.send(json!({"id": "c", "method": "sampling/createMessage", "params": with_context})).await;
    assert_eq!(old.log.reply_to("c")["result"]["content"]["text"], "None");
}

#[tokio::test(start_paused = true)]
async fn a_change_of_roots_is_announced_only_where_the_revision_has_that() {
    let (builder, notifier) = client().on_changing_roots(|| async { Ok(Vec::new()) });
    let fakes = [Fake::handshake(json!({})), Fake::stateless(json!({}))];
    let _clients = [
        builder.clone().connect::<()>(fakes[0].start()).await.unwrap(),
        builder.connect(fakes[1].start()).await.unwrap(),
    ];
    notifier.notify();
    settle().await;
    assert_eq!(fakes.map(|fake| fake.log.of("notifications/roots/list_changed").len()), [1, 0]);
}

#[tokio::test(start_paused = true)]
async fn url_elicitation_works_in_both_eras_and_2025_11_25_has_its_extras() {
    let page = || ElicitUrlParams::new("Sign in", "https://example.com/login");
    let visit = move |cx: Context<ElicitationUrl>, _: NoArguments| async move {
        Ok(format!("{:?}", cx.elicit_url("login", page()).or_rerun()?))
    };
    let demand = move |cx: Context<ElicitationUrl, (), V2025_11_25>, _: NoArguments| async move {
        cx.ping().await?;
        cx.elicitation_complete("earlier");
        Err::<(), _>(cx.url_elicitation_required(vec![page().elicitation_id("next")]))
    };
    let server =
        Server::builder("s", "1").tool("visit", "", visit).tool("demand", "", demand).build().unwrap();
    for revision in ERAS {
        let client = at(revision)
            .on_elicitation_url(|_| async { Ok(ElicitAction::Accept) })
            .connect::<Tools>(server.in_memory())
            .await
            .unwrap();
        assert_eq!(client.tools_call("visit", ()).await.unwrap().text(), "Accepted(())");
        let Ok(client) = client.try_revision::<V2025_11_25>() else {
            assert_eq!(client.tools_list().await.unwrap().len(), 1);
            continue;
        };
        let mut completions = client.elicitation_complete();
        let Err(Error::Rpc(error)) = client.tools_call("demand", ()).await else {
            panic!("the call went through")
        };
        assert_eq!(
            (error.code, error.data.unwrap().parse::<Value>().unwrap()["elicitations"][0]["mode"].take()),
            (-32042, json!("url"))
        );
        assert_eq!(completions.next().await, Some(Ok("earlier".to_owned())));
    }
}

#[tokio::test(start_paused = true)]
async fn a_retry_echoes_the_state_and_the_parameters_under_a_new_id() {
    let fake = Fake::stateless(json!({"tools": {}}));
    fake.tools([tool("t")]).on("tools/call", |request| match request["params"]["requestState"].is_null() {
        true => result(request, json!({"resultType": "input_required", "requestState": "é\"", "inputRequests": {"r": {"method": "roots/list"}}})),
        false => result(request, json!({"content": []})),
    });
    client()
        .on_roots(|| async { Ok(Vec::new()) })
        .connect::<Tools>(fake.start())
        .await
        .unwrap()
        .tools_call("t", json!({"a": 1}))
        .await
        .unwrap();
    let [first, second] = &fake.log.of("tools/call")[..] else { panic!("not two rounds") };
    let mut expected = first["params"].clone();
    (expected["requestState"], expected["inputResponses"]) = (json!("é\""), json!({"r": {"roots": []}}));
    assert!(second["params"] == expected && second["id"] != first["id"]);
}

#[tokio::test(start_paused = true)]
async fn no_handler_runs_for_a_server_that_has_not_been_accepted() {
    let fake = Fake::handshake(json!({"tools": {}}));
    let answers_roots = async |id: u64| {
        fake.send(json!({"id": id, "method": "roots/list"})).await;
        fake.log.reply_to(id)["error"].is_null()
    };
    let negotiated = client().on_roots(|| async { Ok(Vec::new()) }).negotiate(fake.start()).await.unwrap();
    assert!(!answers_roots(101).await);
    let negotiated = negotiated.narrow::<mcp_typestate::caps::Prompts>().await.unwrap_err().into_negotiated();
    assert!(!answers_roots(102).await);
    let _client = negotiated.narrow::<Tools>().await.unwrap();
    assert!(answers_roots(103).await);
}

#[tokio::test(start_paused = true)]
async fn a_change_of_roots_while_connecting_reaches_the_server() {
    let fake = Fake::handshake(json!({"tools": {}}));
    let (builder, notifier) = client().on_changing_roots(|| async { Ok(Vec::new()) });
    fake.on("tools/list", move |request| {
        notifier.notify();
        result(request, json!({"tools": []}))
    });
    let _client = builder.connect::<Tools>(fake.start()).await.unwrap();
    settle().await;
    assert_eq!(fake.log.of("notifications/roots/list_changed").len(), 1);
}

#[tokio::test(start_paused = true)]
async fn request_state_is_bound_to_arguments_that_no_value_can_hold() {
    let greet = async |cx: Context<Roots>, Name { name }| cx.roots("r").or_rerun().map(|_| name);
    let mut raw = Raw::to(&Server::builder("s", "1").tool("greet", "", greet).build().unwrap());
    let mut call = async |name: &str, state: &Value| {
        let params =
            json!({"name": "greet", "arguments": {"name": name, "pad": "HUGE"}, "requestState": state});
        let params = stateless(params, json!({"roots": {}}));
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
        raw.write(request.to_string().replace("\"HUGE\"", "1e999") + "\n").await;
        raw.next().await
    };
    let state = call("Ada", &Value::Null).await["result"]["requestState"].take();
    assert_eq!(call("Ada", &state).await["result"]["resultType"], "input_required");
    assert_eq!(call("Eve", &state).await["error"]["code"], -32602);
}
