//! Streamable HTTP: one endpoint, and a `POST` for each message.

#[allow(dead_code)] // Each role uses a part of it.
pub(crate) mod headers;
