//! The client over Streamable HTTP, against scripted servers on loopback.

mod auth;
mod eras;
mod mirroring;
mod renewal;
mod streams;
mod support;
