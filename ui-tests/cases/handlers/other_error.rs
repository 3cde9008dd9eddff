//! A handler fails with a `HandlerError`, which says how the failure is sent.

use mcp_typestate::Server;
use mcp_typestate::server::{Context, NoArguments, ServerBuilder};

fn build() -> ServerBuilder {
    let read = |_: Context, _: NoArguments| async { std::fs::read_to_string("stock.txt") };
    Server::builder("stock", "1.0").tool("read", "Reads the stock.", read)
}

fn main() {}
