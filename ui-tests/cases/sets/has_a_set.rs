//! `Has` takes one marker, not a set.

use mcp_typestate::caps::{Resources, Tools};
use mcp_typestate::{Client, Has};

fn index<S: Has<(Tools, Resources)>>(_: &Client<S>) {}

fn main() {}
