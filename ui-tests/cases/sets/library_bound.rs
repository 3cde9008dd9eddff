//! A library's `Has` bound is checked where it is called.

use mcp_typestate::caps::{Resources, Tools};
use mcp_typestate::{Client, Has};

fn index<S: Has<Resources>>(_: &Client<S>) {}

fn run(client: Client<Tools>) {
    index(&client);
}

fn main() {}
