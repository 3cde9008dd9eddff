//! The arguments of a call are written as JSON.

use mcp_typestate::caps::Tools;
use mcp_typestate::{Client, Error};

struct Forecast {
    days: u8,
}

async fn run(client: Client<Tools>) -> Result<(), Error> {
    client.tools_call("forecast", Forecast { days: 3 }).await?;
    Ok(())
}

fn main() {}
