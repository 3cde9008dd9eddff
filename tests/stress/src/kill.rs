//! A peer that dies after any number of bytes.

use std::process::Command;
use std::time::Duration;

use mcp_typestate::caps::Tools;
use mcp_typestate::revision::Revision;
use mcp_typestate::server::{Context, NoArguments};
use mcp_typestate::transport::{Stream, Target, pair};
use mcp_typestate::{Error, Limits, Server};
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt, copy};

use crate::gauge::Held;
use crate::peers::{self, ERAS, this_program};

/// Enough for the handshake, the list and several calls, in either direction.
const BYTES: u64 = 2000;
const PENDING_CALLS: usize = 4;

/// Cuts the connection after each byte of the server's in turn, and after each of the client's.
pub async fn stream() -> String {
    let mut limits = Limits::default();
    limits.shutdown_grace = Duration::from_millis(10);
    let server = Server::builder("s", "1")
        .limits(limits)
        .tool("echo", "", |_: Context, _: NoArguments| async { Ok(()) })
        .tool("stuck", "", |_: Context, _: NoArguments| std::future::pending::<Result<(), _>>());
    let (server, held, mut connected) = (server.build().unwrap(), Held::now(), 0);
    for revision in ERAS {
        for allowed in (0..BYTES).flat_map(|bytes| [(bytes, u64::MAX), (u64::MAX, bytes)]) {
            let (theirs, ours) = pair();
            tokio::spawn(relay(server.in_memory(), ours, allowed));
            connected += u64::from(work_until_closed(revision, theirs.into()).await);
        }
    }
    held.assert_restored().await;
    report(4 * BYTES, connected)
}

pub async fn child() -> String {
    let mut connected = 0;
    for revision in ERAS {
        for bytes in (0..BYTES).step_by(40) {
            let child = this_program(&["--die-after", &bytes.to_string()]);
            connected += u64::from(work_until_closed(revision, child.into()).await);
        }
    }
    report(2 * BYTES / 40, connected)
}

pub async fn serve_and_die(bytes: u64) {
    let (mut from, mut to) = peers::server().in_memory().into_parts();
    let (mut input, mut output) = Stream::stdio().into_parts();
    tokio::spawn(async move { copy(&mut input, &mut to).await });
    copy(&mut (&mut from).take(bytes), &mut output).await.unwrap();
    output.flush().await.unwrap();
    Command::new("sh").args(["-c", r#"kill -9 "$0""#, &std::process::id().to_string()]).status().unwrap();
}

/// Drops both streams once either side has sent as many bytes as it is `allowed`.
async fn relay(server: Stream, client: Stream, allowed: (u64, u64)) {
    let ((from_server, mut to_server), (from_client, mut to_client)) =
        (server.into_parts(), client.into_parts());
    let (mut from_server, mut from_client) = (from_server.take(allowed.0), from_client.take(allowed.1));
    tokio::select! {
        _ = copy(&mut from_server, &mut to_client) => {}
        _ = copy(&mut from_client, &mut to_server) => {}
    }
}

/// Returns whether the handshake was completed. A call that hangs runs into the scenario's cap on time.
async fn work_until_closed(revision: Revision, target: Target) -> bool {
    let assert_closed = |error: &Error| assert!(matches!(error, Error::Closed(_)), "{error:?}");
    let connected = peers::client(revision).connect::<Tools>(target).await;
    let Ok(client) = connected.inspect_err(|failure| assert_closed(failure.error())) else { return false };
    let pending: Vec<_> = (0..PENDING_CALLS).map(|_| tokio::spawn(client.tools_call("stuck", ()))).collect();
    while client.tools_call("echo", json!({})).await.inspect_err(assert_closed).is_ok() {}
    for call in pending {
        assert_closed(&call.await.unwrap().unwrap_err());
    }
    assert!(client.is_closed());
    true
}

fn report(deaths: u64, connected: u64) -> String {
    assert!(0 < connected && connected < deaths, "{connected} of {deaths} were past the handshake");
    format!("{deaths} deaths, {connected} of them past the handshake, failed every pending call")
}
