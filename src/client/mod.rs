//! The client: a session whose type says what the server has been proven to have.
//!
//! ```
//! use mcp_typestate::caps::{Prompts, Tools};
//! use mcp_typestate::{Client, Policy};
//! # use mcp_typestate::server::{Context, NoArguments, Server};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let server = Server::builder("clock", "1.0").tool("now", "", |_: Context, _: NoArguments| async { Ok("noon") });
//! # let target = server.build()?.in_memory();
//! let client = Client::builder("assistant", "1.0")
//!     .policy(Policy::allow_tools(["now"]))
//!     .connect::<Tools>(target)
//!     .await?;
//!
//! assert_eq!(client.tools_call("now", ()).await?.text(), "noon");
//! if let Ok(client) = client.try_with::<Prompts>() {
//!     client.prompts_list().await?;
//! }
//! # Ok(()) }
//! ```

// Each module may use only those that come before it in this order:
// handlers, session, request, subscription, catalog, connect, handle, api, negotiated, builder.
mod api;
mod builder;
mod catalog;
mod connect;
mod handle;
mod handlers;
mod negotiated;
mod request;
mod session;
mod subscription;

pub use api::{Call, CallArguments, Client, Task, TaskSystem, TypedTask};
pub use builder::{ClientBuilder, LeftToContract, NoPolicy, PolicyChosen, SamplingFeatures};
pub use catalog::Approval;
pub use connect::ConnectError;
pub use handlers::RootsNotifier;
pub use negotiated::{Connecting, NarrowError, Negotiated};
pub use subscription::{Lagged, ListChanged, Subscription};
