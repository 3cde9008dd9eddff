//! The bound of an extension's methods cannot be implemented for a set that lacks it.

use mcp_typestate::Capability;
use mcp_typestate::caps::bounds::{Absent, FoundIn};

#[derive(Capability)]
#[capability(extension = "com.example/audit")]
struct Audit;

impl FoundIn<(), Absent> for Audit {}

fn main() {}
