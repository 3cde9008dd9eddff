//! Streamable HTTP: one endpoint, and a `POST` for each message.

#[cfg(feature = "http-client")]
pub(crate) mod client;
#[allow(dead_code)] // Each role uses a part of it.
pub(crate) mod headers;
