//! Our client with our server: results, paging, concurrency, timeouts, progress and cancellation.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use mcp_typestate::caps::{Completions, Logging, Prompts, Resources, Tools};
use mcp_typestate::protocol::{
    CallToolResult, CompleteParams, Content, LogLevel, LogMessage, Progress, Resource, ResourceContents,
    ResourceTemplate, RpcError,
};
use mcp_typestate::revision::{Revision, V2024_11_05};
use mcp_typestate::server::{Context, HandlerError, NoArguments};
use mcp_typestate::{Error, Server};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::support::{ERAS, at, client, settle, tapped};

#[derive(Deserialize, JsonSchema)]
struct Wait {
    seconds: u64,
}

#[derive(Deserialize, JsonSchema)]
struct Topic {
    /// What it is about.
    topic: String,
    count: Option<u8>,
}

/// `wait` counts the calls that get to their end.
fn waiting() -> (Server, Arc<AtomicUsize>) {
    let finished = Arc::new(AtomicUsize::new(0));
    let wait = |cx: Context<(), Arc<AtomicUsize>>, Wait { seconds }| async move {
        tokio::time::sleep(Duration::from_secs(seconds)).await;
        cx.state().fetch_add(1, Ordering::Relaxed);
        Ok(seconds.to_string())
    };
    (Server::builder("s", "1").state(Arc::clone(&finished)).tool("wait", "", wait).build().unwrap(), finished)
}

#[tokio::test(start_paused = true)]
async fn concurrent_calls_overlap_and_each_gets_its_own_answer() {
    for revision in ERAS {
        let client = at(revision).connect::<Tools>(waiting().0.in_memory()).await.unwrap();
        let began = tokio::time::Instant::now();
        let calls: Vec<_> = (0..50)
            .rev()
            .map(|n| (n, tokio::spawn(client.tools_call("wait", json!({"seconds": n})))))
            .collect();
        for (n, call) in calls {
            assert_eq!(call.await.unwrap().unwrap().text(), n.to_string());
        }
        assert_eq!(began.elapsed().as_secs(), 49);
    }
}

