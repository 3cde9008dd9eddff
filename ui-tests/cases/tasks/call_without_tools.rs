//! A call that runs as a task is still a `tools/call`, and needs `tools`.

use mcp_typestate::caps::TasksExtension;
use mcp_typestate::{Client, Error};

async fn run(client: Client<TasksExtension>) -> Result<(), Error> {
    client.tools_call_as_task::<TasksExtension>("research", ()).await?.result().await?;
    Ok(())
}

fn main() {}
