//! Without `prompts.listChanged`, clients would never hear of a prompt that is relayed.

use mcp_typestate::caps::Prompts;
use mcp_typestate::protocol::{GetPromptResult, Prompt};
use mcp_typestate::server::{Context, ServerHandle};

fn announce(handle: &ServerHandle<Prompts>, prompt: Prompt) {
    handle.relay_prompt(prompt, |_: Context, _| async { Ok(GetPromptResult::new([])) });
}

fn main() {}
