//! Negotiates with a server in this process, calls what was proven, and is refused the rest.

mod notes;

use mcp_typestate::caps::{Completions, Prompts, Resources, Tools};
use mcp_typestate::protocol::Root;
use mcp_typestate::revision::V2025_06_18;
use mcp_typestate::{CapabilitySet, Client, Error, Has, Policy};
use serde_json::{Value, json};

#[derive(CapabilitySet)]
struct Needs(Tools, Resources);

/// Works with any client that is proven to have `resources`, and compiles with no other.
async fn print_notes<S: Has<Resources>, V>(client: &Client<S, V>) -> Result<(), Error> {
    for note in client.resources_list().await? {
        println!("   read {}: {}", note.uri, client.resources_read(&note.uri).await?.text());
    }
    Ok(())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let server = notes::server()?;
    let builder = Client::builder("tour", "1.0")
        .on_roots(|| async { Ok(vec![Root::new("file:///notes")]) })
        .policy(Policy::allow_tools(["add_note", "search_notes"]));

    println!("1. Negotiate, requiring `tools` and `resources`");
    let client = builder.clone().connect::<Needs>(server.in_memory()).await?;
    let record = client.record();
    let proven: Vec<_> = Needs::members().iter().map(|member| member.name()).collect();
    println!("   revision:          {}", client.revision());
    println!("   client advertised: {}", Value::from(record.client.capabilities.clone()));
    println!("   server advertised: {}", Value::from(record.server.capabilities.clone()));
    println!("   proven by type:    {}", proven.join(", "));

    println!("\n2. Call what was proven");
    let added = client.tools_call("add_note", json!({"text": "Buy oat milk."})).await?;
    println!("   add_note: {}", added.text());
    print_notes(&client).await?;

    println!("\n3. `client.prompts_list()` would not compile, so check first");
    match client.try_with::<Prompts>() {
        Ok(client) => println!("   {} prompts", client.prompts_list().await?.len()),
        Err(unproven) => println!("   refused: {unproven}"),
    }

    println!("\n4. The policy hides a tool that the server has");
    let names: Vec<_> = client.tools_list().await?.into_iter().map(|tool| tool.name).collect();
    println!("   listed:  {}", names.join(", "));
    if let Err(refusal) = client.tools_call("delete_note", json!({"id": 1})).await {
        println!("   refused: {refusal}, and nothing was sent");
    }

    println!("\n5. Pin a revision of the handshake era, which has `ping`");
    let pinned = builder.clone().revision::<V2025_06_18>().connect::<Tools>(server.in_memory()).await?;
    pinned.ping().await?;
    println!("   the same server answers at {}", pinned.revision());

    println!("\n6. Require more than the server has");
    if let Err(refusal) = builder.connect::<(Needs, Prompts, Completions)>(server.in_memory()).await {
        println!("   {refusal}");
    }
    Ok(())
}
