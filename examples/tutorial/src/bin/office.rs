//! The server.

use std::error::Error;

use mcp_typestate::server::{BuildError, HandlerError, Server};
use mcp_typestate::transport::Stream;
use tickets::office::{self, Context, Reserve, reserve};
use tokio::sync::Mutex;

struct Hall {
    free: Mutex<u8>,
}

impl office::Service for Hall {
    async fn reserve(&self, _: Context, order: Reserve) -> Result<reserve::Output, HandlerError> {
        let mut free = self.free.lock().await;
        *free = free.checked_sub(order.seats).ok_or("sold out")?;
        Ok(reserve::Output { left: *free })
    }
}

fn server() -> Result<Server, BuildError> {
    let hall = Hall { free: Mutex::new(10) };
    Server::builder("office", "1.0").validate_schemas().service(office::service(hall)).build()
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    Ok(server()?.serve(Stream::stdio()).await?)
}

#[test]
fn no_deployed_client_breaks() -> Result<(), Box<dyn Error>> {
    Ok(server()?.check_consumers("consumers")?)
}
