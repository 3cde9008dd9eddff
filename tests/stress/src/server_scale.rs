//! Ten times the subscriptions or the pages cost about ten times the CPU time.

use std::collections::BTreeSet;
use std::time::Duration;

use mcp_typestate::Server;
use mcp_typestate::caps::{ResourcesSubscribe, ToolsListChanged};
use mcp_typestate::protocol::{Object, Resource, Tool};
use mcp_typestate::server::Context;
use serde_json::{Value, json};

use crate::gauge::cpu_time;
use crate::peers::{self, ERAS, Script, request};

/// Quadratic work would give 100. The margin is for the noise of a shared machine.
const MAX_RATIO: f64 = 25.0;

/// Compares the cost of ten times `size` with that of `size`. Each is the lesser of two runs.
async fn ratio(what: &str, size: usize, cost: impl AsyncFn(usize) -> Duration) -> String {
    let small = cost(size).await.min(cost(size).await);
    let large = cost(10 * size).await.min(cost(10 * size).await);
    let ratio = large.as_secs_f64() / small.as_secs_f64();
    let text = format!("{} {what} cost {ratio:.1} times as much as {size}", 10 * size);
    assert!(ratio < MAX_RATIO, "{text}");
    text
}

fn stateless(id: usize, method: &str, mut params: Value) -> String {
    params["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    request(id, method, &params.to_string())
}

/// Each subscription is to a resource of its own, which is updated once.
pub async fn subscriptions() -> String {
    ratio("subscriptions", 400, async |count| {
        let mut builder = Server::builder("stress", "1");
        let handle = builder.handle::<ResourcesSubscribe>();
        let mut client = Script::over(builder.build().unwrap().in_memory());
        for id in 0..count {
            let filter = json!({"notifications": {"resourceSubscriptions": [format!("r://{id}")]}});
            client.write(&stateless(id, "subscriptions/listen", filter)).await;
            client.next().await;
        }
        let before = cpu_time();
        (0..count).for_each(|id| handle.resource_updated(&format!("r://{id}")));
        for id in 0..count {
            assert_eq!(client.next().await["params"]["_meta"]["io.modelcontextprotocol/subscriptionId"], id);
        }
        cpu_time() - before
    })
    .await
}

/// As [`subscriptions`], with our client at the other end, which routes each update to its stream.
pub async fn client_streams() -> String {
    let mut ratios = Vec::new();
    for revision in ERAS {
        let cost = async |count| {
            let mut builder = Server::builder("stress", "1");
            let (handle, server) = (builder.handle::<ResourcesSubscribe>(), builder.build().unwrap());
            let client =
                peers::client(revision).connect::<ResourcesSubscribe>(server.in_memory()).await.unwrap();
            let (before, mut streams) = (cpu_time(), Vec::new());
            for id in 0..count {
                streams.push(client.resources_subscribe(format!("r://{id}")).await.unwrap());
            }
            (0..count).for_each(|id| handle.resource_updated(&format!("r://{id}")));
            for (id, mut stream) in streams.into_iter().enumerate() {
                assert_eq!(stream.next().await.unwrap().unwrap().uri, format!("r://{id}"));
            }
            cpu_time() - before
        };
        ratios.push(format!("{revision}: {}", ratio("streams", 200, cost).await));
    }
    ratios.join("; ")
}

/// The names of the items in all pages of a list.
async fn list(client: &mut Script, key: &str, mut between_pages: impl FnMut()) -> BTreeSet<String> {
    let (mut names, mut cursor) = (BTreeSet::new(), Value::Null);
    loop {
        client.write(&stateless(1, &format!("{key}/list"), json!({"cursor": cursor}))).await;
        let mut result = client.next().await["result"].take();
        for item in result[key].as_array().unwrap() {
            assert!(names.insert(item["name"].as_str().unwrap().to_owned()), "{item} is listed twice");
        }
        cursor = result["nextCursor"].take();
        if cursor.is_null() {
            return names;
        }
        between_pages();
    }
}

pub async fn resource_pages() -> String {
    ratio("resources in pages of 20", 2000, async |count| {
        let resources = move |_: Context| async move {
            Ok((0..count).map(|index| Resource::new(format!("r://{index}"), index.to_string())).collect())
        };
        let server = Server::builder("stress", "1").page_size(20).list_resources(resources).build().unwrap();
        let before = cpu_time();
        assert_eq!(list(&mut Script::over(server.in_memory()), "resources", || {}).await.len(), count);
        cpu_time() - before
    })
    .await
}

/// Between any two pages, a tool at the start of the list comes or goes. No other may be missed.
pub async fn changing_pages() -> String {
    ratio("tools in pages of 5", 500, async |count| {
        let mut builder = Server::builder("stress", "1").page_size(5);
        let handle = builder.handle::<ToolsListChanged>();
        let mut client = Script::over(builder.build().unwrap().in_memory());
        let add = |name: &str| {
            let tool = Tool::new(name, json!({"type": "object"}));
            handle.add_tool(tool, |_: Context, _: Object| async { Ok(()) }).unwrap();
        };
        (0..count).for_each(|index| add(&format!("tool_{index}")));
        let before = cpu_time();
        let toggle = || {
            if !handle.remove_tool("a") {
                add("a");
            }
        };
        assert_eq!(list(&mut client, "tools", toggle).await.len(), count);
        cpu_time() - before
    })
    .await
}
