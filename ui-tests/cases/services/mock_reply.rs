//! A mock is held to the output schema, as a server is.

use mcp_typestate::server::HandlerError;

mcp_typestate::contract!(mod stock = "locks/stock.mcp.lock", service);

fn shipped(_: stock::Ship) -> Result<String, HandlerError> {
    Ok("shipped".to_owned())
}

fn main() {
    stock::mock().on_tool(shipped);
}
