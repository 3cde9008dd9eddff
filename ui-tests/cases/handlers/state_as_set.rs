//! The first parameter of `Context` is what a handler needs of the client, and the state is the second.

use mcp_typestate::Server;
use mcp_typestate::server::{Context, NoArguments, ServerBuilder};

struct Stock;

fn build() -> ServerBuilder<Stock> {
    let builder = Server::builder("stock", "1.0").state(Stock);
    builder.tool("count", "Counts.", |_: Context<Stock>, _: NoArguments| async { Ok("none") })
}

fn main() {}
