//! Runs the Model Context Protocol servers of a config file under one lock.
//!
//! ```no_run
//! use mcp_typestate::ProjectLock;
//! use mcp_typestate_host::{Host, config::Config};
//!
//! # async fn run() -> Result<(), Box<dyn std::error::Error>> {
//! let builder = Host::builder("agent", "1.0").config(&Config::read(".mcp.json")?)?;
//! let host = builder.require(["git"]).connect(ProjectLock::read("mcp.lock")?).await?;
//!
//! for tool in host.tools() {
//!     println!("{}", tool.name); // only what the lock approves, as it was approved
//! }
//! let status = host.tools_call("git__git_status", serde_json::json!({"repo_path": "."})).await?;
//! host.close().await;
//! # Ok(()) }
//! ```
//!
//! [`Host`] starts the servers, gives one list of their tools and prompts, routes calls, and starts a server
//! again when it ends. [`config`] reads the config files of the usual hosts, and can be used alone.
//!
//! # Features
//!
//! `http-client` is for servers that have a URL, and `validation` for locks that accept `compatible` changes. Both
//! are on by default. `proxy` adds `Proxy`, which serves a host's items to another program.

// Lets the tests include the example.
#[cfg(test)]
extern crate self as mcp_typestate_host;

// Each module may use only those that come before it in this order:
// config, names, events, error, view, source, slot, stream, runner, handle, builder, proxy.
mod builder;
pub mod config;
mod error;
mod events;
mod handle;
mod names;
#[cfg(feature = "proxy")]
mod proxy;
mod runner;
mod slot;
mod source;
mod stream;
#[cfg(test)]
mod tests;
mod view;

pub use builder::HostBuilder;
pub use error::HostError;
pub use events::{Event, EventKind, Status};
pub use handle::Host;
#[cfg(feature = "proxy")]
pub use proxy::Proxy;
pub use stream::Events;

/// Makes each Rust snippet of the manual's page a doctest.
#[cfg(doctest)]
#[doc = include_str!("../../docs/host.md")]
mod manual {}
