//! Sorts each incoming message, and answers those that are not valid.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::envelope::{Envelope, Id};
use super::incoming::{Batch, Destination};
use super::skim::Guess;
use super::{Error, Outbox, Output, Peer, Receiver, Responder, Skim, lock, text};
use crate::Role;
use crate::protocol::measure::{Measure, RESERVED_KEY};
use crate::protocol::method::Method;
use crate::protocol::{Progress, RpcError};
use crate::revision::Revision;
use crate::text::Escaped;

/// Why a message could not be read.
#[derive(Debug)]
pub(crate) enum Fault {
    TooLarge,
    TooDeep,
    TooManyValues,
    ReservedKey,
    NotJson(String),
    Invalid(&'static str),
}

impl Peer {
    /// Takes one message, or one batch. Replies go to `outbox`.
    ///
    /// This waits only to hold back a peer that sends more requests than the limits allow.
    pub(crate) async fn receive(self: &Arc<Self>, bytes: &[u8], receiver: &impl Receiver, outbox: &Outbox) {
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii();
        let read = match self.text_within_limits(bytes) {
            Ok(("", _)) => Ok(()),
            Err(fault) => Err(fault),
            Ok((json, _)) if json.starts_with('[') => self.batch(json, receiver, outbox).await,
            Ok((json, measure)) => {
                // A server must tell its client of any fault, and gets no long results.
                let last_colon =
                    measure.filter(|_| self.role == Role::Client).and_then(|measure| measure.last_colon);
                self.message(json, last_colon, receiver, outbox, None).await
            }
        };
        if let Err(fault) = read {
            self.reject(&Skim::of(bytes), bytes, &fault, outbox).await;
        }
    }

    /// With its measure, if that had to be taken.
    pub(crate) fn text_within_limits<'a>(
        &self,
        bytes: &'a [u8],
    ) -> Result<(&'a str, Option<Measure>), Fault> {
        let json = str::from_utf8(bytes).map_err(|error| Fault::NotJson(error.to_string()))?;
        match Measure::if_in_doubt(bytes, self.limits.nesting, self.limits.values) {
            Some(measure) if measure.depth > self.limits.nesting => Err(Fault::TooDeep),
            Some(measure) if measure.values > self.limits.values => Err(Fault::TooManyValues),
            Some(measure) if measure.has_reserved_key => Err(Fault::ReservedKey),
            measure => Ok((json, measure)),
        }
    }

    /// Deals with a message that could not be read. `start` is as much of it as is at hand.
    pub(crate) async fn reject(&self, skim: &Skim, start: &[u8], fault: &Fault, outbox: &Outbox) {
        if self.role == Role::Server || matches!(skim.guess(), Guess::Request(_)) {
            self.running.admit(self, outbox, 0).await;
        }
        self.reject_to(skim, start, fault, &Destination { outbox: outbox.hold(), batch: None });
    }

    fn reject_to(&self, skim: &Skim, start: &[u8], fault: &Fault, destination: &Destination) {
        match skim.guess() {
            Guess::Request(id) => destination.send(Some(Some(&id)), Err(&self.answer_to(fault))),
            Guess::Reply(Some(id)) if !matches!(fault, Fault::Invalid(_)) => {
                if let Some(id) = id.of_our_call() {
                    self.settle(id, Err(self.error_for(fault)));
                }
            }
            Guess::Unknown if self.role == Role::Server => {
                // From 2025-11-25 the schema leaves an unknown id out, where JSON-RPC has `null`.
                let omit = skim.id().is_none() && self.revision() >= Some(Revision::V2025_11_25);
                destination.send((!omit).then(|| skim.id()), Err(&self.answer_to(fault)));
            }
            // A server's output is often shared with its log, and a reply is never answered.
            Guess::Unknown | Guess::Reply(_) => self.skip(start),
        }
    }

