//! Ends an attempt to connect, and emits its record whatever the outcome.

use std::sync::Arc;

use super::ConnectError;
use crate::client::session::Session;
use crate::error::{Error, PeerOutput};
use crate::negotiation::{NegotiationError, Phase};
use crate::sync::lock;

/// If it is dropped before the server is accepted or refused, it records that the application gave up.
pub(super) struct Recorder {
    session: Arc<Session>,
    /// Whether a record is still to be emitted.
    pub is_pending: bool,
}

impl Recorder {
    pub(super) fn new(session: &Arc<Session>) -> Self {
        Recorder { session: Arc::clone(session), is_pending: true }
    }

    pub(super) fn accept(&mut self) {
        self.note_skipped_lines();
        self.session.update(|state| {
            // An earlier attempt to narrow the same connection may have been refused.
            if state.phase == Phase::Refused {
                state.phase = Phase::Open;
            }
        });
        self.is_pending = false;
        self.session.record().emit();
    }

    /// The server lacks something.
    pub(super) fn refuse(&mut self) -> ConnectError {
        self.note_skipped_lines();
        self.reject();
        let record = self.session.record();
        ConnectError::new(
            NegotiationError { record: Arc::clone(&record) }.into(),
            record,
            PeerOutput::default(),
        )
    }

    /// The negotiation broke off.
    pub(super) fn fail(&mut self, error: Error) -> ConnectError {
        self.note_skipped_lines();
        let record = self.session.redecide(|record| record.failure = Some(error.summary()));
        self.reject();
        // `Closed` has the server's output already.
        let output = match error {
            Error::Closed(_) => PeerOutput::default(),
            _ => lock(&self.session.peer.output).clone(),
        };
        ConnectError::new(error, record, output)
    }

    fn reject(&mut self) {
        self.session.update(|state| state.phase = Phase::Refused);
        self.is_pending = false;
        self.session.record().emit();
    }

    fn note_skipped_lines(&self) {
        // The lines could hold a secret, so they go to the log and to errors, but not into the record.
        let count = lock(&self.session.peer.output).skipped_count;
        if count > 0 {
            self.session
                .warn(format!("{count} line(s) of the server's output were not JSON-RPC, and were skipped"));
        }
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        if self.is_pending {
            let given_up = "the application gave up connecting".to_owned();
            self.session.redecide(|record| match record.decision.revision {
                Some(_) => record.warn_all([given_up]),
                None => record.failure = Some(given_up),
            });
            self.reject();
        }
    }
}
