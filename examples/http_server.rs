//! A server at `http://127.0.0.1:8080/mcp`, mounted in axum behind its own authentication.
//!
//! ```sh
//! MCP_TOKEN=secret cargo run --example http_server --features http-server
//! ```
//!
//! Without authentication, `server.serve_http(8080).await` is all that it takes.

use std::error::Error;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::http::header::{AUTHORIZATION, WWW_AUTHENTICATE};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use mcp_typestate::server::{Caller, Context, HandlerError, NoArguments, Server};
use sha2::{Digest, Sha256};
use tokio::net::TcpListener;

/// What the middleware has found out about the caller.
#[derive(Clone)]
struct Scopes(Vec<&'static str>);

async fn authenticate(State(expected): State<String>, mut request: Request, next: Next) -> Response {
    // Comparing digests takes no longer for a better guess.
    let sent = request.headers().get(AUTHORIZATION).map(Sha256::digest);
    if sent != Some(Sha256::digest(expected)) {
        return (StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, "Bearer")]).into_response();
    }
    request.extensions_mut().insert(Caller::new("owner"));
    request.extensions_mut().insert(Scopes(vec!["read", "write"]));
    next.run(request).await
}

async fn whoami(cx: Context, _: NoArguments) -> Result<String, HandlerError> {
    let (Some(caller), Some(Scopes(scopes))) = (cx.caller(), cx.http_extension()) else {
        return Err(HandlerError::msg("this request was not authenticated"));
    };
    Ok(format!("You are {caller}, and may {}.", scopes.join(" and ")))
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let token =
        std::env::var("MCP_TOKEN").map_err(|_| "set MCP_TOKEN to the token that clients must send")?;
    let server = Server::builder("whoami", "1.0").tool("whoami", "Tells who is calling.", whoami).build()?;

    let mcp = server.http();
    let app = Router::new()
        .route_service("/mcp", mcp.clone())
        .layer(from_fn_with_state(format!("Bearer {token}"), authenticate));
    let listener = TcpListener::bind("127.0.0.1:8080").await?;
    println!("Serving http://127.0.0.1:8080/mcp until Ctrl-C");
    let shutdown = async move {
        _ = tokio::signal::ctrl_c().await;
        mcp.shutdown().await;
    };
    Ok(axum::serve(listener, app).with_graceful_shutdown(shutdown).await?)
}
