//! What a client and its transport know of each other, whichever transport that is.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;

use crate::connection::{MessageHandler, Peer};
use crate::error::{Closed, Error};
use crate::protocol::Tool;
use crate::revision::Revision;

/// What a transport tells the client and asks of it, besides passing on messages.
///
/// A transport never negotiates. When the server that the client negotiated with is gone, it calls
/// [`expired`](Self::expired), and the client sends a new handshake through the same outbox.
pub(crate) trait ClientEvents: MessageHandler + Send + 'static {
    /// The timeout for a message that no caller is waiting for.
    fn timeout(&self) -> Duration;
    /// A tool's definition, as the client has it.
    fn tool(&self, name: &str) -> Option<Arc<Tool>>;
    /// An HTTP server has answered `initialize`.
    fn initialized(&self, has_session_id: bool);
    /// The negotiation no longer holds, and a new one is needed.
    fn expired(&self);
    /// Notifications may have been lost. If that `is_permanent`, no more will come.
    fn missed_notifications(&self, is_permanent: bool);
}

/// The ways in which a transport affects the protocol.
#[derive(Clone, Copy)]
pub(crate) enum TransportInfo {
    Stream,
    #[cfg(feature = "http-client")]
    Http {
        has_token_source: bool,
    },
}

/// The client's handle to the task that moves a connection's messages. Dropping it ends the connection.
pub(crate) struct Link {
    pub(super) peer: Arc<Peer>,
    /// Set to how long the server is given to exit by itself. The task drops its receiver when it is done.
    pub(super) stop: watch::Sender<Option<Duration>>,
}

/// Fails the calls of a connection whose task is dropped because the runtime has shut down.
pub(crate) struct CloseOnDrop<'a, H: MessageHandler + ?Sized>(pub &'a Peer, pub &'a H);

impl TransportInfo {
    pub(crate) fn is_http(self) -> bool {
        !matches!(self, TransportInfo::Stream)
    }

    /// Whether a request may have to wait for a person to sign in.
    pub(crate) fn may_wait_for_sign_in(self) -> bool {
        match self {
            TransportInfo::Stream => false,
            #[cfg(feature = "http-client")]
            TransportInfo::Http { has_token_source } => has_token_source,
        }
    }

    /// Fails for a tool that must not be used: over HTTP from 2026-07-28, one whose `x-mcp-header` is not valid.
    #[cfg_attr(not(feature = "http-client"), expect(unused_variables))]
    pub(crate) fn check_tool(self, tool: &Tool, revision: Revision) -> Result<(), String> {
        match self {
            #[cfg(feature = "http-client")]
            TransportInfo::Http { .. } if !revision.has_handshake() => {
                super::http::headers::Mirror::all_in(tool.input_schema.as_str()).map(drop)
            }
            _ => Ok(()),
        }
    }

    /// The error of a call that was not sent, because the session had expired.
    pub(crate) fn expired_error(self) -> Error {
        match self {
            TransportInfo::Stream => {
                Error::InvalidCall("the session is being negotiated again; try again".to_owned())
            }
            #[cfg(feature = "http-client")]
            TransportInfo::Http { .. } => crate::error::HttpFailure::Expired(None, None).into(),
        }
    }

    /// The error of each call that waited for a new negotiation, which failed with `cause`.
    pub(crate) fn renewal_error(self, cause: &Arc<Error>) -> Error {
        match (self, &**cause) {
            (_, Error::Negotiation(error)) => error.clone().into(),
            (TransportInfo::Stream, _) => Error::Unavailable(Arc::clone(cause)),
            // The waiting call did not run, so it must not get an error that says that it may have.
            #[cfg(feature = "http-client")]
            (_, Error::Http(error)) if !error.may_have_run() => Error::Http(error.clone()),
            #[cfg(feature = "http-client")]
            _ => crate::error::HttpFailure::NotRenewed(cause.to_string()).into(),
        }
    }
}

impl Link {
    /// The receiver is for the transport's task. It is set when the connection is to end.
    pub(super) fn new(peer: &Arc<Peer>) -> (Self, watch::Receiver<Option<Duration>>) {
        let (stop, stopped) = watch::channel(None);
        (Link { peer: Arc::clone(peer), stop }, stopped)
    }

    /// Ends the connection, and waits until all that it started is gone. A server that is not
    /// `responsive` is not given time to exit by itself.
    pub(crate) async fn close(&self, responsive: bool) {
        self.begin_closing(if responsive { self.peer.limits.shutdown_grace } else { Duration::ZERO });
        self.stop.closed().await;
    }

    fn begin_closing(&self, grace: Duration) {
        self.stop.send_modify(|stop| _ = stop.get_or_insert(grace));
        self.peer.close(closed_by_us());
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.begin_closing(self.peer.limits.shutdown_grace);
    }
}

impl<H: MessageHandler + ?Sized> Drop for CloseOnDrop<'_, H> {
    fn drop(&mut self) {
        self.0.close(Closed::new("the runtime that ran this connection has shut down"));
        self.1.closed();
    }
}

pub(super) fn closed_by_us() -> Closed {
    Closed::new("this client has been closed")
}
