//! A `Task` is the only way to `tasks/get` and `tasks/result`, and taking one up needs its task system.

use mcp_typestate::caps::{TasksRequestsToolsCall, Tools};
use mcp_typestate::{Client, Error};

async fn run(client: Client<Tools>) -> Result<(), Error> {
    client.task::<TasksRequestsToolsCall>("task-1").result().await?;
    Ok(())
}

fn main() {}
