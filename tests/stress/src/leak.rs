//! Many connections, ended in every way, leave nothing behind.

use std::time::Duration;

use mcp_typestate::caps::{Resources, ToolsListChanged};
use mcp_typestate::transport::Target;
use serde_json::json;

use crate::gauge::{Held, heap_bytes};
use crate::peers::{self, ERAS, this_program};

/// Tables that have grown may keep their size. It is under 7 bytes for each of 10,000 connections.
const MOST_GROWTH: usize = 64 << 10;

pub async fn in_memory() -> String {
    let server = peers::server();
    churn(10_000, || server.in_memory().into()).await
}

pub async fn children() -> String {
    // tokio may open descriptors for its first child, and keeps them.
    tokio::process::Command::new("true").status().await.unwrap();
    churn(200, || this_program(&["--serve"]).into()).await
}

async fn churn(count: usize, target: impl Fn() -> Target) -> String {
    let (held, heap) = (Held::now(), heap_bytes());
    for round in 0..count {
        connect_and_end(round, target()).await;
    }
    held.assert_restored().await;
    let growth = heap_bytes().saturating_sub(heap);
    assert!(growth < MOST_GROWTH, "the heap grew by {growth} bytes");
    format!("{count} connections left no task, descriptor or process, and {growth} bytes of heap")
}

async fn connect_and_end(round: usize, target: Target) {
    let (builder, ending) = (peers::client(ERAS[round % 2]), round / 2 % 5);
    match ending {
        0 => assert!(!builder.connect::<Resources>(target).await.unwrap_err().missing().is_empty()),
        // Given up in the middle of the handshake.
        1 => tokio::select! {
            biased;
            _ = builder.connect::<ToolsListChanged>(target) => {}
            () = tokio::task::yield_now() => {}
        },
        _ => {
            let client = builder.connect::<ToolsListChanged>(target).await.unwrap();
            let _changes = client.tools_list_changed().await.unwrap();
            assert_eq!(client.tools_call("echo", json!({"text": "a"})).await.unwrap().text(), "a");
            match ending {
                2 => client.close().await,
                3 => assert!(client.tools_call("stuck", ()).timeout(Duration::from_millis(1)).await.is_err()),
                _ => drop(client),
            }
        }
    }
}
