//! The set has `TasksRequestsToolsCall`.

use mcp_typestate::caps::{TasksRequestsToolsCall, Tools};
use mcp_typestate::{Client, Error};

async fn run(client: Client<(Tools, TasksRequestsToolsCall)>) -> Result<(), Error> {
    client.tools_call_as_task::<TasksRequestsToolsCall>("research", ()).await?.result().await?;
    Ok(())
}

fn main() {}
