//! A tower-mcp server, as in that crate's quick start.

use anyhow::Result;
use tower_mcp::{CallToolResult, McpRouter, StdioTransport, ToolBuilder};

use crate::work::{ECHO, ECHO_DESCRIPTION, Echo};

pub async fn serve_stdio() -> Result<()> {
    let echo = ToolBuilder::new(ECHO)
        .description(ECHO_DESCRIPTION)
        .handler(|arguments: Echo| async move { Ok(CallToolResult::text(arguments.answer())) })
        .build();
    Ok(StdioTransport::new(McpRouter::new().server_info("compare", "1.0").tool(echo)).run().await?)
}
