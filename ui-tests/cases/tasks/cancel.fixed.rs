//! The set has `TasksCancel`.

use mcp_typestate::caps::{TasksCancel, TasksRequestsToolsCall};
use mcp_typestate::{Client, Error};

async fn run(client: Client<(TasksRequestsToolsCall, TasksCancel)>) -> Result<(), Error> {
    client.task::<TasksRequestsToolsCall>("task-1").cancel().await?;
    Ok(())
}

fn main() {}
