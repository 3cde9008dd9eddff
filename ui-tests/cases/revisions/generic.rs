//! A generic revision might be one that lacks `completions`.

use mcp_typestate::Client;
use mcp_typestate::caps::Completions;

fn can_complete<S, V>(client: &Client<S, V>) -> bool {
    client.try_with::<Completions>().is_ok()
}

fn main() {}
