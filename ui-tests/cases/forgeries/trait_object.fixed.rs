//! A type parameter stands for a real set.

use mcp_typestate::caps::Resources;
use mcp_typestate::{Client, Has};

fn run<S: Has<Resources>>(_: &Client<S>) {}

fn main() {}
