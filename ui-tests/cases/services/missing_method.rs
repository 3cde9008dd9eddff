//! The lock file has the tool `ship`, so the server must implement it.

mcp_typestate::contract!(mod stock = "locks/stock.mcp.lock", service);

struct Warehouse;

impl stock::Service for Warehouse {}

fn main() {}
