//! The server under test, and what a test can see of its handlers.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use mcp_typestate::caps::{ElicitationForm, ResourcesListChanged, ResourcesSubscribe};
use mcp_typestate::protocol::Progress;
use mcp_typestate::server::{Context, HandlerError, HttpLimits, HttpService, NoArguments, ServerHandle};
use mcp_typestate::{Limits, Server};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::sync::Notify;

pub struct Fixture {
    pub server: Server,
    pub service: HttpService,
    pub handle: ServerHandle<(ResourcesListChanged, ResourcesSubscribe)>,
    pub counts: Arc<Counts>,
}

#[derive(Default)]
pub struct Counts {
    /// How often a `sleep` has run to its end, or `interview` has had its effect.
    pub done: AtomicUsize,
    /// Told when a `sleep` begins.
    pub began: Notify,
    /// Told when a `sleep` ends, or is dropped.
    pub ended: Notify,
}

#[derive(Clone)]
pub struct Plan(pub &'static str);

type Cx<S = ()> = Context<S, Arc<Counts>>;

#[derive(Deserialize, JsonSchema)]
struct Text {
    text: String,
}

#[derive(Deserialize, JsonSchema)]
struct Amount {
    n: u32,
}

#[derive(Deserialize, JsonSchema)]
struct Route {
    #[schemars(extend("x-mcp-header" = "Region"))]
    region: Option<String>,
    #[schemars(extend("x-mcp-header" = "Shard"))]
    shard: Option<i64>,
    place: Option<Place>,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(inline)]
struct Place {
    #[schemars(extend("x-mcp-header" = "Zone"))]
    zone: String,
}

#[derive(Deserialize, JsonSchema)]
struct Misrouted {
    #[schemars(extend("x-mcp-header" = "Weight"))]
    weight: f64,
}

impl Fixture {
    pub fn new() -> Self {
        Fixture::with(|_, _| {})
    }

    pub fn with(adjust: impl FnOnce(&mut Limits, &mut HttpLimits)) -> Self {
        let (mut limits, mut http_limits, counts) = Default::default();
        adjust(&mut limits, &mut http_limits);
        let mut builder = Server::builder("fixture", "1.0").limits(limits).state_key([7; 32]);
        let handle = builder.handle();
        let server = builder
            .state(Arc::clone(&counts))
            .tool("echo", "", |_: Cx, Text { text }| async { Ok(text) })
            .tool("größe", "", |_: Cx, Amount { n }| async move { Ok("x".repeat(n as usize)) })
            .tool("route", "", |_: Cx, Route { region, shard, place }| async move {
                Ok(format!("{region:?} {shard:?} {:?}", place.map(|place| place.zone)))
            })
            .tool("misroute", "", |_: Cx, Misrouted { weight }| async move { Ok(weight.to_string()) })
            .tool("count", "", count)
            .tool("sleep", "", sleep)
            .tool("interview", "", interview)
            .tool("whoami", "", whoami)
            .tool("panic", "", panic)
            .build()
            .unwrap();
        Fixture { service: server.http().limits(http_limits), server, handle, counts }
    }

    pub fn done(&self) -> usize {
        self.counts.done.load(SeqCst)
    }
}

async fn count(cx: Cx, Amount { n }: Amount) -> Result<&'static str, HandlerError> {
    for step in 0..n {
        cx.progress(Progress::new(step)).await;
    }
    cx.state().done.fetch_add(1, SeqCst);
    Ok("counted")
}

/// Sleeps for `n` seconds.
async fn sleep(cx: Cx, Amount { n }: Amount) -> Result<&'static str, HandlerError> {
    struct Ending<'a>(&'a Notify);
    impl Drop for Ending<'_> {
        fn drop(&mut self) {
            self.0.notify_one();
        }
    }
    let _ending = Ending(&cx.state().ended);
    cx.state().began.notify_one();
    cx.progress(Progress::new(0)).await;
    tokio::time::sleep(Duration::from_secs(n.into())).await;
    cx.state().done.fetch_add(1, SeqCst);
    Ok("slept")
}

/// Asks `n` questions, one in each round.
async fn interview(cx: Cx<ElicitationForm>, Amount { n }: Amount) -> Result<String, HandlerError> {
    cx.once("effect", async { Ok(cx.state().done.fetch_add(1, SeqCst)) }).await?;
    let mut answers = Vec::new();
    for number in 0..n {
        let answer = cx.elicit::<Text>(&format!("q{number}"), "Say something.").or_rerun()?;
        answers.extend(answer.accepted().map(|Text { text }| text));
    }
    Ok(answers.join(" "))
}

async fn whoami(cx: Cx, _: NoArguments) -> Result<String, HandlerError> {
    Ok(format!("{:?} on {:?}", cx.caller(), cx.http_extension().map(|Plan(plan)| plan)))
}

async fn panic(_: Cx, _: NoArguments) -> Result<(), HandlerError> {
    panic!("as the test wants")
}
