//! The set has `TasksExtension`.

use mcp_typestate::caps::TasksExtension;
use mcp_typestate::{Client, Error};

async fn run(client: Client<TasksExtension>) -> Result<(), Error> {
    client.task::<TasksExtension>("task-1").result().await?;
    Ok(())
}

fn main() {}
