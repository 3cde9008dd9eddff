//! The auto traits of `async fn` and `impl Trait` results. They come from a function's body, so the
//! API listing cannot show them. The compiler checks this file; nothing in it runs.

#![expect(dead_code, reason = "these functions only have to compile")]

use mcp_typestate::client::{Negotiated, Subscription};
use mcp_typestate::negotiation::Record;
use mcp_typestate::server::{Cancellation, Context, HttpService};
use mcp_typestate::transport::Stream;
use mcp_typestate::{Client, Closed, Lock, Server};
use tokio::net::TcpListener;

fn send(_: impl Send) {}
fn send_sync(_: impl Send + Sync) {}
fn send_sync_unpin(_: impl Send + Sync + Unpin) {}

fn client<S, V>(client: Client<S, V>, negotiated: Negotiated<V>, mut updates: Subscription<String>) {
    send_sync(client.close());
    send_sync(negotiated.close());
    send_sync(updates.next());
}

fn server(server: &Server, streams: (Stream, Stream), service: HttpService, listener: TcpListener) {
    send(server.serve(streams.0));
    send(server.serve_as("caller", streams.1));
    send(server.serve_http(0));
    send_sync(service.shutdown());
    send(service.serve(listener));
}

fn handler<S, T: Send + Sync, V>(cx: &Context<S, T, V>, cancellation: &Cancellation) {
    send_sync(cx.once("key", async { Ok(1) }));
    send_sync(cancellation.cancelled());
}

fn iterators(lock: &Lock, record: &Record, closed: &Closed) {
    send_sync_unpin(lock.capabilities());
    send_sync_unpin(lock.declined_capabilities());
    send_sync_unpin(lock.tools());
    send_sync_unpin(lock.declined_tools());
    send_sync_unpin(record.listed.tool_digests());
    send_sync_unpin(closed.stderr());
}
