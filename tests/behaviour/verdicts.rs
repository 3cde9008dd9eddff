//! Definitions that differ without a change of meaning.

use mcp_typestate::caps::Tools;
use mcp_typestate::policy::{Accept, OnNew};
use mcp_typestate::revision::Revision;
use mcp_typestate::{Lock, Policy};
use serde_json::{Value, json};

use crate::support::{ERAS, Fake, at, with};

fn send(required: [&str; 3]) -> Value {
    let schema = json!({"type": "object", "properties": {"a": {}, "b": {}, "c": {}}, "required": required});
    json!({"name": "send", "inputSchema": schema})
}

fn server(revision: Revision, required: [&str; 3]) -> Fake {
    let start = if revision == Revision::V2026_07_28 { Fake::stateless } else { Fake::handshake };
    let fake = start(json!({"tools": {}}));
    fake.tools([send(required)]);
    fake
}

#[tokio::test(start_paused = true)]
async fn peer_case_required_order_shuffles() {
    for revision in ERAS {
        let first = at(revision).connect::<Tools>(server(revision, ["a", "b", "c"]).start()).await.unwrap();
        let lock = Lock::new(&first.record(), |_| true).unwrap();
        let mut policies =
            vec![lock.policy(), lock.policy().accept(Accept::Wording), Policy::allow_tools(["send"])];
        policies.extend(cfg!(feature = "validation").then(|| lock.policy().accept(Accept::Compatible)));
        for policy in policies {
            let fake = server(revision, ["c", "a", "b"]);
            let client = with(policy.on_new(OnNew::Refuse)).connect::<Tools>(fake.start()).await.unwrap();
            let call = || client.tools_call("send", json!({"a": 1, "b": 2, "c": 3}));
            assert_eq!(lock.drift(&client.record()), []);
            call().await.unwrap();

            fake.tools([send(["b", "c", "a"])]);
            assert_eq!(client.recheck().await.unwrap(), []);
            call().await.unwrap();
            assert_eq!(fake.log.of("tools/call").len(), 2);
        }
    }
}
