//! The tool `ship` has an output schema, so it cannot answer with text.

use mcp_typestate::server::HandlerError;

mcp_typestate::contract!(mod stock = "locks/stock.mcp.lock", service);

struct Warehouse;

impl stock::Service for Warehouse {
    async fn ship(&self, _: stock::Context, _: stock::Ship) -> Result<String, HandlerError> {
        Ok("shipped".to_owned())
    }
}

fn main() {}
