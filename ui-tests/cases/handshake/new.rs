//! A client is made by a builder.

use mcp_typestate::Client;

fn main() {
    let _ = Client::new("kiosk", "1.0");
}
