//! The server of a closed system: it counts stock, and speaks one revision.
//!
//! `stock.mcp.lock` is its interface. After changing a tool, review and update that file, from
//! this package's folder:
//!
//! ```sh
//! mcp-typestate check stock.mcp.lock -- cargo run -q --bin stock_server
//! mcp-typestate lock stock.mcp.lock --allow-all -- cargo run -q --bin stock_server
//! ```

use std::collections::HashMap;
use std::error::Error;

use mcp_typestate::revision::V2026_07_28;
use mcp_typestate::server::{Context, HandlerError, Server, Structured};
use mcp_typestate::transport::Stream;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;

type Stock = Mutex<HashMap<String, u64>>;

#[derive(Deserialize, JsonSchema)]
struct Movement {
    /// The item's name.
    item: String,
    /// How many units move.
    count: u64,
}

#[derive(Serialize, JsonSchema)]
struct Level {
    /// How many units are in stock now.
    in_stock: u64,
}

async fn receive(cx: Context<(), Stock>, movement: Movement) -> Result<Structured<Level>, HandlerError> {
    let mut stock = cx.state().lock().await;
    let level = stock.entry(movement.item).or_default();
    *level = level.checked_add(movement.count).ok_or("too many to count")?;
    Ok(Structured(Level { in_stock: *level }))
}

async fn ship(cx: Context<(), Stock>, movement: Movement) -> Result<Structured<Level>, HandlerError> {
    let mut stock = cx.state().lock().await;
    let level = stock.get_mut(&movement.item).ok_or("no such item")?;
    *level = level.checked_sub(movement.count).ok_or_else(|| format!("only {level} left"))?;
    Ok(Structured(Level { in_stock: *level }))
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let server = Server::builder("stock", "1.0")
        .revision::<V2026_07_28>()
        .state(Stock::default())
        .tool("receive", "Adds units to the stock.", receive)
        .tool("ship", "Takes units from the stock.", ship)
        .build()?;
    Ok(server.serve(Stream::stdio()).await?)
}
