//! `widen` checks nothing at run time, so it can only add revisions.

use mcp_typestate::Client;
use mcp_typestate::caps::Tools;
use mcp_typestate::revision::HandshakeRevisions;

fn run(client: Client<Tools>) -> Option<Client<Tools, HandshakeRevisions>> {
    Some(client.widen())
}

fn main() {}
