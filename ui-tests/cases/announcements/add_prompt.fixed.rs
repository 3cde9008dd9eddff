//! The handle was made with `PromptsListChanged`, which also advertises it.

use mcp_typestate::caps::PromptsListChanged;
use mcp_typestate::protocol::Prompt;
use mcp_typestate::server::{Context, NoArguments, ServerHandle};

fn announce(handle: &ServerHandle<PromptsListChanged>) {
    handle.add_prompt(Prompt::new("review"), |_: Context, _: NoArguments| async { Ok("Review this.") });
}

fn main() {}
