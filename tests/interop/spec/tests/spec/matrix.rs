//! Every subset of the top-level capabilities of both sides, in every revision.

use std::time::Duration;

use mcp_typestate::revision::Revision;

use crate::audit::Auditor;
use crate::fixture::{self, CLIENT, SERVER};
use crate::tap::tap;

/// `unused` is the methods of the revision that no session here has a reason to send.
async fn every_subset(revision: Revision, unused: &[&str]) {
    let mut auditor = Auditor::new(revision);
    let member = |names: &[&str], bits: usize, name: &str| {
        bits >> names.iter().position(|other| *other == name).unwrap() & 1 == 1
    };
    for server_bits in 0..1 << SERVER.len() {
        let server = fixture::server(|name| member(&SERVER, server_bits, name));
        for client_bits in 0..1 << CLIENT.len() {
            let ((builder, roots), (stream, wire)) =
                (fixture::client(revision, |name| member(&CLIENT, client_bits, name)), tap(&server));
            let client = builder.connect::<()>(stream).await.unwrap();
            roots.inspect(|roots| roots.notify());
            fixture::use_everything(client).await;
            // On the paused clock, this lets every task finish.
            tokio::time::sleep(Duration::from_millis(1)).await;
            auditor.audit(&wire.lock().unwrap());
        }
    }
    let methods = auditor.methods();
    let unseen: Vec<_> =
        methods.difference(&auditor.methods_seen).filter(|method| !method.contains("tasks")).collect();
    assert_eq!(unseen, unused);
}

macro_rules! revisions {
    ($($test:ident: $revision:ident, $unused:expr;)*) => {$(
        #[tokio::test(start_paused = true)]
        #[ignore = "needs the specification's files in MCP_SPEC_DIR"]
        async fn $test() {
            every_subset(Revision::$revision, &$unused).await;
        }
    )*};
}

revisions! {
    only_negotiated_and_valid_messages_in_2024_11_05: V2024_11_05, ["completion/complete", "notifications/cancelled"];
    only_negotiated_and_valid_messages_in_2025_03_26: V2025_03_26, ["notifications/cancelled"];
    only_negotiated_and_valid_messages_in_2025_06_18: V2025_06_18, ["notifications/cancelled"];
    only_negotiated_and_valid_messages_in_2025_11_25: V2025_11_25, ["notifications/cancelled"];
    only_negotiated_and_valid_messages_in_2026_07_28: V2026_07_28, [];
}
