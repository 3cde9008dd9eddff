//! A marker that copies another's name and hash is still another type, and proves only itself.

use mcp_typestate::caps::Resources;
use mcp_typestate::{Capability, Client, Error, ServerSide};

struct Twin;

impl Capability for Twin {
    const NAME: &'static str = "resources";
    const IS_FLAG: bool = false;
    type Side = ServerSide;
    type Hash = <Resources as Capability>::Hash;
    type Implies = ();
    type Parent = Resources;
    type Since = <Resources as Capability>::Since;
    type Until = <Resources as Capability>::Until;
    type Origin = <Resources as Capability>::Origin;
}

async fn run(client: Client<Twin>) -> Result<(), Error> {
    client.resources_list().await?;
    Ok(())
}

fn main() {}
