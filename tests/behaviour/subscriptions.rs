//! One API for streams of notifications, in both eras.

use std::time::Duration;

use mcp_typestate::caps::{PromptsListChanged, ResourcesListChanged, ResourcesSubscribe, ToolsListChanged};
use mcp_typestate::negotiation::Reason;
use mcp_typestate::protocol::Resource;
use mcp_typestate::server::{Context, NoArguments, ServerHandle};
use mcp_typestate::{CapabilitySet, Limits, Server};
use serde_json::{Value, json};

use crate::support::{ERAS, Fake, Raw, at, client, line, reason, result, settle, stateless, tapped, tool};

#[derive(CapabilitySet)]
struct Lively(ResourcesSubscribe, ResourcesListChanged, PromptsListChanged, ToolsListChanged);

fn lively() -> (Server, ServerHandle<Lively>) {
    let mut builder = Server::builder("s", "1");
    let handle = builder.handle();
    (builder.build().unwrap(), handle)
}

fn acknowledge(request: &Value, notifications: Value) -> Vec<u8> {
    let params = json!({"notifications": notifications, "_meta": {"io.modelcontextprotocol/subscriptionId": request["id"]}});
    line(json!({"jsonrpc": "2.0", "method": "notifications/subscriptions/acknowledged", "params": params}))
}

#[tokio::test(start_paused = true)]
async fn a_stream_gets_its_resource_and_its_parts_until_the_last_one_is_dropped() {
    for revision in ERAS {
        let (server, handle) = lively();
        let (stream, _, received) = tapped(&server);
        let client = at(revision).connect::<Lively>(stream).await.unwrap();
        let (mut first, second) = (
            client.resources_subscribe("note://1").await.unwrap(),
            client.resources_subscribe("note://1").await.unwrap(),
        );
        let _other = client.resources_subscribe("note://2").await.unwrap();
        drop(second);
        settle().await;
        for uri in ["note://10", "note://2", "note://1/title", "note://1"] {
            handle.resource_updated(uri);
        }
        for uri in ["note://1/title", "note://1"] {
            assert_eq!(first.next().await.unwrap().unwrap().uri, uri);
        }
        drop(first);
        settle().await;
        handle.resource_updated("note://1");
        settle().await;
        assert_eq!(received.of("notifications/resources/updated").len(), 3);
    }
}

#[tokio::test(start_paused = true)]
async fn each_list_has_its_own_stream_of_changes() {
    for revision in ERAS {
        let (server, handle) = lively();
        let client = at(revision).connect::<Lively>(server.in_memory()).await.unwrap();
        let streams = [
            client.tools_list_changed().await,
            client.prompts_list_changed().await,
            client.resources_list_changed().await,
        ];
        handle.add_prompt(mcp_typestate::protocol::Prompt::new("p"), |_: Context, _: NoArguments| async {
            Ok("hello")
        });
        handle.add_resource(Resource::new("x://a", "a"), |_: Context| async { Ok("a") });
        assert_eq!(
            (
                client.prompts_list().await.unwrap().len(),
                client.resources_read("x://a").await.unwrap().text()
            ),
            (1, "a".to_owned())
        );
        assert!(handle.remove_resource("x://a") && !handle.remove_tool("none"));
        settle().await;
        client.close().await;
        for (stream, expected) in streams.into_iter().zip([0, 1, 2]) {
            let (mut stream, mut count) = (stream.unwrap(), 0);
            while stream.next().await.is_some() {
                count += 1;
            }
            assert_eq!(count, expected);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_slow_reader_is_told_that_it_lagged() {
    for revision in ERAS {
        let ((server, handle), mut limits) = (lively(), Limits::default());
        limits.queued_events = 2;
        let mut updates = at(revision)
            .limits(limits)
            .connect::<Lively>(server.in_memory())
            .await
            .unwrap()
            .resources_subscribe("x:/")
            .await
            .unwrap();
        (0..5).for_each(|n| handle.resource_updated(&format!("x:/{n}")));
        settle().await;
        assert_eq!(updates.next().await.unwrap().unwrap_err().missed, 3);
        assert_eq!(updates.next().await.unwrap().unwrap().uri, "x:/3");
    }
}

#[tokio::test(start_paused = true)]
async fn a_filter_that_is_not_acknowledged_is_an_error() {
    let fake = Fake::stateless(json!({"resources": {"subscribe": true}}));
    fake.on("subscriptions/listen", |request| {
        acknowledge(request, json!({"resourceSubscriptions": ["x://other"]}))
    });
    let client = client().connect::<ResourcesSubscribe>(fake.start()).await.unwrap();
    assert_eq!(reason(client.resources_subscribe("x://a").await), Reason::NotAdvertised);
    settle().await;
    assert_eq!(fake.log.of("notifications/cancelled").len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_server_can_end_a_stream_with_a_result_or_a_cancellation() {
    let endings: [fn(&Value) -> Vec<u8>; 2] = [
        |request| result(request, json!({"resultType": "complete"})),
        |request| {
            line(
                json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": request["id"]}}),
            )
        },
    ];
    for end in endings {
        let fake = Fake::stateless(json!({"resources": {"subscribe": true}}));
        fake.on("subscriptions/listen", move |request| {
            [acknowledge(request, request["params"]["notifications"].clone()), end(request)].concat()
        });
        let client = client().connect::<ResourcesSubscribe>(fake.start()).await.unwrap();
        assert!(client.resources_subscribe("x://a").await.unwrap().next().await.is_none());
    }
}

#[tokio::test(start_paused = true)]
async fn the_sessions_own_watch_is_renewed_and_distrusts_the_gap() {
    let fake = Fake::stateless(json!({"tools": {"listChanged": true}}));
    fake.on("subscriptions/listen", |request| {
        acknowledge(request, request["params"]["notifications"].clone())
    });
    let client = client().connect::<ToolsListChanged>(fake.start()).await.unwrap();
    let listen = fake.log.of("subscriptions/listen").remove(0);
    fake.tools([tool("new")]).send(json!({"id": listen["id"], "result": {}})).await;
    client.tools_call("new", ()).await.unwrap();
    tokio::time::sleep(Duration::from_secs(2)).await;
    assert_eq!(fake.log.of("subscriptions/listen").len(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_server_acknowledges_only_what_it_advertises() {
    let mut builder = Server::builder("s", "1");
    builder.handle::<ToolsListChanged>();
    let asked = json!({"notifications": {"toolsListChanged": true, "promptsListChanged": true, "resourceSubscriptions": ["x://a"]}});
    let acknowledgement =
        Raw::to(&builder.build().unwrap()).call("subscriptions/listen", stateless(asked, json!({}))).await;
    assert_eq!(
        acknowledgement["params"],
        json!({"notifications": {"toolsListChanged": true}, "_meta": {"io.modelcontextprotocol/subscriptionId": 1}})
    );
}
