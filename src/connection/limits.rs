//! The bounds that hold under any peer.

use std::time::Duration;

/// Bounds on what a peer can make this end hold or do. The defaults are above real use.
///
/// ```
/// let mut limits = mcp_typestate::Limits::default();
/// limits.message_bytes = 128 << 20;
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// The largest message that is read: 32 MiB. It also bounds the parameters of all running
    /// requests together, and all pages of one list together.
    pub message_bytes: usize,
    /// How deep the arrays and objects of a message may nest: 100. The JSON parser itself stops at 128.
    pub nesting: usize,
    /// The keys and values in one message, or in all pages of one list: 1,000,000. Parsed, each takes
    /// tens to hundreds of bytes, however short its text.
    pub values: usize,
    /// Requests that run at once, in each direction: 1,024. Our own further calls wait. The peer's
    /// wait too, and get an error if no running request ends within a quarter of a second.
    pub requests_in_flight: usize,
    /// Output that waits for the peer to read it: 4 MiB. Beyond that, senders wait and no new
    /// handler starts. It also bounds what one stream of events holds.
    pub queued_bytes: usize,
    /// Pages of one list: 1,000.
    pub pages: usize,
    /// Rounds of input that one request may take: 16.
    pub round_trips: usize,
    /// Subscriptions that one client may hold: 4,096.
    pub subscriptions: usize,
    /// Events that a stream holds for a slow reader, who is then told that it lagged: 1,024.
    pub queued_events: usize,
    /// How long each step of a shutdown may take: 2 s. A child process gets this after its input is
    /// closed, and again after `SIGTERM`. A server whose input ends gives it to running handlers.
    pub shutdown_grace: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Limits {
            message_bytes: 32 << 20,
            nesting: 100,
            values: 1_000_000,
            requests_in_flight: 1024,
            queued_bytes: 4 << 20,
            pages: 1000,
            round_trips: 16,
            subscriptions: 4096,
            queued_events: 1024,
            shutdown_grace: Duration::from_secs(2),
        }
    }
}
