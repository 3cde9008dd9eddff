//! `@modelcontextprotocol/server-everything` 2026.8.31, whose newest revision is 2025-11-25.

use std::sync::{Arc, Mutex, mpsc};

use mcp_typestate::caps::{
    Completions, Logging, Prompts, Resources, ResourcesSubscribe, TasksCancel, TasksList,
    TasksRequestsToolsCall, Tools,
};
use mcp_typestate::negotiation::Reason;
use mcp_typestate::protocol::{
    CompleteParams, Content, ElicitAction, ElicitResult, LogLevel, Root, RpcError, TaskStatus,
};
use mcp_typestate::revision::{Pin, Revision, V2025_03_26, V2025_06_18, V2025_11_25, V2026_07_28};
use mcp_typestate::transport::{Http, Target};
use mcp_typestate::{Client, Error, Policy};
use peers::listening::Listening;
use serde_json::{Value, json};

use crate::support::{Outcome, assert_contains, client, next, parrot};

/// Makes each scenario a test for each transport.
macro_rules! over_each_transport {
    ($($scenario:ident),* $(,)?) => {
        mod stdio {
            $(#[tokio::test]
            async fn $scenario() -> super::Outcome {
                super::$scenario(|| peers::npm_server("everything").into()).await
            })*
        }

        mod http {
            $(#[tokio::test]
            async fn $scenario() -> super::Outcome {
                let server = super::Listening::everything("streamableHttp");
                super::$scenario(|| server.target().into()).await
            })*
        }
    };
}

over_each_transport!(
    tools_give_every_kind_of_result,
    resources_prompts_and_completions,
    a_pin_is_met_exactly_or_refused,
    the_policy_hides_a_tool,
    sampling_is_answered_or_rejected,
    elicitation_is_answered,
    roots_are_listed_again_when_they_change,
    a_subscription_is_followed_and_ended,
    a_task_asks_a_question_and_completes,
    a_task_is_cancelled,
);

#[tokio::test]
async fn the_deprecated_transport_is_named_in_the_error() {
    let server = Listening::everything("sse");
    let target = Http::new(server.url.replace("/mcp", "/sse"));
    assert_contains(client().connect::<Tools>(target).await.unwrap_err(), "HTTP+SSE");
}

async fn tools_give_every_kind_of_result(server: impl Fn() -> Target) -> Outcome {
    let client = client().connect::<Tools>(server()).await?;
    assert_eq!(client.revision(), Revision::V2025_11_25);
    assert_eq!(client.server_info().unwrap().name, "mcp-servers/everything");

    let echoes: Vec<_> = (0..20)
        .map(|n| tokio::spawn(client.tools_call("echo", json!({"message": format!("é{n}")}))))
        .collect();
    for (n, echo) in echoes.into_iter().enumerate() {
        assert_eq!(echo.await??.text(), format!("Echo: é{n}"));
    }

    let weather = client.tools_call("get-structured-content", json!({"location": "Chicago"})).await?;
    assert_eq!(weather.structured_content.unwrap().parse::<Value>()?["temperature"], 36);
    let image = client.tools_call("get-tiny-image", ()).await?;
    assert!(matches!(&image.content[1], Content::Image(image) if image.data.starts_with("iVBORw0KGgo")));
    let links = client.tools_call("get-resource-links", json!({"count": 1})).await?;
    assert!(matches!(&links.content[1], Content::ResourceLink(link) if link.name == "Blob Resource 1"));
    assert!(client.tools_call("get-sum", json!({"a": "one"})).await?.failed());

    let (report, reports) = mpsc::channel();
    client
        .tools_call("trigger-long-running-operation", json!({"duration": 0.3, "steps": 3}))
        .on_progress(move |step| report.send((step.progress, step.total)).unwrap())
        .await?;
    assert_eq!(Vec::from_iter(reports.try_iter()), [1.0, 2.0, 3.0].map(|step| (step, Some(3.0))));
    client.close().await;
    Ok(())
}

