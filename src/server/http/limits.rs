//! The bounds on one HTTP endpoint.

use std::time::Duration;

/// How long a client may make no progress, sending or reading, while memory is short.
pub(super) const STALL_TIMEOUT_UNDER_PRESSURE: Duration = Duration::from_secs(2);

/// Bounds on what all the clients of an [`HttpService`](super::HttpService) together can make it
/// hold. A request past one of the first three gets status 503.
///
/// One body is bounded by [`Limits::message_bytes`](crate::Limits::message_bytes).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct HttpLimits {
    /// Open sessions: 10,000.
    pub sessions: usize,
    /// Requests that are being read or answered, with open streams among them: 16,384.
    pub requests: usize,
    /// The bodies of those requests, the output that clients have yet to read, and what sessions and
    /// subscriptions keep: 256 MiB. It is never less than one message.
    pub held_bytes: usize,
    /// How long a session lives with no request and no open stream: 30 minutes.
    pub session_idle: Duration,
    /// How long a client may take to send a body: 60 s. Then it gets status 408.
    pub body_timeout: Duration,
    /// How long a client may leave output unread without taking any of it: 30 s. Then its response
    /// is dropped. While three quarters of `held_bytes` are in use, that can happen after 2 s.
    pub stall_timeout: Duration,
    /// How long a response may be silent before it gets a comment, so that proxies keep it open: 15 s.
    pub keep_alive: Duration,
}

impl Default for HttpLimits {
    fn default() -> Self {
        HttpLimits {
            sessions: 10_000,
            requests: 16_384,
            held_bytes: 256 << 20,
            session_idle: Duration::from_secs(30 * 60),
            body_timeout: Duration::from_secs(60),
            stall_timeout: Duration::from_secs(30),
            keep_alive: Duration::from_secs(15),
        }
    }
}
