//! The two programs together.

mod mistakes;

use std::error::Error;
use std::process::Command;

use mcp_typestate::{Client, Lock};
use stock_contract::stock;

#[tokio::test]
async fn the_server_matches_its_lock_file() -> Result<(), Box<dyn Error>> {
    let lock = Lock::read(concat!(env!("CARGO_MANIFEST_DIR"), "/contract/stock.mcp.lock"))?;
    let server = Command::new(env!("CARGO_BIN_EXE_stock_server"));
    let client = Client::builder("test", "1.0").connect_contract::<stock::Contract>(server).await?;
    assert_eq!(lock.drift(&client.survey().await?), []);

    client.call(stock::Receive::new("M6 nut", 3)).await?;
    let level = client.read(stock::templates::Level::new("M6 nut")).await?;
    assert_eq!(level.contents[0].text.as_deref(), Some("3"));
    client.close().await;
    Ok(())
}

#[test]
fn the_client_works_with_the_server() -> Result<(), Box<dyn Error>> {
    let run =
        Command::new(env!("CARGO_BIN_EXE_stock_client")).arg(env!("CARGO_BIN_EXE_stock_server")).output()?;
    assert!(
        String::from_utf8(run.stdout)?.ends_with("shipped 4: 6 in stock\ncould not ship 7: only 6 left\n")
    );
    Ok(())
}
