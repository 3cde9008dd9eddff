//! The set has `TasksExtension`.

use mcp_typestate::caps::{TasksExtension, Tools};
use mcp_typestate::{Client, Error};

async fn run(client: Client<(Tools, TasksExtension)>) -> Result<(), Error> {
    client.tools_call_as_task::<TasksExtension>("research", ()).await?.result().await?;
    Ok(())
}

fn main() {}
