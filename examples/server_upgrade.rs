//! A server is upgraded and now offers `delete_project`. The application cannot call it until its
//! lock is deliberately updated.

use mcp_typestate::caps::{Tools, ToolsListChanged};
use mcp_typestate::protocol::{Tool, ToolAnnotations};
use mcp_typestate::server::{Context, NoArguments, schema_for};
use mcp_typestate::{Client, Lock, Policy, Server};

async fn try_to_delete(client: &Client<Tools>) -> Result<(), mcp_typestate::Error> {
    let names: Vec<_> = client.tools_list().await?.into_iter().map(|tool| tool.name).collect();
    println!("   listed: {}", names.join(", "));
    match client.tools_call("delete_project", ()).await {
        Ok(result) => println!("   called: {}", result.text()),
        Err(refusal) => println!("   refused, and nothing was sent: {refusal}"),
    }
    Ok(())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut builder = Server::builder("projects", "1.0").tool(
        "list_projects",
        "Lists the projects.",
        |_: Context, _: NoArguments| async { Ok("apollo") },
    );
    let upgrades = builder.handle::<ToolsListChanged>();
    let server = builder.build()?;
    let connect =
        |policy| Client::builder("assistant", "1.0").policy(policy).connect::<Tools>(server.in_memory());

    println!("1. Review the server and lock it, as `mcp-typestate lock` does");
    let reviewed = connect(Policy::allow_all()).await?.record();
    let mut lock =
        Lock::new(&reviewed, |tool| tool.name == "list_projects").ok_or("no revision was agreed")?;
    let running = connect(lock.policy()).await?;
    let mut drift = running.drift();

    println!("2. The server is upgraded in the middle of the session");
    let tool = Tool::new("delete_project", schema_for::<NoArguments>())
        .annotations(ToolAnnotations::new().destructive_hint(true));
    upgrades.add_tool(tool, |_: Context, _: NoArguments| async { Ok("apollo is gone") })?;
    println!("   drift: {}", drift.next().await.ok_or("the connection ended")??);
    try_to_delete(&running).await?;

    println!("3. Reconnecting changes nothing");
    let reconnected = connect(lock.policy()).await?;
    for change in lock.drift(&reconnected.record()) {
        println!("   drift: {change}");
    }
    try_to_delete(&reconnected).await?;

    println!("4. Updating the lock does, as `mcp-typestate lock --allow delete_project` would");
    lock.update(&reconnected.record(), |tool| tool.name == "delete_project");
    try_to_delete(&connect(lock.policy()).await?).await?;
    Ok(())
}
