//! No client advertises `logging`; a server sends logs through its own `ServerHandle<Logging>`.

use mcp_typestate::caps::Logging;
use mcp_typestate::server::Context;

fn can(cx: &Context) -> bool {
    cx.try_with::<Logging>().is_ok()
}

fn main() {}
