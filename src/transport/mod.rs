//! How the two ends reach each other.
//!
//! | To talk over | A client connects to | A server runs |
//! |---|---|---|
//! | a child process | a `std::process::Command` or tokio's | `server.serve(Stream::stdio())` |
//! | memory | `server.in_memory()`, or one end of [`pair`] | `server.serve(other_end)` |
//! | HTTP | an `Http` (feature `http-client`) | see `docs/http-server.md` (feature `http-server`) |
//! | a socket or any other bytes | [`Stream::new`] | `server.serve(Stream::new(read, write))` |

#[cfg(feature = "client")]
mod child;
#[cfg(feature = "client")]
mod driver;
#[cfg(any(feature = "http-client", feature = "http-server"))]
pub(crate) mod http;
mod lines;
#[cfg(feature = "client")]
mod link;
mod pump;
#[cfg(feature = "client")]
mod restart;
#[cfg(feature = "server")]
mod stdio;
mod stream;
#[cfg(feature = "client")]
mod target;

#[cfg(feature = "http-client")]
pub use crate::error::{Challenge, HttpError};
#[cfg(feature = "http-client")]
pub use http::client::{Http, TokenError, TokenSource};
#[cfg(feature = "client")]
pub(crate) use link::{ClientEvents, CloseOnDrop, Link, TransportInfo};
#[cfg(feature = "client")]
pub use restart::RestartEvent;
#[cfg(feature = "client")]
pub(crate) use restart::Restarter;
pub use stream::{Stream, pair};
#[cfg(feature = "client")]
pub use target::Target;
