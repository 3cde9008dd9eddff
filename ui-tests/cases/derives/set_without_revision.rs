//! No revision has both task systems. This is a warning, which the case denies.

#![deny(deprecated)]

use mcp_typestate::CapabilitySet;
use mcp_typestate::caps::{TasksExtension, TasksRequestsToolsCall, Tools};

#[derive(CapabilitySet)]
struct Needs(Tools, TasksRequestsToolsCall, TasksExtension);

fn main() {}
