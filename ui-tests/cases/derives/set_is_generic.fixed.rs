//! A tuple makes a generic union.

use mcp_typestate::caps::Tools;

type WithTools<S> = (Tools, S);

fn main() {}
