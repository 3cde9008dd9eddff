//! A server's notification handlers pass the gate, as its request handlers do.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use mcp_typestate::caps::Roots;
use mcp_typestate::extension::{ExtensionMethod, ExtensionNotification};
use mcp_typestate::{Capability, Server, extension_method};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::support::{Raw, hello, settle, stateless};

#[derive(Capability)]
#[capability(experimental = "bell")]
struct Bell;

#[derive(Serialize, Deserialize)]
struct Ring {}

impl ExtensionNotification for Ring {
    const METHOD: ExtensionMethod = extension_method!("bell/ring");
    type Capability = Bell;
}

struct Fixture {
    server: Server,
    rings: Arc<AtomicUsize>,
}

impl Fixture {
    fn new(requires_roots: bool) -> Self {
        let rings = Arc::new(AtomicUsize::new(0));
        let builder = Server::builder("s", "1")
            .state(Arc::clone(&rings))
            .on_notification(|rings, Ring {}| _ = rings.fetch_add(1, SeqCst));
        let builder = if requires_roots { builder.require::<Roots>() } else { builder };
        Fixture { server: builder.build().unwrap(), rings }
    }

    /// Sends the notification, and returns whether its handler ran.
    async fn runs(&self, client: &mut Raw, params: Value) -> bool {
        client.send(json!({"method": "bell/ring", "params": params})).await;
        settle().await;
        self.rings.swap(0, SeqCst) == 1
    }
}

fn roots() -> Value {
    json!({"roots": {}})
}

#[tokio::test(start_paused = true)]
async fn none_runs_for_a_client_whose_handshake_was_refused() {
    let fixture = Fixture::new(true);
    let mut accepted = Raw::initialized(&fixture.server, "2025-11-25", roots()).await;
    assert!(fixture.runs(&mut accepted, json!({})).await);

    let mut refused = Raw::to(&fixture.server);
    refused.call("server/discover", stateless(json!({}), roots())).await;
    assert_eq!(refused.code("initialize", hello("2025-11-25", json!({}))).await, -32602);
    assert!(!fixture.runs(&mut refused, json!({})).await);
}

#[tokio::test(start_paused = true)]
async fn a_stateless_one_is_judged_by_its_own_meta_first() {
    let fixture = Fixture::new(true);
    let mut client = Raw::to(&fixture.server);
    assert!(fixture.runs(&mut client, stateless(json!({}), roots())).await);
    assert!(!fixture.runs(&mut client, json!({})).await, "a notification vouches for no other");

    client.call("server/discover", stateless(json!({}), roots())).await;
    assert!(!fixture.runs(&mut client, stateless(json!({}), json!({}))).await);
}

#[tokio::test(start_paused = true)]
async fn without_meta_it_is_judged_by_the_last_request_on_its_connection() {
    let fixture = Fixture::new(true);
    let (mut client, mut other) = (Raw::to(&fixture.server), Raw::to(&fixture.server));
    for (capabilities, runs) in [(roots(), true), (json!({}), false), (roots(), true), (json!(7), false)] {
        client.call("server/discover", stateless(json!({}), capabilities.clone())).await;
        assert_eq!(fixture.runs(&mut client, json!({})).await, runs, "{capabilities}");
        assert!(!fixture.runs(&mut other, json!({})).await);
    }
}

#[tokio::test(start_paused = true)]
async fn a_client_that_has_said_nothing_is_served_if_nothing_is_required() {
    let fixture = Fixture::new(false);
    assert!(fixture.runs(&mut Raw::to(&fixture.server), json!({})).await);
}
