//! The reply has the type of the output schema.

mcp_typestate::contract!(mod stock = "locks/stock.mcp.lock", service);

fn main() {
    stock::mock().on_tool(|_: stock::Ship| Ok(stock::ship::Output { left: 0 }));
}
