//! The least stdio client: it starts a server, lists its tools and calls one.

use mcp_typestate::caps::Tools;
use mcp_typestate::{Client, Policy};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let client = Client::builder("minimal", "1.0")
        .policy(Policy::allow_tools(["echo"]))
        .connect::<Tools>(tokio::process::Command::new("server"))
        .await?;
    println!("{}", client.tools_list().await?.len());
    println!("{}", client.tools_call("echo", ()).await?.content.len());
    Ok(())
}
