//! The compiler cannot look inside a generic set, to see that `forget` only drops.

use mcp_typestate::{Client, Error, Provable, ServerSide};

fn run<T: Provable<ServerSide, V>, V>(client: &Client<(), V>) -> Result<Client<T, V>, Error> {
    Ok(client.try_with::<T>()?.forget())
}

fn main() {}
