//! The method asks only for what the lock file declares.

use mcp_typestate::server::HandlerError;

mcp_typestate::contract!(mod stock = "locks/stock.mcp.lock", service);

struct Warehouse;

impl stock::Service for Warehouse {
    async fn ship(&self, cx: stock::Context, _: stock::Ship) -> Result<stock::ship::Output, HandlerError> {
        cx.roots("folders").or_rerun()?;
        Ok(stock::ship::Output { left: 0 })
    }
}

fn main() {}