async fn resources_prompts_and_completions(server: impl Fn() -> Target) -> Outcome {
    let client = client().connect::<(Resources, Prompts, Completions)>(server()).await?;

    let resources = client.resources_list().await?;
    let instructions = resources.iter().find(|resource| resource.name == "instructions.md").unwrap();
    assert_eq!(Some(client.resources_read(&instructions.uri).await?.text()), client.instructions());
    let templates = client.resources_templates_list().await?;
    assert_eq!(templates[0].uri_template, "demo://resource/dynamic/text/{resourceId}");
    assert_contains(client.resources_read("demo://resource/dynamic/text/7").await?.text(), "Resource 7:");
    assert!(matches!(client.resources_read("demo://nothing").await, Err(Error::Rpc(_))));

    assert_eq!(client.prompts_list().await?.len(), 4);
    let prompt = client.prompts_get("args-prompt", json!({"city": "Oslo"})).await?;
    assert_eq!(prompt.messages[0].content.as_text(), Some("What's weather in Oslo?"));
    let departments = CompleteParams::prompt("completable-prompt", "department", "S");
    assert_eq!(client.completion_complete(departments).await?.values, ["Sales", "Support"]);
    Ok(())
}

async fn a_pin_is_met_exactly_or_refused(server: impl Fn() -> Target) -> Outcome {
    async fn agreed<V: Pin>(server: Target) -> Result<Revision, Error> {
        Ok(client().revision::<V>().negotiate(server).await?.revision())
    }
    assert_eq!(agreed::<V2025_03_26>(server()).await?, Revision::V2025_03_26);
    assert_eq!(agreed::<V2025_06_18>(server()).await?, Revision::V2025_06_18);
    let refusal = agreed::<V2026_07_28>(server()).await.unwrap_err();
    assert!(matches!(refusal, Error::Negotiation(_)), "{refusal}");
    assert_contains(refusal, "2026-07-28");

    // The server advertises `tasks` in every revision, but only one has them.
    let older = client().revision::<V2025_06_18>().connect::<Tools>(server()).await?;
    older.ping().await?;
    assert!(older.record().server.capabilities.contains_key("tasks"));
    assert!(!older.record().decision.effective.contains("tasks"));
    Ok(())
}

async fn the_policy_hides_a_tool(server: impl Fn() -> Target) -> Outcome {
    let builder = Client::builder("interop", "1.0").policy(Policy::allow_tools(["echo"]));
    let client = builder.connect::<Tools>(server()).await?;
    let names: Vec<_> = client.tools_list().await?.into_iter().map(|tool| tool.name).collect();
    assert_eq!(names, ["echo"]);
    let refused = client.tools_call("get-tiny-image", ()).await.unwrap_err();
    assert_eq!(refused.refusal().unwrap().reason, Reason::NotAllowed);
    assert_eq!(client.record().replay(), client.record().decision);
    Ok(())
}

async fn sampling_is_answered_or_rejected(server: impl Fn() -> Target) -> Outcome {
    let (tool, arguments) = ("trigger-sampling-request", json!({"prompt": "tides", "maxTokens": 12}));
    let willing = client().on_sampling(parrot).connect::<Tools>(server()).await?;
    assert_contains(willing.tools_call(tool, &arguments).await?.text(), "context: tides in 12 tokens");

    let reject = |_| async { Err(RpcError::new(RpcError::USER_REJECTED, "not today")) };
    let unwilling = client().on_sampling(reject).connect::<Tools>(server()).await?;
    let rejected = unwilling.tools_call(tool, &arguments).await?;
    assert!(rejected.failed());
    assert_contains(rejected.text(), "not today");

    // The server offers the tool only to a client that advertises `sampling`.
    let unable = client().connect::<Tools>(server()).await?;
    assert!(unable.tools_list().await?.iter().all(|listed| listed.name != tool));
    Ok(())
}