#[tokio::test(start_paused = true)]
async fn a_timeout_or_a_drop_cancels_the_handler_and_the_session_goes_on() {
    for revision in ERAS {
        let (server, finished) = waiting();
        let (stream, sent, _) = tapped(&server);
        let client = at(revision).timeout(Duration::from_secs(5)).connect::<Tools>(stream).await.unwrap();
        let slow = || client.tools_call("wait", json!({"seconds": 9}));
        assert!(matches!(slow().await, Err(Error::Timeout { after, .. }) if after.as_secs() == 5));
        assert!(tokio::time::timeout(Duration::from_secs(1), slow()).await.is_err());
        drop(slow());
        assert_eq!(slow().timeout(Duration::MAX).await.unwrap().text(), "9");

        assert_eq!(finished.load(Ordering::Relaxed), 1);
        let cancelled: Vec<_> = sent
            .of("notifications/cancelled")
            .iter()
            .map(|message| message["params"]["requestId"].clone())
            .collect();
        assert_eq!(
            cancelled,
            sent.of("tools/call")[..2].iter().map(|call| call["id"].clone()).collect::<Vec<_>>()
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_handler_can_see_a_cancellation_through_and_then_sends_nothing() {
    let cleaned = Arc::new(AtomicUsize::new(0));
    let careful = |cx: Context<(), Arc<AtomicUsize>>, _: NoArguments| async move {
        cx.cancellation().cancelled().await;
        tokio::time::sleep(Duration::from_secs(1)).await;
        cx.progress(Progress::new(1)).await;
        cx.state().fetch_add(1, Ordering::Relaxed);
        Ok("late")
    };
    let (stream, _, received) = tapped(
        &Server::builder("s", "1").state(Arc::clone(&cleaned)).tool("t", "", careful).build().unwrap(),
    );
    let client = client().connect::<Tools>(stream).await.unwrap();
    let before = received.all().len();
    assert!(client.tools_call("t", ()).on_progress(|_| {}).await.is_err());
    tokio::time::sleep(Duration::from_secs(2)).await;
    assert_eq!((cleaned.load(Ordering::Relaxed), received.all().len()), (1, before));
}

#[tokio::test(start_paused = true)]
async fn progress_is_sent_only_when_asked_for_and_only_forwards() {
    let work = |cx: Context, _: NoArguments| async move {
        for step in [1.0, 2.5, 2.0, f64::NAN, 3.0] {
            cx.progress(Progress::new(step).total(3)).await;
        }
        Ok(cx.meta().get("traceparent").map(ToString::to_string).unwrap_or_default())
    };
    for revision in ERAS {
        let (stream, _, received) = tapped(&Server::builder("s", "1").tool("t", "", work).build().unwrap());
        let client = at(revision).connect::<Tools>(stream).await.unwrap();
        assert_eq!(client.tools_call("t", ()).meta("traceparent", 7).await.unwrap().text(), "7");
        assert!(received.of("notifications/progress").is_empty());

        let seen = Arc::new(Mutex::new(Vec::new()));
        let sink = Arc::clone(&seen);
        client
            .tools_call("t", ())
            .on_progress(move |report| sink.lock().unwrap().push(report))
            .await
            .unwrap();
        assert_eq!(*seen.lock().unwrap(), [1.0, 2.5, 3.0].map(|step| Progress::new(step).total(3)));
    }
}

#[tokio::test(start_paused = true)]
async fn content_arrives_typed_or_as_text_where_the_revision_lacks_its_kind() {
    let content = || {
        vec![
            Content::text("a\nb"),
            Content::image("AA==", "image/png"),
            Content::resource(ResourceContents::new("x://a").blob("AA==")),
            Content::audio("AA==", "audio/wav"),
            Content::ResourceLink(Resource::new("x://a", "a")),
        ]
    };
    let all = move |_: Context, _: NoArguments| async move {
        Ok(CallToolResult::new(content()).structured_content(json!([1])))
    };
    let server = Server::builder("s", "1").tool("t", "", all).build().unwrap();
    for (&revision, kept) in Revision::ALL.iter().zip([3, 4, 5, 5, 5]) {
        let result = at(revision)
            .connect::<Tools>(server.in_memory())
            .await
            .unwrap()
            .tools_call("t", ())
            .await
            .unwrap();
        assert_eq!(result.content[..kept], content()[..kept]);
        assert_eq!(result.content[kept..].iter().filter_map(Content::as_text).count(), 5 - kept);
        assert_eq!(result.structured_content.is_some(), !revision.has_handshake());
    }
}

#[tokio::test(start_paused = true)]
async fn prompts_resources_and_completions_work_in_every_revision() {
    let server =
        Server::builder("s", "1")
            .prompt("ask", "", |_: Context, Topic { topic, count }| async move {
                Ok(format!("{topic} {count:?}"))
            })
            .resource(Resource::new("x://bytes", "bytes").mime_type("image/png"), |_: Context| async {
                Ok(vec![0_u8, 255])
            })
            .resource_template(
                ResourceTemplate::new("x://t/{topic}{?count}", "t"),
                |_: Context, Topic { topic, count }| async move {
                    Ok(count.map(|count| topic.repeat(count.into())))
                },
            )
            .completions(
                |_: Context, params: CompleteParams| async move { Ok(vec![params.argument.value; 150]) },
            )
            .build()
            .unwrap();
    for &revision in Revision::ALL {
        let client = at(revision).connect::<(Prompts, Resources)>(server.in_memory()).await.unwrap();
        let arguments = client.prompts_list().await.unwrap().remove(0).arguments.unwrap();
        assert_eq!(
            arguments.iter().map(|it| (it.name.as_str(), it.required)).collect::<Vec<_>>(),
            [("topic", Some(true)), ("count", Some(false))]
        );
        let prompt = client.prompts_get("ask", json!({"topic": "7", "count": "7"})).await.unwrap();
        assert_eq!(prompt.messages[0].content.as_text(), Some("7 Some(7)"));
        assert!(
            matches!(client.prompts_get("ask", ()).await, Err(Error::Rpc(error)) if error.code == RpcError::INVALID_PARAMS)
        );

        assert_eq!(
            client.resources_read("x://bytes").await.unwrap().contents,
            [ResourceContents::new("x://bytes").mime_type("image/png").blob("AP8=")]
        );
        assert_eq!(client.resources_templates_list().await.unwrap()[0].uri_template, "x://t/{topic}{?count}");
        assert_eq!(client.resources_read("x://t/a%20?count=2").await.unwrap().text(), "a a ");
        let not_found =
            if revision.has_handshake() { RpcError::RESOURCE_NOT_FOUND } else { RpcError::INVALID_PARAMS };
        for uri in ["x://t/a", "y://"] {
            assert!(
                matches!(client.resources_read(uri).await, Err(Error::Rpc(error)) if error.code == not_found)
            );
        }

        let params = CompleteParams::prompt("ask", "topic", "ti");
        let completion = match client.try_with::<Completions>() {
            Ok(client) => client.completion_complete(params).await,
            Err(_) => {
                client.try_revision::<V2024_11_05>().unwrap().completion_complete_unadvertised(params).await
            }
        };
        let completion = completion.unwrap();
        assert_eq!(
            (completion.values.len(), completion.total, completion.has_more),
            (100, Some(150), Some(true))
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_list_follows_every_page_or_one_at_a_time() {
    let add = |builder: mcp_typestate::server::ServerBuilder, n: u8| {
        builder.tool(n.to_string(), "", |_: Context, _: NoArguments| async { Ok(()) })
    };
    let server = (0..5).fold(Server::builder("s", "1").page_size(2), add).build().unwrap();
    for revision in ERAS {
        let client = at(revision).connect::<Tools>(server.in_memory()).await.unwrap();
        assert_eq!(
            client.tools_list().await.unwrap().into_iter().map(|tool| tool.name).collect::<String>(),
            "01234"
        );
        let first = client.tools_list_page(None).await.unwrap();
        assert_eq!(client.tools_list_page(first.next_cursor.as_deref()).await.unwrap().tools[1].name, "3");
        assert!(
            matches!(client.tools_list_page(Some("x")).await, Err(Error::Rpc(error)) if error.code == RpcError::INVALID_PARAMS)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn one_method_sets_the_log_level_in_both_eras() {
    let mut builder = Server::builder("s", "1");
    let log = builder.handle::<Logging>();
    let chatty = |cx: Context<(), mcp_typestate::server::ServerHandle<Logging>>, _: NoArguments| async move {
        for level in [LogLevel::Debug, LogLevel::Error] {
            cx.state().log(&cx, LogMessage::text(level, "x")).await;
        }
        Ok::<_, HandlerError>(())
    };
    let server = builder.state(log).tool("t", "", chatty).build().unwrap();
    for revision in ERAS {
        let client = at(revision).connect::<(Tools, Logging)>(server.in_memory()).await.unwrap();
        let mut messages = client.logging_messages();
        for level in [LogLevel::Warning, LogLevel::Emergency, LogLevel::Debug] {
            client.logging_set_level(level).await.unwrap();
            client.tools_call("t", ()).await.unwrap();
        }
        client.close().await;
        let mut levels = Vec::new();
        while let Some(message) = messages.next().await {
            levels.push(message.unwrap().level);
        }
        assert_eq!(levels, [LogLevel::Error, LogLevel::Debug, LogLevel::Error]);
    }
}

#[tokio::test(start_paused = true)]
async fn closing_fails_the_calls_of_every_clone() {
    let client = client().connect::<Tools>(waiting().0.in_memory()).await.unwrap();
    let (other, call) = (client.clone(), tokio::spawn(client.tools_call("wait", json!({"seconds": 9}))));
    settle().await;
    client.close().await;
    assert!(matches!(call.await.unwrap(), Err(Error::Closed(_))));
    assert!(other.is_closed() && matches!(other.tools_list().await, Err(Error::Closed(_))));
}

#[tokio::test(start_paused = true)]
async fn what_cannot_be_sent_is_refused_locally() {
    let (stream, sent, _) = tapped(&waiting().0);
    let client = client().connect::<Tools>(stream).await.unwrap();
    assert!(matches!(client.tools_call("wait", [1]).await, Err(Error::InvalidCall(_))));
    let forged = client
        .tools_call("wait", ())
        .meta("io.modelcontextprotocol/clientCapabilities", json!({"sampling": {}}));
    assert!(matches!(forged.await, Err(Error::InvalidCall(_))));
    assert!(sent.of("tools/call").is_empty());
}
