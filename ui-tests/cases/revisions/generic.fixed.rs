//! The bound says that the range has it.

use mcp_typestate::caps::Completions;
use mcp_typestate::{Client, Provable, ServerSide};

fn can_complete<S, V>(client: &Client<S, V>) -> bool
where
    Completions: Provable<ServerSide, V>,
{
    client.try_with::<Completions>().is_ok()
}

fn main() {}
