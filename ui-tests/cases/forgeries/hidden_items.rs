//! Copying a derive's hidden impls from another set does not get a set past the check of its side.

use std::process::Command;

use mcp_typestate::caps::{ClientTasks, Tasks};
use mcp_typestate::{CapabilitySet, Client, Error, Policy};

struct Mine;

impl CapabilitySet for Mine {
    type Tree = <ClientTasks as CapabilitySet>::Tree;
}

impl mcp_typestate::__private::Concrete for Mine {
    type Witness = <Tasks as mcp_typestate::__private::Concrete>::Witness;
}

async fn run(server: Command) -> Result<(), Error> {
    let builder = Client::builder("indexer", "1.0").policy(Policy::allow_all());
    builder.connect::<Mine>(server).await?;
    Ok(())
}

fn main() {}
