//! Each item of the lock file has its method.

use mcp_typestate::server::HandlerError;

mcp_typestate::contract!(mod stock = "locks/stock.mcp.lock", service);

struct Warehouse;

impl stock::Service for Warehouse {
    async fn ship(&self, _: stock::Context, _: stock::Ship) -> Result<stock::ship::Output, HandlerError> {
        Ok(stock::ship::Output { left: 0 })
    }
}

fn main() {}
