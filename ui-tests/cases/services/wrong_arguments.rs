//! The arguments of `ship` are those of its schema, not a type of the server's own.

use mcp_typestate::server::HandlerError;

mcp_typestate::contract!(mod stock = "locks/stock.mcp.lock", service);

struct Warehouse;

impl stock::Service for Warehouse {
    async fn ship(&self, _: stock::Context, _: String) -> Result<stock::ship::Output, HandlerError> {
        Ok(stock::ship::Output { left: 0 })
    }
}

fn main() {}
