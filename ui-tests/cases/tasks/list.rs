//! A server that runs tasks need not list them: that is `tasks.list`.

use mcp_typestate::caps::TasksRequestsToolsCall;
use mcp_typestate::{Client, Error};

async fn run(client: Client<TasksRequestsToolsCall>) -> Result<(), Error> {
    client.tasks_list().await?;
    Ok(())
}

fn main() {}
