//! The server: handlers, from which the advertisement is computed.
//!
//! ```
//! use mcp_typestate::server::{Context, HandlerError, Server};
//!
//! #[derive(serde::Deserialize, schemars::JsonSchema)]
//! struct Greet {
//!     /// Who to greet.
//!     name: String,
//! }
//!
//! async fn greet(_: Context, Greet { name }: Greet) -> Result<String, HandlerError> {
//!     Ok(format!("Hello, {name}"))
//! }
//!
//! # async fn run() -> Result<(), Box<dyn std::error::Error>> {
//! // It advertises `tools`, and nothing else.
//! let server = Server::builder("greeter", "1.0").tool("greet", "Greets a person.", greet).build()?;
//! server.serve(mcp_typestate::transport::Stream::stdio()).await?;
//! # Ok(()) }
//! ```
//!
//! A handler's [`Context`] says what it needs of the client, and it never runs for a client that
//! lacks that. [`Input`] describes how a handler asks the client for something.

mod arguments;
mod asking;
mod builder;
mod catalog;
mod context;
mod dispatch;
mod entry;
mod error;
mod form;
mod handle;
#[cfg(feature = "http-server")]
mod http;
mod input;
mod lists;
mod output;
mod recent;
mod register;
mod request;
mod rounds;
mod seal;
mod session;
mod stamp;
mod subscribers;
mod template;

use std::fmt;
use std::io;
use std::sync::Arc;

/// The version of schemars that handlers' types must implement `JsonSchema` of.
pub use schemars;

pub use arguments::{NoArguments, schema_for};
pub use asking::{Elicited, SamplingRequest};
pub use builder::{BuildError, ServerBuilder};
pub use context::{Cancellation, Context, Sending};
pub use error::HandlerError;
pub use handle::{Announcements, ServerHandle};
#[cfg(feature = "http-server")]
pub use http::{Caller, HttpBody, HttpLimits, HttpService};
pub use input::{Input, InputError};
pub use output::{IntoPrompt, IntoResource, IntoToolResult, Structured};

use crate::protocol::Implementation;
use crate::transport::{Stream, pair};
use builder::Core;
use session::{Origin, Session};

/// A set of handlers that can serve any number of clients, each at its own revision.
///
/// It is cheap to clone.
#[derive(Clone)]
pub struct Server {
    core: Arc<Core>,
}

impl Server {
    /// Begins a server that introduces itself by `name` and `version`.
    pub fn builder(name: impl Into<String>, version: impl Into<String>) -> ServerBuilder {
        ServerBuilder::new(Implementation::new(name, version))
    }

    /// Serves one client, until it closes the connection and its running requests have answered.
    /// Dropping this future cancels them.
    ///
    /// # Errors
    ///
    /// If reading or writing fails for another reason than the client going away.
    pub async fn serve(&self, stream: Stream) -> io::Result<()> {
        self.serve_from(Origin::default(), stream).await
    }

    /// As [`serve`](Self::serve), for a client that you have authenticated as `caller`. Handlers can
    /// read the name, and a request that takes several rounds cannot be continued under another.
    ///
    /// # Errors
    ///
    /// As for [`serve`](Self::serve).
    pub async fn serve_as(&self, caller: impl Into<String>, stream: Stream) -> io::Result<()> {
        self.serve_from(Origin::of(caller.into()), stream).await
    }

    /// Serves one client on a task of its own, and returns the client's end of the connection.
    ///
    /// # Panics
    ///
    /// Outside a tokio runtime.
    pub fn in_memory(&self) -> Stream {
        let ((ours, theirs), server) = (pair(), self.clone());
        tokio::spawn(async move { server.serve(ours).await });
        theirs
    }

    async fn serve_from(&self, origin: Origin, stream: Stream) -> io::Result<()> {
        let session = Session::new(&self.core);
        stream.serve(&session.peer, &session.receiving_from(origin)).await
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Core { settings, .. } = &*self.core;
        f.debug_struct("Server")
            .field("name", &settings.info.name)
            .field("advertises", &settings.advertised)
            .finish_non_exhaustive()
    }
}
