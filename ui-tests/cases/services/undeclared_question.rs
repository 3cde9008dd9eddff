//! The lock file says that the client declares `roots`, and not `sampling`.

use mcp_typestate::server::HandlerError;

mcp_typestate::contract!(mod stock = "locks/stock.mcp.lock", service);

struct Warehouse;

impl stock::Service for Warehouse {
    async fn ship(&self, cx: stock::Context, _: stock::Ship) -> Result<stock::ship::Output, HandlerError> {
        cx.sample("label", 20).user("Write a label.").ask().or_rerun()?;
        Ok(stock::ship::Output { left: 0 })
    }
}

fn main() {}
