//! The handle was made with `PromptsListChanged`, which also advertises it.

use mcp_typestate::caps::PromptsListChanged;
use mcp_typestate::protocol::{GetPromptResult, Prompt};
use mcp_typestate::server::{Context, ServerHandle};

fn announce(handle: &ServerHandle<PromptsListChanged>, prompt: Prompt) {
    handle.relay_prompt(prompt, |_: Context, _| async { Ok(GetPromptResult::new([])) });
}

fn main() {}
