//! A trait object would have `Has<Resources>` with no set behind it.

use mcp_typestate::Has;
use mcp_typestate::caps::Resources;

fn run(_: &dyn Has<Resources>) {}

fn main() {}
