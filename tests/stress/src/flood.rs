//! A peer that sends requests and reads no replies.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use mcp_typestate::Server;
use mcp_typestate::server::{Context, NoArguments};
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::task::JoinHandle;

use crate::gauge::peak_data_under;
use crate::peers::{self, Script, request};

pub const REQUESTS: usize = 200_000;
pub const MOST_MIB: u32 = 18;

pub async fn server() -> String {
    let script = Script::facing_server(&peers::server()).await;
    flood(script, REQUESTS, "tools/call", r#"{"name":"echo","arguments":{"text":"hello"}}"#).await
}

pub async fn client() -> String {
    let (script, _client) = Script::facing_client().await;
    flood(script, REQUESTS, "roots/list", "{}").await
}

/// Each reply is 100 kB, and needs no handler.
pub async fn lists() -> String {
    let tool = |_: Context, _: NoArguments| async { Ok(()) };
    let server = Server::builder("s", "1").tool("t", "x".repeat(100_000), tool).build().unwrap();
    flood(Script::facing_server(&server).await, 1000, "tools/list", "{}").await
}

async fn flood(script: Script, count: usize, method: &'static str, params: &'static str) -> String {
    let Script { mut lines, writer } = script;
    let (sent, _sending) = send_until_held_back(writer, count, move |id| request(id, method, params)).await;
    peak_data_under(MOST_MIB);

    let mut is_answered = vec![false; count];
    for _ in 0..count {
        let line = lines.next_line().await.unwrap().expect("a reply");
        let (id, outcome) = line.split_once(r#""id":"#).and_then(|(_, rest)| rest.split_once(',')).unwrap();
        assert!(outcome.starts_with(r#""result""#), "{line}");
        assert!(!std::mem::replace(&mut is_answered[id.parse::<usize>().unwrap()], true), "{line}");
    }
    format!("{}; {sent} of {count} taken in unread, and all answered once read", peak_data_under(MOST_MIB))
}

/// Returns how many were written before a second passed with none. The task goes on with the rest.
pub async fn send_until_held_back<W: AsyncWrite + Send + Unpin + 'static>(
    mut writer: W,
    count: usize,
    message: impl Fn(usize) -> String + Send + 'static,
) -> (usize, JoinHandle<W>) {
    let sent = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&sent);
    let sending = tokio::spawn(async move {
        for id in 0..count {
            writer.write_all(message(id).as_bytes()).await.unwrap();
            counter.fetch_add(1, Relaxed);
        }
        writer
    });
    loop {
        // Allocations tell whether the other end is still working through what it was sent.
        let before = (sent.load(Relaxed), crate::gauge::allocated().allocations);
        tokio::time::sleep(Duration::from_secs(1)).await;
        if sent.load(Relaxed) == before.0 && crate::gauge::allocated().allocations - before.1 < 100 {
            return (before.0, sending);
        }
    }
}