    fn skip(&self, line: &[u8]) {
        let mut output = lock(&self.output);
        output.skipped_count += 1;
        if output.is_unquotable {
            return;
        }
        Output::keep(&mut output.skipped, line);
        let line =
            output.skipped.back().filter(|_| output.skipped_count <= Output::MAX_LINES as u64).cloned();
        drop(output);
        if let Some(line) = line {
            tracing::warn!(line = %Escaped::long(&line), "skipped a line of the peer's that is not JSON-RPC");
        }
    }

    async fn batch(
        self: &Arc<Self>,
        json: &str,
        receiver: &impl Receiver,
        outbox: &Outbox,
    ) -> Result<(), Fault> {
        let messages: Vec<&RawValue> =
            serde_json::from_str(json).map_err(|error| Fault::NotJson(error.to_string()))?;
        if self.revision() != Some(Revision::V2025_03_26) {
            return Err(Fault::Invalid(
                "only 2025-03-26 has batches, after `initialize`; send one message at a time",
            ));
        }
        if !(1..=self.limits.requests_in_flight).contains(&messages.len()) {
            return Err(Fault::Invalid("the batch is empty, or holds more requests than may be in flight"));
        }
        if self.running.batched.load(Ordering::Relaxed) > self.limits.message_bytes {
            return Err(Fault::Invalid(
                "unfinished batches hold too many replies; send this one when one has ended",
            ));
        }
        let (peer, replies) = (Arc::clone(self), Mutex::default());
        let batch = Arc::new(Batch { outbox: outbox.hold(), replies, peer, messages: messages.len() });
        for message in messages {
            if let Err(fault) = self.message(message.get(), None, receiver, outbox, Some(&batch)).await {
                let (bytes, batch) = (message.get().as_bytes(), Some(Arc::clone(&batch)));
                self.reject_to(
                    &Skim::of(bytes),
                    bytes,
                    &fault,
                    &Destination { outbox: outbox.hold(), batch },
                );
            }
        }
        drop(batch);
        self.running.admit(self, outbox, 0).await;
        Ok(())
    }

    async fn message(
        self: &Arc<Self>,
        json: &str,
        last_colon: Option<usize>,
        receiver: &impl Receiver,
        outbox: &Outbox,
        batch: Option<&Arc<Batch>>,
    ) -> Result<(), Fault> {
        const NOT_A_MESSAGE: Fault =
            Fault::Invalid("a message is one object, with `jsonrpc` and `method` once each");
        let envelope = Envelope::parse(json, last_colon).ok_or_else(|| {
            serde_json::from_str(json)
                .map_or_else(|error| Fault::NotJson(error.to_string()), |IgnoredAny| NOT_A_MESSAGE)
        })?;
        let Some(method) = envelope.method else {
            return if self.reply(&envelope) { Ok(()) } else { Err(NOT_A_MESSAGE) };
        };
        let method = text(method).ok_or(Fault::Invalid("`method` must be a string"))?;
        if !envelope.has_version {
            return Err(Fault::Invalid("`jsonrpc` must be \"2.0\""));
        }
        // PHP writes an empty object as `[]`.
        let params = envelope.params.filter(|params| *params != "[]").unwrap_or("{}");
        let Some(id) = envelope.id else {
            if params.starts_with('{') {
                self.notification(&method, params, receiver);
            }
            return Ok(());
        };
        let id =
            Id::parse(id).ok_or(Fault::Invalid("`id` must be an integer or a string of at most 1 KiB"))?;

        self.running.admit(self, outbox, params.len()).await;
        let is_taken = self.running.has(&id);
        let destination = Destination { outbox: outbox.hold(), batch: batch.cloned() };
        let responder = Responder { peer: Arc::clone(self), id, destination, bytes: params.len() };
        if is_taken {
            let message = "a request with this id is still running; give each request an id of its own";
            responder.reply(Err(&RpcError::new(RpcError::INVALID_REQUEST, message)));
        } else if params.starts_with('{') {
            receiver.request(&method, params, responder);
        } else {
            responder.reply(Err(&RpcError::invalid_params("`params` must be an object")));
        }
        Ok(())
    }

