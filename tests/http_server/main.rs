//! The HTTP server, as a client that speaks raw HTTP sees it.

mod bounds;
mod callers;
mod fixture;
mod guard;
mod json_only;
mod notifications;
mod sessions;
mod shutdown;
mod sockets;
mod stalls;
mod stateless;
mod support;
