//! An entry of `experimental` needs a name.

use mcp_typestate::{Capability, Client};

#[derive(Capability)]
#[capability(experimental = "")]
struct Search;

fn offered(client: &Client<()>) -> bool {
    client.try_with::<Search>().is_ok()
}

fn main() {}
