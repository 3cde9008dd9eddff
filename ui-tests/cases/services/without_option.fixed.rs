//! The option is given.

mcp_typestate::contract!(mod stock = "locks/stock.mcp.lock", service);

fn install(_: impl stock::Service) {}

fn main() {}
