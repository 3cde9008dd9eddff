//! The handle was made with `Logging`, which also advertises it.

use mcp_typestate::caps::Logging;
use mcp_typestate::protocol::{LogLevel, LogMessage};
use mcp_typestate::server::{Context, ServerHandle};

async fn announce(handle: &ServerHandle<Logging>, cx: &Context) {
    handle.log(cx, LogMessage::text(LogLevel::Info, "started")).await;
}

fn main() {}
