//! The set has `Resources`.

use mcp_typestate::caps::{Resources, Tools};
use mcp_typestate::{Client, Has};

fn index<S: Has<Resources>>(_: &Client<S>) {}

fn run(client: Client<(Tools, Resources)>) {
    index(&client);
}

fn main() {}