async fn elicitation_is_answered(server: impl Fn() -> Target) -> Outcome {
    let client = client()
        .on_elicitation_form(|form| async move {
            let schema: Value = form.requested_schema.parse().unwrap();
            Ok(ElicitResult::accept(
                json!({"name": format!("asked for {}", schema["required"]), "integer": 7}),
            ))
        })
        .on_elicitation_url(|page| async move {
            Ok(if page.url.ends_with("/yes") { ElicitAction::Accept } else { ElicitAction::Decline })
        })
        .connect::<Tools>(server())
        .await?;

    let filled = client.tools_call("trigger-elicitation-request", ()).await?.text();
    assert_contains(filled, "- Name: asked for [\"name\"]\n- Favorite Integer: 7");
    for (url, outcome) in [("https://example.com/yes", "completed"), ("https://example.com/no", "declined")] {
        let visit = client.tools_call("trigger-url-elicitation", json!({"url": url})).await?;
        assert_contains(visit.text(), &format!("User {outcome}"));
    }
    Ok(())
}

async fn roots_are_listed_again_when_they_change(server: impl Fn() -> Target) -> Outcome {
    let roots = Arc::new(Mutex::new(vec![Root::new("file:///first").name("First")]));
    let listed = Arc::clone(&roots);
    let (builder, notifier) =
        client().on_changing_roots(move || std::future::ready(Ok(listed.lock().unwrap().clone())));
    let client = builder.connect::<(Tools, Logging)>(server()).await?;
    assert_contains(client.tools_call("get-roots-list", ()).await?.text(), "1. First\n   URI: file:///first");

    let mut log = client.logging_messages();
    roots.lock().unwrap().push(Root::new("file:///second"));
    notifier.notify();
    while !next(&mut log).await.data.as_str().contains("2 root(s)") {}
    assert_contains(client.tools_call("get-roots-list", ()).await?.text(), "URI: file:///second");
    Ok(())
}

async fn a_subscription_is_followed_and_ended(server: impl Fn() -> Target) -> Outcome {
    let uri = "demo://resource/dynamic/text/1";
    let client = client().connect::<(Tools, ResourcesSubscribe, Logging)>(server()).await?;
    client.logging_set_level(LogLevel::Info).await?;
    let mut log = client.logging_messages();

    let mut updates = client.resources_subscribe(uri).await?;
    client.tools_call("toggle-subscriber-updates", ()).await?;
    assert_eq!(next(&mut updates).await.uri, uri);

    drop(updates);
    while !next(&mut log).await.data.as_str().contains(&format!("Unsubscribe Resource request: {uri}")) {}
    Ok(())
}

async fn a_task_asks_a_question_and_completes(server: impl Fn() -> Target) -> Outcome {
    let client = client()
        .revision::<V2025_11_25>()
        .on_elicitation_form(|_| async { Ok(ElicitResult::accept(json!({"interpretation": "snake"}))) })
        .connect::<(Tools, TasksRequestsToolsCall, TasksList)>(server())
        .await?;
    let query = json!({"topic": "python", "ambiguous": true});
    let task = client.tools_call_as_task::<TasksRequestsToolsCall>("simulate-research-query", query).await?;
    assert!(!task.state().await?.status.is_terminal());

    assert_contains(task.result().await?.text(), "# Research Report: python (snake)");
    let tasks = client.tasks_list().await?;
    let listed: Vec<_> = tasks.iter().map(|task| (Some(task.task_id.as_str()), task.status)).collect();
    assert_eq!(listed, [(task.id(), TaskStatus::Completed)]);
    Ok(())
}

async fn a_task_is_cancelled(server: impl Fn() -> Target) -> Outcome {
    let client = client().connect::<(Tools, TasksRequestsToolsCall, TasksCancel)>(server()).await?;
    let query = json!({"topic": "tides"});
    let task = client.tools_call_as_task::<TasksRequestsToolsCall>("simulate-research-query", query).await?;
    task.cancel().await?;
    assert_eq!(task.state().await?.status, TaskStatus::Cancelled);
    let outcome = task.result().await;
    assert!(matches!(outcome, Err(Error::TaskCancelled)), "{outcome:?}");
    Ok(())
}
