//! The client of a closed system. Its revision, its policy and the types of its calls all come from the
//! contract.
//!
//! Its arguments are the server's command:
//!
//! ```sh
//! cargo run -p closed-system --bin stock_client -- cargo run -q -p closed-system --bin stock_server
//! ```

use std::process::Command;

use mcp_typestate::transport::Target;
use mcp_typestate::{Client, Error};
use stock_contract::stock;

type StockClient = Client<stock::Contract, stock::Revision>;

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args_os().skip(1);
    let program = arguments.next().ok_or("usage: stock_client COMMAND [ARGS...]")?;
    let client = connect(Command::new(program).args(arguments)).await?;

    let level = client.call(stock::Receive { item: "bolt".into(), count: 10 }).await?;
    println!("received 10 bolts: {} in stock", level.in_stock);
    for count in [4, 7] {
        println!("{}", ship_bolts(&client, count).await?);
    }
    client.close().await;
    Ok(())
}

/// A server at another revision, or with a locked item missing or changed, is refused here.
async fn connect(server: impl Into<Target>) -> Result<StockClient, Error> {
    Ok(Client::builder("stock-client", "1.0").connect_contract::<stock::Contract>(server).await?)
}

async fn ship_bolts(client: &StockClient, count: u64) -> Result<String, Error> {
    match client.call(stock::Ship::new("bolt", count)).await {
        Ok(level) => Ok(format!("shipped {count}: {} in stock", level.in_stock)),
        Err(Error::ToolFailed(result)) => Ok(format!("could not ship {count}: {}", result.text())),
        Err(error) => Err(error),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_refused_order_is_reported_and_not_sent_again() -> Result<(), Error> {
        let mock = stock::mock();
        mock.on_tool(|order: stock::Ship| match order.count {
            ..=5 => Ok(stock::ship::Output { in_stock: 5 - order.count }),
            _ => Err("on strike".into()),
        });

        let client = connect(mock.in_memory()).await?;
        assert_eq!(ship_bolts(&client, 2).await?, "shipped 2: 3 in stock");
        assert_eq!(ship_bolts(&client, 9).await?, "could not ship 9: on strike");
        assert_eq!(
            mock.calls_of::<stock::Ship>(),
            [stock::Ship::new("bolt", 2), stock::Ship::new("bolt", 9)]
        );
        Ok(())
    }
}
