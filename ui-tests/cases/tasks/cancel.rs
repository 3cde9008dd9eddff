//! In 2025-11-25 a server that runs tasks need not cancel them: that is `tasks.cancel`.

use mcp_typestate::caps::TasksRequestsToolsCall;
use mcp_typestate::{Client, Error};

async fn run(client: Client<TasksRequestsToolsCall>) -> Result<(), Error> {
    client.task::<TasksRequestsToolsCall>("task-1").cancel().await?;
    Ok(())
}

fn main() {}
