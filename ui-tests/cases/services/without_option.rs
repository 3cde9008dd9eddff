//! A contract has its server's side only with the option `service`.

mcp_typestate::contract!(mod stock = "locks/stock.mcp.lock");

fn install(_: impl stock::Service) {}

fn main() {}
