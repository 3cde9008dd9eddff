//! No server advertises `sampling`, so this check could never pass.

use mcp_typestate::Client;
use mcp_typestate::caps::{Sampling, Tools};

fn can(client: &Client<Tools>) -> bool {
    client.try_with::<Sampling>().is_ok()
}

fn main() {}
