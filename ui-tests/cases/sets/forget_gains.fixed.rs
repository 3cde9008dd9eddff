//! `try_with` checks for the new one first.

use mcp_typestate::Client;
use mcp_typestate::caps::{Prompts, Resources, Tools};

fn run(client: Client<(Tools, Resources)>) -> Option<Client<(Tools, Prompts)>> {
    Some(client.try_with::<Prompts>().ok()?.forget())
}

fn main() {}
