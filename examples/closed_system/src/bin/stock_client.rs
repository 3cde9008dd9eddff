//! The client of a closed system. Its revision, its policy and the types of its calls all come from the
//! server's lock file.
//!
//! Its arguments are the server's command:
//!
//! ```sh
//! cargo run -p closed-system --bin stock_client -- cargo run -q -p closed-system --bin stock_server
//! ```

use std::process::Command;

use mcp_typestate::{Client, Error};

mcp_typestate::contract!(mod stock = "stock.mcp.lock");

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args_os().skip(1);
    let program = arguments.next().ok_or("usage: stock_client COMMAND [ARGS...]")?;

    // A server at another revision, or with a locked tool missing or changed, is refused here.
    let client = Client::builder("stock-client", "1.0")
        .connect_contract::<stock::Contract>(Command::new(program).args(arguments))
        .await?;

    let level = client.call(stock::Receive { item: "bolt".into(), count: 10 }).await?;
    println!("received 10 bolts: {} in stock", level.in_stock);

    for count in [4, 7] {
        match client.call(stock::Ship::new("bolt", count)).await {
            Ok(level) => println!("shipped {count}: {} in stock", level.in_stock),
            Err(Error::ToolFailed(result)) => println!("could not ship {count}: {}", result.text()),
            Err(error) => return Err(error.into()),
        }
    }
    client.close().await;
    Ok(())
}
