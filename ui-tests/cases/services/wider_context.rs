//! A method cannot require more of the client than the lock file declares.

use mcp_typestate::caps::Sampling;
use mcp_typestate::server::{Context, HandlerError};

mcp_typestate::contract!(mod stock = "locks/stock.mcp.lock", service);

struct Warehouse;

impl stock::Service for Warehouse {
    async fn ship(&self, _: Context<Sampling>, _: stock::Ship) -> Result<stock::ship::Output, HandlerError> {
        Ok(stock::ship::Output { left: 0 })
    }
}

fn main() {}
