//! Each set has one task system.

#![deny(deprecated)]

use mcp_typestate::CapabilitySet;
use mcp_typestate::caps::{TasksExtension, TasksRequestsToolsCall, Tools};

#[derive(CapabilitySet)]
struct Older(Tools, TasksRequestsToolsCall);

#[derive(CapabilitySet)]
struct Newer(Tools, TasksExtension);

fn main() {}
