//! The set has `TasksRequestsToolsCall`.

use mcp_typestate::caps::TasksRequestsToolsCall;
use mcp_typestate::{Client, Error};

async fn run(client: Client<TasksRequestsToolsCall>) -> Result<(), Error> {
    client.task::<TasksRequestsToolsCall>("task-1").result().await?;
    Ok(())
}

fn main() {}
