//! Without `prompts.listChanged`, clients would never hear of a prompt that is added while serving.

use mcp_typestate::caps::Prompts;
use mcp_typestate::protocol::Prompt;
use mcp_typestate::server::{Context, NoArguments, ServerHandle};

fn announce(handle: &ServerHandle<Prompts>) {
    handle.add_prompt(Prompt::new("review"), |_: Context, _: NoArguments| async { Ok("Review this.") });
}

fn main() {}
