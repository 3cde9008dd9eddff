//! The client over Streamable HTTP, against scripted servers on loopback.

mod auth;
mod encodings;
mod eras;
mod framing;
mod gate;
mod mirroring;
mod order;
#[cfg(feature = "http-server")]
mod own_server;
mod renewal;
mod streams;
mod support;
