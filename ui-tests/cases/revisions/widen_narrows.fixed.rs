//! `try_revision` checks the agreed one.

use mcp_typestate::Client;
use mcp_typestate::caps::Tools;
use mcp_typestate::revision::HandshakeRevisions;

fn run(client: Client<Tools>) -> Option<Client<Tools, HandshakeRevisions>> {
    client.try_revision().ok()
}

fn main() {}
