//! The set has `TasksList`.

use mcp_typestate::caps::{TasksList, TasksRequestsToolsCall};
use mcp_typestate::{Client, Error};

async fn run(client: Client<(TasksRequestsToolsCall, TasksList)>) -> Result<(), Error> {
    client.tasks_list().await?;
    Ok(())
}

fn main() {}
