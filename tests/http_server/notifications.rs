//! Over HTTP too, no notification handler runs for a client that lacks what the server requires.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use mcp_typestate::caps::Elicitation;
use mcp_typestate::extension::{ExtensionMethod, ExtensionNotification};
use mcp_typestate::{Capability, Server, extension_method};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::support::{Ask, HANDSHAKE, STATELESS, Session, notification};

#[derive(Capability)]
#[capability(experimental = "bell")]
struct Bell;

#[derive(Serialize, Deserialize)]
struct Ring {}

impl ExtensionNotification for Ring {
    const METHOD: ExtensionMethod = extension_method!("bell/ring");
    type Capability = Bell;
}

#[tokio::test]
async fn each_notification_is_judged_by_its_session_or_its_own_meta() {
    let rings = Arc::new(AtomicUsize::new(0));
    let builder = Server::builder("s", "1").require::<Elicitation>().state(Arc::clone(&rings));
    let service =
        builder.on_notification(|rings, Ring {}| _ = rings.fetch_add(1, SeqCst)).build().unwrap().http();
    let stateless =
        |params| Ask::post(notification("bell/ring", params)).header("mcp-protocol-version", STATELESS);
    let advertising = |capabilities| {
        stateless(json!({"_meta": {
            "io.modelcontextprotocol/protocolVersion": STATELESS,
            "io.modelcontextprotocol/clientCapabilities": capabilities,
        }}))
    };
    let session = Session::open(&service, HANDSHAKE).await;
    for (ask, runs) in [
        (session.post(notification("bell/ring", json!({}))), 1),
        (Ask::post(notification("bell/ring", json!({}))), 0),
        (advertising(json!({"elicitation": {}})), 1),
        (advertising(json!({})), 0),
        (stateless(json!({})), 0),
    ] {
        // Another client's request must not vouch for it.
        assert_eq!(Ask::stateless("server/discover", json!({})).to(&service).await.status, 200);
        let body = ask.0.body().clone();
        ask.to(&service).await;
        assert_eq!(rings.swap(0, SeqCst), runs, "{body}");
    }
}
