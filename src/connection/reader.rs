//! Routes each incoming message: a reply to its caller, and a request or a notification to the role.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::envelope::{Envelope, Id};
use super::responder::{Batch, Destination};
use super::{MessageHandler, Outbox, Peer, ReadError, Responder, repair_message, text_within_limits};
use crate::Role;
use crate::error::Error;
use crate::json::{Skimmer, damaged_member, has_control_character, split_values, string_value};
use crate::protocol::method::Method;
use crate::protocol::{Progress, RpcError, from_peer};
use crate::revision::Revision;
use crate::sync::lock;
use crate::text::Escaped;

/// Takes in a peer's messages for a transport.
pub(crate) struct Reader<'a> {
    pub peer: &'a Arc<Peer>,
    pub handler: &'a dyn MessageHandler,
    /// Where the replies go.
    pub outbox: &'a Outbox,
}

/// What is known about the text of a message.
#[derive(Clone, Copy)]
enum Text {
    /// `last_colon` is as for [`Envelope::parse`].
    AsSent { last_colon: Option<usize> },
    /// It has been through [`repair_message`], and may hold a damaged identifier.
    Repaired,
}

impl Reader<'_> {
    /// Takes one message, or one batch.
    ///
    /// This waits only to slow down a peer that sends more requests than the limits allow.
    pub(crate) async fn receive(&self, bytes: &[u8]) {
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii();
        // A client leaves a `result` for its caller to validate, unless it may have to be repaired here.
        // A server must report malformed JSON to its client, and is sent few results.
        let may_skip = self.is_client() && bytes.starts_with(b"{") && !has_control_character(bytes);
        let read = match text_within_limits(bytes, &self.peer.limits, may_skip) {
            Ok(("", _)) => Ok(()),
            Err(error) => Err(error),
            Ok((json, measure)) => {
                let last_colon = measure.filter(|_| may_skip).and_then(|measure| measure.last_colon);
                self.message_or_batch(json, Text::AsSent { last_colon }).await
            }
        };
        match read {
            Ok(()) => {}
            Err(ReadError::NotJson(_)) if matches!(bytes, [b'{' | b'[', ..]) => {
                Box::pin(self.receive_flawed(bytes)).await;
            }
            Err(error) => self.reject(&Skimmer::of(bytes), bytes, &error).await,
        }
    }

    /// The second try at text that is not valid JSON. Its damaged strings are repaired, and a client
    /// also takes several messages that follow each other. A server does not, since a gateway in
    /// front of it may have checked only the first.
    async fn receive_flawed(&self, bytes: &[u8]) {
        let json = match repair_message(bytes, &self.peer.limits) {
            Ok(json) => json,
            Err(error) => return self.reject(&Skimmer::of(bytes), bytes, &error).await,
        };
        let several = self.is_client().then(|| split_values(&json)).flatten();
        for message in several.unwrap_or_else(|| vec![&json]) {
            if let Err(error) = self.message_or_batch(message, Text::Repaired).await {
                let shown = if message.len() == json.len() { bytes } else { message.as_bytes() };
                self.reject(&Skimmer::of(message.as_bytes()), shown, &error).await;
            }
        }
    }

    async fn message_or_batch(&self, json: &str, text: Text) -> Result<(), ReadError> {
        if json.starts_with('[') {
            Box::pin(self.batch(json, text)).await
        } else {
            self.message(json, text, None).await
        }
    }

    /// Deals with a message that could not be read. `start` is as much of it as has been kept.
    pub(crate) async fn reject(&self, skimmed: &Skimmer, start: &[u8], error: &ReadError) {
        if !self.is_client() || (skimmed.has_method && skimmed.id.is_some()) {
            self.wait_for_slot(0).await;
        }
        self.report(skimmed, start, error, None);
    }

    /// Tells whoever waits for an unreadable message: the peer if it seems to be a request, and our
    /// caller if it seems to be a reply.
    fn report(&self, skimmed: &Skimmer, start: &[u8], error: &ReadError, batch: Option<&Arc<Batch>>) {
        let (peer, id) = (self.peer, skimmed.id.as_deref().and_then(Id::parse));
        let answer = |id| Destination::new(self.outbox, batch).send(id, Err(&error.to_reply(&peer.limits)));
        let is_reply = skimmed.has_result_or_error && !skimmed.has_method;
        match &id {
            Some(id) if skimmed.has_method => answer(Some(Some(id))),
            Some(id) if is_reply && !matches!(error, ReadError::Invalid(_)) => {
                if let Some(id) = id.of_our_call() {
                    peer.calls.complete(id, Err(error.to_call_error(&peer.limits)));
                }
            }
            // A server's output is often shared with its log, and a reply is never answered.
            _ if is_reply || self.is_client() => self.skip(start),
            // From 2025-11-25 the schema leaves an unknown id out, where JSON-RPC has `null`.
            None if peer.revision() >= Some(Revision::V2025_11_25) => answer(None),
            id => answer(Some(id.as_ref())),
        }
    }

    fn skip(&self, line: &[u8]) {
        let to_log = lock(&self.peer.output).add_skipped(line);
        if let Some(line) = to_log {
            tracing::warn!(line = %Escaped::long(&line), "skipped a line of the peer's that is not JSON-RPC");
        }
    }

    async fn batch(&self, json: &str, text: Text) -> Result<(), ReadError> {
        let (peer, limits) = (self.peer, &self.peer.limits);
        let messages: Vec<&RawValue> =
            serde_json::from_str(json).map_err(|error| ReadError::NotJson(error.to_string()))?;
        let has_batches = peer.revision() == Some(Revision::V2025_03_26);
        // A client reads an array of messages in any revision, since even the reply to `initialize`,
        // which names the revision, may come in one. It answers with a batch only where they exist.
        let is_for_client = self.is_client() && messages.iter().all(|message| message.get().starts_with('{'));
        if !has_batches && !is_for_client {
            return Err(ReadError::Invalid(
                "only 2025-03-26 has batches, after `initialize`; send one message at a time",
            ));
        }
        if !(1..=limits.requests_in_flight).contains(&messages.len()) {
            return Err(ReadError::Invalid(
                "the batch is empty, or holds more requests than may be in flight",
            ));
        }
        if peer.incoming.batched_bytes.load(Ordering::Relaxed) > limits.message_bytes {
            return Err(ReadError::Invalid(
                "unfinished batches hold too many replies; send this one when one has ended",
            ));
        }
        let batch = has_batches.then(|| Batch::new(peer, self.outbox, messages.len()));
        for message in messages.into_iter().map(RawValue::get) {
            if let Err(error) = self.message(message, text, batch.as_ref()).await {
                self.report(&Skimmer::of(message.as_bytes()), message.as_bytes(), &error, batch.as_ref());
            }
        }
        drop(batch);
        self.wait_for_slot(0).await;
        Ok(())
    }

    async fn message(&self, json: &str, text: Text, batch: Option<&Arc<Batch>>) -> Result<(), ReadError> {
        const NOT_A_MESSAGE: ReadError =
            ReadError::Invalid("a message is one object, with `jsonrpc` and `method`");
        let last_colon = match text {
            Text::AsSent { last_colon } => last_colon,
            Text::Repaired => None,
        };
        let envelope = Envelope::parse(json, last_colon).ok_or_else(|| match serde_json::from_str(json) {
            Err(error) => ReadError::NotJson(error.to_string()),
            Ok(IgnoredAny) if json.starts_with('{') => ReadError::RepeatedKey,
            Ok(IgnoredAny) => NOT_A_MESSAGE,
        })?;
        let Some(method) = envelope.method else {
            return if self.reply(&envelope) { Ok(()) } else { Err(NOT_A_MESSAGE) };
        };
        if let Text::Repaired = text
            && let Some(path) = damaged_member(json)
        {
            return Err(ReadError::DamagedIdentifier(path));
        }
        let method = string_value(method).ok_or(ReadError::Invalid("`method` must be a string"))?;
        if !envelope.has_version {
            return Err(ReadError::Invalid("`jsonrpc` must be \"2.0\""));
        }
        // PHP writes an empty object as `[]`.
        let params = envelope.params.filter(|params| *params != "[]").unwrap_or("{}");
        let Some(id) = envelope.id else {
            if params.starts_with('{') {
                self.notification(&method, params);
            }
            return Ok(());
        };
        let id = Id::parse(id)
            .ok_or(ReadError::Invalid("`id` must be an integer or a string of at most 1 KiB"))?;

        self.wait_for_slot(params.len()).await;
        // A client that has been closed still reads while its server exits, but can send no answer.
        if self.is_client() && self.peer.outbox.is_closed() {
            return Ok(());
        }
        let is_id_in_use = self.peer.incoming.contains(&id);
        let destination = Destination::new(self.outbox, batch);
        let responder = Responder { peer: Arc::clone(self.peer), id, destination, bytes: params.len() };
        if is_id_in_use {
            let message = "a request with this id is still running; give each request an id of its own";
            responder.reply(Err(&RpcError::new(RpcError::INVALID_REQUEST, message)));
        } else if params.starts_with('{') {
            self.handler.request(&method, params, responder);
        } else {
            responder.reply(Err(&RpcError::invalid_params("`params` must be an object")));
        }
        Ok(())
    }

    /// Completes the call that this message answers. Returns whether it was a reply at all.
    fn reply(&self, envelope: &Envelope<'_>) -> bool {
        let (calls, has_version) = (&self.peer.calls, envelope.has_version);
        let id = envelope.id.and_then(Id::parse);
        let outcome = match (envelope.error, envelope.result) {
            // A line of a JSON log may well have an `error`, so that alone does not make a reply.
            (Some(error), _) if has_version => Err(match from_peer::<RpcError>(error) {
                Ok(error) => Error::Rpc(error),
                Err(_) => {
                    Error::invalid_reply(format_args!("it is a malformed error, {}", Escaped::long(error)))
                }
            }),
            (None, Some(result)) if has_version || id.is_some() => Ok(result.to_owned()),
            (None, None) if has_version && id.is_some() && self.is_client() => {
                Err(Error::invalid_reply("it has neither `result` nor `error`"))
            }
            _ => return false,
        };
        match (id, outcome) {
            (Some(id), outcome) => {
                if let Some(id) = id.of_our_call() {
                    calls.complete(id, outcome);
                }
            }
            // Until a revision is agreed, only the probe and `initialize` can be waiting, and they
            // are answered in that order. So an error without an id is for the older one.
            (None, Err(error)) if self.peer.revision().is_none() => {
                if let Some(id) = calls.oldest_unanswered() {
                    calls.complete(id, Err(error));
                }
            }
            (None, Err(error)) => tracing::warn!(%error, "the peer sent an error that names no request"),
            (None, Ok(_)) => return false,
        }
        true
    }

    /// Cancellation and progress concern a request that has already passed the gate, so they are
    /// handled here. Every other notification goes to the role.
    fn notification(&self, method: &str, params: &str) {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Params<'a> {
            #[serde(borrow, alias = "progressToken")]
            request_id: &'a RawValue,
        }
        let request_id = || {
            serde_json::from_str(params).ok().and_then(|Params { request_id }| Id::parse(request_id.get()))
        };
        let peer = self.peer;
        match Method::parse(method) {
            Some(Method::Cancelled) => {
                // Where a server sends no requests, it can only be cancelling our `subscriptions/listen`.
                let ends_listen = self.is_client()
                    && peer.revision().is_some_and(|agreed| Method::Listen.exists_in(agreed));
                match request_id() {
                    Some(id) if ends_listen => {
                        id.of_our_call().into_iter().for_each(|id| peer.calls.end_listen(id))
                    }
                    Some(id) => peer.incoming.cancel(&id),
                    None => {}
                }
            }
            Some(Method::Progress) => {
                let id = request_id().and_then(|id| id.of_our_call());
                if let (Some(id), Ok(mut progress)) = (id, serde_json::from_str::<Progress>(params)) {
                    progress.extra.remove("progressToken");
                    peer.calls.report_progress(id, progress, params.len(), &peer.limits);
                }
            }
            _ => self.handler.notification(method, params),
        }
    }

    async fn wait_for_slot(&self, bytes: usize) {
        self.peer.incoming.wait_for_slot(&self.peer.limits, self.outbox, bytes).await;
    }

    fn is_client(&self) -> bool {
        self.peer.role == Role::Client
    }
}