    /// Returns whether the message was a reply.
    fn reply(&self, envelope: &Envelope<'_>) -> bool {
        let has_version = envelope.has_version;
        let id = envelope.id.and_then(Id::parse);
        let outcome = match (envelope.error, envelope.result) {
            // A line of a JSON log may well have an `error`, so that alone makes no reply.
            (Some(error), _) if has_version => Err(match serde_json::from_str::<RpcError>(error) {
                Ok(error) => Error::Rpc(error),
                Err(_) => {
                    Error::invalid_reply(format_args!("it is a malformed error, {}", Escaped::long(error)))
                }
            }),
            (None, Some(result)) if has_version || id.is_some() => Ok(result.to_owned()),
            (None, None) if has_version && id.is_some() && self.role == Role::Client => {
                Err(Error::invalid_reply("it has neither `result` nor `error`"))
            }
            _ => return false,
        };
        match (id, outcome) {
            (Some(id), outcome) => {
                if let Some(id) = id.of_our_call() {
                    self.settle(id, outcome);
                }
            }
            // Until a revision is agreed there are at most the probe and `initialize`, answered in that order.
            (None, Err(error)) if self.revision().is_none() => {
                if let Some(id) = self.calls.oldest_unanswered() {
                    self.settle(id, Err(error));
                }
            }
            (None, Err(error)) => tracing::warn!(%error, "the peer sent an error that names no request"),
            (None, Ok(_)) => return false,
        }
        true
    }

    fn notification(&self, method: &str, params: &str, receiver: &impl Receiver) {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct About<'a> {
            #[serde(borrow, alias = "progressToken")]
            request_id: &'a RawValue,
        }
        let about =
            || serde_json::from_str(params).ok().and_then(|About { request_id }| Id::parse(request_id.get()));
        match Method::parse(method) {
            Some(Method::Cancelled) => match about() {
                Some(id)
                    if self.role == Role::Client
                        && self.revision().is_some_and(|agreed| !agreed.has_handshake()) =>
                {
                    id.of_our_call().into_iter().for_each(|id| self.calls.end_listen(id));
                }
                Some(id) => self.running.cancel_id(&id),
                None => {}
            },
            Some(Method::Progress) => {
                let token = about().and_then(|id| id.of_our_call());
                if let (Some(token), Ok(mut progress)) = (token, serde_json::from_str::<Progress>(params)) {
                    progress.extra.remove("progressToken");
                    self.calls.report(token, progress, params.len(), &self.limits);
                }
            }
            _ => receiver.notification(method, params),
        }
    }

    fn answer_to(&self, fault: &Fault) -> RpcError {
        let invalid = |message: &dyn std::fmt::Display| RpcError::new(RpcError::INVALID_REQUEST, message);
        match fault {
            Fault::TooLarge => {
                invalid(&format_args!("the message is larger than {} bytes", self.limits.message_bytes))
            }
            Fault::TooDeep => {
                invalid(&format_args!("the message nests deeper than {} levels", self.limits.nesting))
            }
            Fault::TooManyValues => {
                invalid(&format_args!("the message has more than {} keys and values", self.limits.values))
            }
            Fault::ReservedKey => invalid(&RESERVED_KEY),
            Fault::NotJson(cause) => {
                RpcError::new(RpcError::PARSE_ERROR, format_args!("the message is not JSON: {cause}"))
            }
            Fault::Invalid(cause) => invalid(cause),
        }
    }

    fn error_for(&self, fault: &Fault) -> Error {
        match fault {
            Fault::TooLarge => {
                Error::LimitExceeded { limit: "message_bytes", most: self.limits.message_bytes }
            }
            Fault::TooDeep => Error::LimitExceeded { limit: "nesting", most: self.limits.nesting },
            Fault::TooManyValues => Error::LimitExceeded { limit: "values", most: self.limits.values },
            Fault::ReservedKey => Error::invalid_reply(RESERVED_KEY),
            Fault::NotJson(cause) => Error::invalid_reply(format_args!("it is not JSON: {cause}")),
            Fault::Invalid(cause) => Error::invalid_reply(cause),
        }
    }
}
