//! It checks for a capability that a server can have.

use mcp_typestate::Client;
use mcp_typestate::caps::{Prompts, Tools};

fn can(client: &Client<Tools>) -> bool {
    client.try_with::<Prompts>().is_ok()
}

fn main() {}
