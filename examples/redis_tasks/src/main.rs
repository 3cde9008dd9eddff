//! One replica of a server whose tasks are in Redis. Start two in this folder, and either answers for
//! a task that the other runs:
//!
//! ```sh
//! cargo run -- redis://127.0.0.1/ 8081
//! cargo run -- redis://127.0.0.1/ 8082
//! ```
//!
//! It authenticates nobody, so whoever has a task's id can read it. `examples/http_server.rs` shows
//! how to name the caller, to whom a task then belongs.

use std::error::Error;
use std::net::Ipv4Addr;
use std::time::Duration;

use mcp_typestate::caps::ElicitationForm;
use mcp_typestate::protocol::Progress;
use mcp_typestate::server::{Context, HandlerError, Server};
use redis_tasks::RedisStore;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::net::TcpListener;

#[derive(Deserialize, JsonSchema)]
struct Brew {
    /// How long to let it steep.
    seconds: u32,
}

#[derive(Deserialize, JsonSchema)]
struct Order {
    /// Which tea.
    tea: String,
}

async fn brew(cx: Context<ElicitationForm>, Brew { seconds }: Brew) -> Result<String, HandlerError> {
    let Order { tea } = cx.elicit("order", "Which tea?").or_rerun()?.accepted().ok_or("no tea was chosen")?;
    for second in 0..seconds {
        cx.progress(Progress::new(second).total(seconds).message(format!("{} s to go", seconds - second)))
            .await;
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
    Ok(format!("Your {tea} is ready."))
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [redis_url, port] = &arguments[..] else { return Err("usage: redis-tasks REDIS_URL PORT".into()) };
    let port: u16 = port.parse().map_err(|_| "the port is a number up to 65535")?;
    let store =
        RedisStore::connect(redis_url).await.map_err(|error| format!("cannot reach Redis: {error}"))?;

    let server =
        Server::builder("tea", "1.0").task_tool("brew", "Brews tea.", brew).task_store(store).build()?;
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
    println!("http://{}/mcp", listener.local_addr()?);
    server.http().serve(listener).await;
    Ok(())
}
