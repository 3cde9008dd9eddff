//! A handler outlives the text of its request, so its arguments cannot borrow from that.

use mcp_typestate::server::{Context, HandlerError, Server};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Word<'a> {
    text: &'a str,
}

async fn count(_: Context, word: Word<'_>) -> Result<String, HandlerError> {
    Ok(word.text.len().to_string())
}

fn main() {
    let _ = Server::builder("letters", "1.0").tool("count", "Counts letters.", count);
}
