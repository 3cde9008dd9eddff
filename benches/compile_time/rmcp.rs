//! The same client as `ours.rs`, on rmcp.

use rmcp::ServiceExt;
use rmcp::model::CallToolRequestParams;
use rmcp::transport::TokioChildProcess;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let client = ().serve(TokioChildProcess::new(tokio::process::Command::new("server"))?).await?;
    println!("{}", client.list_all_tools().await?.len());
    println!("{}", client.call_tool(CallToolRequestParams::new("echo")).await?.content.len());
    Ok(())
}
