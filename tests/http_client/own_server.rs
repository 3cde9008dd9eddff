//! Against this library's server, which is really stopped and started.

use std::collections::HashSet;
use std::net::SocketAddr;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use mcp_typestate::caps::{Roots, Tools};
use mcp_typestate::protocol::RpcError;
use mcp_typestate::revision::{Revision, V2025_11_25};
use mcp_typestate::server::{Context, NoArguments, ServerBuilder};
use mcp_typestate::transport::Http;
use mcp_typestate::{Error, Policy, Server};
use serde_json::json;
use tokio::net::TcpSocket;
use tokio::task::{JoinHandle, JoinSet};

use crate::support::*;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Numbered {
    n: u64,
}

fn bind(address: SocketAddr) -> TcpSocket {
    let socket = TcpSocket::new_v4().unwrap();
    socket.set_reuseaddr(true).unwrap();
    socket.bind(address).unwrap();
    socket
}

/// `log` gets the number of each call of `count`.
fn start(address: SocketAddr, has_extra: bool, log: &Arc<Mutex<Vec<u64>>>) -> JoinHandle<()> {
    let log = Arc::clone(log);
    let mut server = Server::builder("counter", "1").tool("count", "", move |_: Context, Numbered { n }| {
        log.lock().unwrap().push(n);
        async move { Ok(n.to_string()) }
    });
    if has_extra {
        server = server.tool("extra", "", |_: Context, _: NoArguments| async { Ok("here") });
    }
    tokio::spawn(server.build().unwrap().http().serve(bind(address).listen(1024).unwrap()))
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_server_is_killed_and_comes_back_with_less_and_no_call_runs_twice() {
    for revision in [Revision::V2025_11_25, Revision::V2026_07_28] {
        // It keeps the port ours while no server listens.
        let reserved = bind(([127, 0, 0, 1], 0).into());
        let (address, log) = (reserved.local_addr().unwrap(), Arc::default());
        let first = start(address, true, &log);
        let builder = client().policy(Policy::allow_all().revision(revision));
        let client = builder.connect::<Tools>(Http::new(format!("http://{address}/mcp"))).await.unwrap();
        let mut drift = client.drift();

        let (mut workers, numbers) = (JoinSet::new(), Arc::new(AtomicU64::new(0)));
        for _ in 0..8 {
            let (client, numbers) = (client.clone(), Arc::clone(&numbers));
            workers.spawn(async move {
                let mut never_ran = Vec::new();
                while client.record().decision.tools.allowed.contains("extra") {
                    let n = numbers.fetch_add(1, Ordering::Relaxed);
                    match client.tools_call("count", json!({"n": n})).await {
                        Ok(result) => assert_eq!(result.text(), n.to_string()),
                        Err(Error::Http(error)) => never_ran.extend((!error.may_have_run()).then_some(n)),
                        Err(error) => panic!("{error}"),
                    }
                }
                never_ran
            });
        }
        until(|| numbers.load(Ordering::Relaxed) > 100).await;
        first.abort();
        let _ = first.await;
        let _second = start(address, false, &log);

        let never_ran = soon(workers.join_all()).await.concat();
        assert_eq!(soon(drift.next()).await.unwrap().unwrap().to_string(), "the tool `extra` is gone");
        assert!(client.tools_call("extra", ()).await.unwrap_err().refusal().is_some());
        client.tools_call("count", json!({"n": u32::MAX})).await.unwrap();
        let mut ran = HashSet::new();
        assert!(log.lock().unwrap().iter().all(|n| ran.insert(*n)));
        assert!(never_ran.iter().all(|n| !ran.contains(n)));
    }
}

fn listen(server: ServerBuilder) -> Http {
    let listener = bind(([127, 0, 0, 1], 0).into()).listen(16).unwrap();
    let url = format!("http://{}/mcp", listener.local_addr().unwrap());
    tokio::spawn(server.build().unwrap().http().serve(listener));
    Http::new(url)
}

#[tokio::test]
async fn a_handler_that_passes_on_an_error_of_the_transport_runs_once() {
    for code in [RpcError::HEADER_MISMATCH, RpcError::UNSUPPORTED_VERSION] {
        let runs = Arc::new(AtomicU64::new(0));
        let counted = Arc::clone(&runs);
        let server = Server::builder("proxy", "1").tool("t", "", move |_: Context, _: NoArguments| {
            counted.fetch_add(1, Ordering::Relaxed);
            async move { Err::<(), _>(RpcError::new(code, "upstream").into()) }
        });
        let outcome = client().connect::<Tools>(listen(server)).await.unwrap().tools_call("t", ()).await;
        assert!(matches!(outcome, Err(Error::Rpc(RpcError { code: RpcError::INTERNAL_ERROR, .. }))));
        assert_eq!(runs.load(Ordering::Relaxed), 1);
    }
}

#[tokio::test]
async fn a_call_that_is_given_up_withdraws_its_question() {
    let ask = |cx: Context<Roots>, _: NoArguments| async move { cx.roots("r").or_rerun().map(drop) };
    let (opened, mut open) = tokio::sync::mpsc::unbounded_channel();
    let builder = client().revision::<V2025_11_25>().on_roots(move || {
        let (alive, ended) = tokio::sync::oneshot::channel::<()>();
        opened.send(ended).unwrap();
        async move {
            let _alive = alive;
            std::future::pending().await
        }
    });
    let client =
        builder.connect::<Tools>(listen(Server::builder("s", "1").tool("t", "", ask))).await.unwrap();
    let call = tokio::spawn(client.tools_call("t", ()));
    let ended = soon(open.recv()).await.unwrap();
    call.abort();
    assert!(soon(ended).await.is_err());
}
