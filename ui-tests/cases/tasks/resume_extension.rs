//! From 2026-07-28, `tasks/get`, `tasks/update` and `tasks/cancel` all belong to the tasks extension.

use mcp_typestate::caps::{TasksExtension, Tools};
use mcp_typestate::{Client, Error};

async fn run(client: Client<Tools>) -> Result<(), Error> {
    client.task::<TasksExtension>("task-1").result().await?;
    Ok(())
}

fn main() {}
