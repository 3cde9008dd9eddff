//! Typed calls through a contract. The script appends the module `api` and a function for each call.

#![allow(dead_code)]

use mcp_typestate::{Client, Error};

async fn connect() -> Result<Client<api::Contract, api::Revision>, Error> {
    let server = tokio::process::Command::new("server");
    Ok(Client::builder("contract", "1.0").connect_contract::<api::Contract>(server).await?)
}

fn main() {
    drop(connect());
}
