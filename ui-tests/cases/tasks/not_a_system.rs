//! `Tasks` is only the parent key, and does not say that tool calls can be tasks.

use mcp_typestate::caps::{Tasks, TasksRequestsToolsCall};
use mcp_typestate::{Client, Error};

async fn run(client: Client<TasksRequestsToolsCall>) -> Result<(), Error> {
    let _task = client.task::<Tasks>("task-1");
    Ok(())
}

fn main() {}
