//! Why connecting failed.

use std::fmt;
use std::sync::Arc;

use crate::error::{Error, PeerOutput};
use crate::negotiation::{Record, Refusal};
use crate::text::debug_as_display;

/// Why there is no client, with the record of how far the negotiation came.
pub struct ConnectError(Box<Details>);

struct Details {
    error: Error,
    record: Arc<Record>,
    output: PeerOutput,
}

impl ConnectError {
    /// What went wrong: [`Error::Negotiation`] if the server lacks something, and another if it
    /// could not be reached or broke the protocol.
    pub fn error(&self) -> &Error {
        &self.0.error
    }

    /// What was required and is not effective. Empty if the negotiation broke off.
    pub fn missing(&self) -> &[Refusal] {
        &self.0.record.decision.missing
    }

    /// The negotiation, as far as it came.
    pub fn record(&self) -> &Record {
        &self.0.record
    }

    pub(super) fn new(error: Error, record: Arc<Record>, output: PeerOutput) -> Self {
        ConnectError(Box::new(Details { error, record, output }))
    }

    /// A server that did not answer in time is not given time to exit by itself either.
    pub(super) fn server_was_responsive(&self) -> bool {
        !matches!(self.0.error, Error::Timeout { .. })
    }
}

impl From<ConnectError> for Error {
    fn from(error: ConnectError) -> Self {
        error.0.error
    }
}

impl fmt::Display for ConnectError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.0.error, self.0.output)
    }
}

debug_as_display!(ConnectError);

impl std::error::Error for ConnectError {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.error.source()
    }
}
