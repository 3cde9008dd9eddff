//! A mock is held to the output schema, as a server is.

mcp_typestate::contract!(mod stock = "locks/stock.mcp.lock", service);

fn main() {
    stock::mock().on_tool(|_: stock::Ship| Ok("shipped"));
}
