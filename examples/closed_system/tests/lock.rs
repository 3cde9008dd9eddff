//! Fails when the server and its lock file drift apart.

use std::error::Error;
use std::process::Command;

use mcp_typestate::{Client, Lock};

#[tokio::test]
async fn the_server_matches_its_lock_file() -> Result<(), Box<dyn Error>> {
    let lock = Lock::read(concat!(env!("CARGO_MANIFEST_DIR"), "/stock.mcp.lock"))?;
    let client = Client::builder("test", "1.0")
        .policy(lock.policy())
        .connect::<()>(Command::new(env!("CARGO_BIN_EXE_stock_server")))
        .await?;
    let drift = lock.drift(&client.record());
    client.close().await;

    let report: Vec<_> = drift.iter().map(|change| format!("{change:#}")).collect();
    assert!(report.is_empty(), "the server has drifted from stock.mcp.lock:\n{}", report.join("\n"));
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
