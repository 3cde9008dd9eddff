//! The field is a `String`.

use mcp_typestate::server::{Context, HandlerError, Server};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Word {
    text: String,
}

async fn count(_: Context, word: Word) -> Result<String, HandlerError> {
    Ok(word.text.len().to_string())
}

fn main() {
    let _ = Server::builder("letters", "1.0").tool("count", "Counts letters.", count);
}
