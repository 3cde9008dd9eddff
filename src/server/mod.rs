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

// Each module imports only those before it in this order:
// error, input, config, request, handler, tasks, registry, state, service, survey, consumers, session, http,
// handle, serve, builder, mock.
mod builder;
mod config;
#[cfg(feature = "contract")]
mod consumers;
mod error;
mod handle;
mod handler;
#[cfg(feature = "http-server")]
mod http;
mod input;
pub(crate) mod mock;
mod registry;
mod request;
mod serve;
pub(crate) mod service;
mod session;
mod state;
mod survey;
mod tasks;

/// The version of schemars that handlers' types must implement `JsonSchema` of.
pub use schemars;

pub use builder::ServerBuilder;
#[cfg(feature = "contract")]
pub use consumers::ConsumerError;
pub use error::{BuildError, HandlerError};
pub use handle::{Announcements, ServerHandle};
pub use handler::{
    Cancellation, Context, Elicited, IntoPrompt, IntoResource, IntoToolResult, NoArguments, SamplingRequest,
    Structured, bounds, schema_for,
};
#[cfg(feature = "http-server")]
pub use http::{Caller, HttpBody, HttpLimits, HttpService};
pub use input::{Input, InputError};
pub use mock::{Mock, MockCall};
pub use request::{Invocation, Next, Outcome, Sending};
pub use serve::Server;
pub use service::{ContractService, ResourceOutput};
pub use tasks::{NewTask, TaskLimits, TaskStore, TaskStoreError, TaskWrite};
