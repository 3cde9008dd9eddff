//! The task system is named by its own marker.

use mcp_typestate::caps::TasksRequestsToolsCall;
use mcp_typestate::{Client, Error};

async fn run(client: Client<TasksRequestsToolsCall>) -> Result<(), Error> {
    let _task = client.task::<TasksRequestsToolsCall>("task-1");
    Ok(())
}

fn main() {}
