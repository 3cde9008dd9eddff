//! The server of a closed system: it counts stock. Its revision, its definitions and the signatures of its
//! methods all come from the contract.

use std::collections::HashMap;
use std::error::Error;

use mcp_typestate::server::{HandlerError, ResourceOutput, Server};
use mcp_typestate::transport::Stream;
use stock_contract::stock::{self, Context, Receive, Ship, receive, ship, templates};
use tokio::sync::Mutex;

#[derive(Default)]
struct Warehouse {
    levels: Mutex<HashMap<String, u64>>,
}

impl stock::Service for Warehouse {
    async fn receive(&self, _: Context, delivery: Receive) -> Result<receive::Output, HandlerError> {
        let mut levels = self.levels.lock().await;
        let level = levels.entry(delivery.item).or_default();
        *level = level.checked_add(delivery.count).ok_or("too many to count")?;
        Ok(receive::Output { in_stock: *level })
    }

    async fn ship(&self, _: Context, order: Ship) -> Result<ship::Output, HandlerError> {
        let mut levels = self.levels.lock().await;
        let level = levels.get_mut(&order.item).ok_or("no such item")?;
        *level = level.checked_sub(order.count).ok_or_else(|| format!("only {level} left"))?;
        Ok(ship::Output { in_stock: *level })
    }

    async fn template_level(&self, _: Context, of: templates::Level) -> Result<ResourceOutput, HandlerError> {
        Ok(self.levels.lock().await.get(&of.item).map(u64::to_string).into())
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let server = Server::builder("stock", "1.0")
        .revision::<stock::Revision>()
        .service(stock::service(Warehouse::default()))
        .build()?;
    Ok(server.serve(Stream::stdio()).await?)
}
