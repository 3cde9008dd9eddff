//! In 2025-11-25 a tool runs as a task only on a server with `tasks.requests.tools.call`.

use mcp_typestate::caps::{TasksRequestsToolsCall, Tools};
use mcp_typestate::{Client, Error};

async fn run(client: Client<Tools>) -> Result<(), Error> {
    client.tools_call_as_task::<TasksRequestsToolsCall>("research", ()).await?.result().await?;
    Ok(())
}

fn main() {}
