//! The HTTP server, as a client that speaks raw HTTP sees it.

mod bounds;
mod callers;
mod fixture;
mod guard;
mod sessions;
mod shutdown;
mod sockets;
mod stateless;
mod support;
