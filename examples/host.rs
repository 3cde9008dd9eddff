//! A host that keeps servers with different capabilities in one collection, and uses what each has.
//!
//! Each argument is one server's command line:
//!
//! ```sh
//! cargo run --example host -- 'mcp-server-everything' 'mcp-server-filesystem ./docs' 'mcp-server-git'
//! ```

use std::error::Error;
use std::process::{Command, ExitCode};

use generic_library::{first_resource, prompt_hints, round_trip, tool_names};
use mcp_typestate::caps::{Prompts, Resources, ResourcesSubscribe, Tools};
use mcp_typestate::{Client, Policy};

/// Requires nothing of the server, so that every client has the same type.
async fn connect(command_line: &str) -> Result<Client<()>, Box<dyn Error>> {
    let words = shlex::split(command_line).ok_or("a quote is not closed")?;
    let (program, arguments) = words.split_first().ok_or("the command line is empty")?;
    let builder = Client::builder("host", "1.0").policy(Policy::allow_all());
    Ok(builder.connect(Command::new(program).args(arguments)).await?)
}

/// Proves each capability where it is used. A server's text is printed with `{:?}`, which escapes it.
async fn survey(server: &Client<()>) -> Result<(), mcp_typestate::Error> {
    let name = server.server_info().map(|info| info.name).unwrap_or_default();
    println!("{name:?}, at revision {}", server.revision());

    if let Some(time) = round_trip(server).await? {
        println!("  ping: {time:.1?}");
    }
    if let Ok(server) = server.try_with::<Tools>() {
        println!("  tools: {:?}", tool_names(&server).await?);
    }
    if let Ok(server) = server.try_with::<Prompts>() {
        for (prompt, values) in prompt_hints(&server).await? {
            println!("  prompt {prompt:?}, with the suggestions {values:?}");
        }
    }
    if let Ok(server) = server.try_with::<Resources>()
        && let Some((uri, text)) = first_resource(&server).await?
    {
        println!("  resource {uri:?}: {} bytes of text", text.len());
        match server.try_with::<ResourcesSubscribe>() {
            Ok(server) => {
                let _updates = server.resources_subscribe(uri).await?; // dropping it unsubscribes
                println!("  subscribed to it");
            }
            Err(unproven) => println!("  not subscribed: {unproven}"),
        }
    }
    Ok(())
}

#[tokio::main]
async fn main() -> ExitCode {
    let command_lines: Vec<String> = std::env::args().skip(1).collect();
    if command_lines.is_empty() {
        eprintln!("usage: host 'COMMAND ARGS...' ...");
        return ExitCode::from(2);
    }

    // A server that fails is reported, and the others are still used.
    let mut status = ExitCode::SUCCESS;
    let mut servers: Vec<(&str, Client<()>)> = Vec::new();
    for command_line in &command_lines {
        match connect(command_line).await {
            Ok(server) => servers.push((command_line, server)),
            Err(error) => {
                eprintln!("cannot connect to `{command_line}`: {error}");
                status = ExitCode::FAILURE;
            }
        }
    }
    for (command_line, server) in &servers {
        if let Err(error) = survey(server).await {
            eprintln!("`{command_line}` failed: {error}");
            status = ExitCode::FAILURE;
        }
    }
    for (_, server) in servers {
        server.close().await;
    }
    status
}
