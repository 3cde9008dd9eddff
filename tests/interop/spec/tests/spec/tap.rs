//! Records both directions of a connection, in order.

use std::sync::{Arc, Mutex};

use mcp_typestate::transport::{Stream, pair};
use mcp_typestate::{Role, Server};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader};

/// Each line, with who sent it.
pub type Wire = Arc<Mutex<Vec<(Role, String)>>>;

pub fn tap(server: &Server) -> (Stream, Wire) {
    let ((client, near), wire) = (pair(), Wire::default());
    let ((from_client, to_client), (from_server, to_server)) =
        (near.into_parts(), server.in_memory().into_parts());
    tokio::spawn(copy(from_client, to_server, Role::Client, Arc::clone(&wire)));
    tokio::spawn(copy(from_server, to_client, Role::Server, Arc::clone(&wire)));
    (client, wire)
}

async fn copy(from: impl AsyncRead + Unpin, mut to: impl AsyncWrite + Unpin, sender: Role, wire: Wire) {
    let mut lines = BufReader::new(from).lines();
    while let Ok(Some(line)) = lines.next_line().await {
        let bytes = format!("{line}\n");
        wire.lock().unwrap().push((sender, line));
        let _ = to.write_all(bytes.as_bytes()).await;
    }
}
