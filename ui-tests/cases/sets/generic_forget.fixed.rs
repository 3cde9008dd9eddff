//! `try_as` gives exactly the set that it checks.

use mcp_typestate::{Client, Error, Provable, ServerSide};

fn run<T: Provable<ServerSide, V>, V>(client: &Client<(), V>) -> Result<Client<T, V>, Error> {
    Ok(client.try_as::<T>()?)
}

fn main() {}
