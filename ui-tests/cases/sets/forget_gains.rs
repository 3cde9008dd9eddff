//! `forget` checks nothing at run time, so it can only drop capabilities.

use mcp_typestate::Client;
use mcp_typestate::caps::{Prompts, Resources, Tools};

fn run(client: Client<(Tools, Resources)>) -> Option<Client<(Tools, Prompts)>> {
    Some(client.forget())
}

fn main() {}
