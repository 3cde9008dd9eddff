//! There is one bound for each marker.

use mcp_typestate::caps::{Resources, Tools};
use mcp_typestate::{Client, Has};

fn index<S: Has<Tools> + Has<Resources>>(_: &Client<S>) {}

fn main() {}
