//! The two task systems are separate: proving that of 2025-11-25 says nothing of the extension.

use mcp_typestate::caps::{TasksExtension, TasksRequestsToolsCall, Tools};
use mcp_typestate::{Client, Error};

async fn run(client: Client<(Tools, TasksRequestsToolsCall)>) -> Result<(), Error> {
    client.tools_call_as_task::<TasksExtension>("research", ()).await?.result().await?;
    Ok(())
}

fn main() {}
