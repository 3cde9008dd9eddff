//! It begins with `builder`.

use mcp_typestate::Client;

fn main() {
    let _ = Client::builder("kiosk", "1.0");
}
