//! A server may send log messages only if it advertises `logging`.

use mcp_typestate::caps::ToolsListChanged;
use mcp_typestate::protocol::{LogLevel, LogMessage};
use mcp_typestate::server::{Context, ServerHandle};

async fn announce(handle: &ServerHandle<ToolsListChanged>, cx: &Context) {
    handle.log(cx, LogMessage::text(LogLevel::Info, "started")).await;
}

fn main() {}
