//! The server that the official conformance suite tests. The suite fixes its names and its texts.
//!
//! `conformance-server --port N` serves `/mcp` on 127.0.0.1, and prints its URL once it listens.

mod asking;
mod library;
mod tasks;
mod tools;

use std::error::Error;
use std::net::Ipv4Addr;

use mcp_typestate::Server;
use mcp_typestate::server::HandlerError;
use tokio::net::TcpListener;

type Outcome<T = String> = Result<T, HandlerError>;

/// One red pixel.
const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01\x08\x02\0\0\0\x90wS\xde\
    \0\0\0\x0cIDATx\x9cc\xf8\xcf\xc0\0\0\x03\x01\x01\0\xc9\xfe\x92\xef\0\0\0\0IEND\xaeB`\x82";
const PNG_BASE64: &str =
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4z8AAAAMBAQDJ/pLvAAAAAElFTkSuQmCC";

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let port: u16 = match &std::env::args().skip(1).collect::<Vec<_>>()[..] {
        [flag, port] if flag == "--port" => port.parse().map_err(|_| "the port is a number up to 65535")?,
        _ => return Err("usage: conformance-server --port N".into()),
    };
    let builder = Server::builder("mcp-typestate-conformance", "1.0.0");
    let server = tools::add(asking::add(library::add(tasks::add(builder)))).build()?;
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
    println!("http://{}/mcp", listener.local_addr()?);
    server.http().serve(listener).await;
    Ok(())
}
