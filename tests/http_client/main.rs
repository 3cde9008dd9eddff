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
#[cfg(all(feature = "http-server", feature = "validation"))]
mod rollout;
mod streams;
mod support;
