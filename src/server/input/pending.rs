//! A request that the server has sent to a client of the handshake era.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::InputError;
use crate::Error;
use crate::connection::{IncomingRequest, PendingCall};
use crate::negotiation::SendPermit;
use crate::protocol::RawJson;
use crate::protocol::method::Method;

/// The timeout for `ping` and `roots/list`, which a client answers without asking its user.
const AUTOMATIC_REPLY_TIMEOUT: Duration = Duration::from_secs(10);

/// Waits for the client's answer. Dropping it cancels the request.
pub(crate) struct PendingAnswer {
    call: Result<PendingCall, InputError>,
    /// The client's request, on whose behalf we ask.
    incoming: Arc<IncomingRequest>,
    sent: Instant,
    timeout: Duration,
}

impl PendingAnswer {
    /// Sends the request at once. `params` is JSON text.
    pub(crate) fn send(
        incoming: &Arc<IncomingRequest>,
        permit: &SendPermit<'_>,
        params: &str,
        timeout: Duration,
    ) -> Self {
        let send = || {
            let mut call = PendingCall::new(&incoming.peer, false).map_err(|_| InputError::Closed)?;
            call.send(incoming.live_outbox(), permit, |members| _ = members.merge(params));
            Ok(call)
        };
        let is_automatic = matches!(permit.message().method().core(), Some(Method::Ping | Method::RootsList));
        PendingAnswer {
            call: if incoming.is_cancelled() { Err(InputError::Closed) } else { send() },
            incoming: Arc::clone(incoming),
            sent: Instant::now(),
            timeout: if is_automatic { timeout.min(AUTOMATIC_REPLY_TIMEOUT) } else { timeout },
        }
    }

    pub(crate) async fn wait(mut self) -> Result<RawJson, InputError> {
        let call = self.call.as_mut().map_err(|error| error.clone())?;
        let left = self.timeout.saturating_sub(self.sent.elapsed());
        match tokio::time::timeout(left, call.reply()).await {
            Ok(Ok(json)) => {
                serde_json::from_str(&json).map_err(|error| InputError::Invalid(error.to_string()))
            }
            Ok(Err(Error::Rpc(error))) => Err(InputError::Refused(error)),
            Ok(Err(Error::Closed(_))) => Err(InputError::Closed),
            Ok(Err(error)) => Err(InputError::Invalid(error.to_string())),
            Err(_) => Err(InputError::Timeout(self.timeout)),
        }
    }
}

impl Drop for PendingAnswer {
    fn drop(&mut self) {
        // If the client's request has ended, its outbox may have no reader left.
        if let Ok(call) = &mut self.call {
            call.redirect_cancellation(self.incoming.live_outbox());
        }
    }
}
