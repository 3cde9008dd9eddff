//! Sends one request: ask the gate, queue the message, and wait for the reply.

mod retry;
mod trace;

use std::borrow::Cow;
use std::future::poll_fn;
use std::sync::Arc;

use serde::Deserialize;

pub(super) use retry::{Recovery, Retry, supported_revisions};

use super::session::{Access, Era, Session, State};
use crate::capability::set::members_of;
use crate::caps::{ClientTasksExtension, Logging};
use crate::connection::{CallEvent, PendingCall, RequestSpan};
use crate::error::Error;
use crate::json::ObjectWriter;
use crate::negotiation::{Denied, Gate, Message, Scope, TaskSystemKind};
use crate::protocol::digest_check::{CHECKED, IF_MATCH, Mismatch, take_flag};
use crate::protocol::method::Method;
use crate::protocol::{Object, Progress, RawJson, ResultType, meta_key};
use crate::revision::Revision;
use crate::{Capability, Role};

/// Sends the messages of one call, or of one job of the session's own. Apart from the handshake's,
/// every request of a client is queued by [`send`](Self::send).
pub(super) struct Sender {
    pub session: Arc<Session>,
    /// `None` for the session's own work, which no handle restricts and which keeps no connection open.
    access: Option<Arc<Access>>,
    pub on_progress: Option<Box<dyn FnMut(Progress) + Send>>,
    /// The caller's additions to `_meta`.
    pub meta: Object,
    /// Whether a call of a tool or a prompt carries digests, if the server checks them.
    pub sends_digests: bool,
    /// Whether the server may have acted on an earlier request of this call.
    has_run: bool,
}

/// A request that is in the outbox, and the negotiation under which it was permitted.
pub(super) struct Sent {
    pub call: PendingCall,
    under: Negotiation,
    has_digests: bool,
}

/// Identifies one negotiation of a session.
#[derive(Clone, Copy)]
pub(super) struct Negotiation {
    pub generation: u64,
    revision: Revision,
}

/// Why one attempt at a request failed.
pub(super) enum Failure {
    /// It was not sent, because the session must be negotiated again first.
    Expired,
    /// It was not sent, and cannot be.
    NotSent(Error),
    /// It was sent under this negotiation, and the server or the transport gave an error.
    Answered(Error, Negotiation),
    /// It did not run, because the server has none of the definitions whose digests it carried.
    Mismatch(Mismatch, Negotiation),
}

impl Sender {
    pub(super) fn new(session: &Arc<Session>, access: Option<&Arc<Access>>) -> Self {
        Sender {
            session: Arc::clone(session),
            access: access.cloned(),
            on_progress: None,
            meta: Object::new(),
            sends_digests: false,
            has_run: false,
        }
    }

    /// Whether this is a call of the application's, and not the session's own work.
    pub(super) fn is_for_handle(&self) -> bool {
        self.access.is_some()
    }

    /// Whether `test` holds for the scope of the handle. It is false for the session's own work.
    pub(super) fn scope_is(&self, test: fn(&Scope) -> bool) -> bool {
        self.access.as_ref().is_some_and(|access| access.with_scope(test))
    }

    /// See [`Session::with_gate`].
    pub(super) fn with_gate<T>(&self, ask: impl FnOnce(Gate<'_>, &State) -> T) -> T {
        self.session.with_gate(self.access.as_deref(), ask)
    }

    /// Asks the gate, and queues the request if it is permitted. `params` is a JSON object with the
    /// parameters that `message` does not have, or is empty. `on_id` is given the request's id before
    /// any reply can arrive.
    pub(super) fn send(
        &self,
        message: Message<'_>,
        params: &str,
        on_id: impl FnOnce(u64),
    ) -> Result<Sent, Failure> {
        let peer = &self.session.peer;
        let call = PendingCall::new(peer, self.on_progress.is_some()).inspect(|call| on_id(call.id()));
        self.with_gate(|gate, state| {
            let permit = gate.send(message).map_err(|denied| self.not_sent(denied))?;
            let caller_meta = self.caller_meta().map_err(Failure::NotSent)?;
            let mut call = call.map_err(Failure::NotSent)?;

            let protocol_meta = self.protocol_meta(gate, state, message);
            let progress_token = self.on_progress.is_some().then(|| call.id());
            let may_log = || gate.effective().capability(Role::Server, Logging::NAME).is_ok();
            let log_level = state.log_level.filter(|_| protocol_meta.is_some() && may_log());
            let digests = (self.sends_digests && protocol_meta.is_some())
                .then(|| self.session.digest_check.digests(gate, &state.record, message))
                .flatten();
            call.send(&peer.outbox, &permit, |members| {
                members.merge(params);
                if protocol_meta.is_some() || caller_meta.is_some() || progress_token.is_some() {
                    members.object("_meta", |meta| {
                        meta.merge(protocol_meta.as_deref().unwrap_or_default());
                        meta.merge(caller_meta.as_ref().map_or("", RawJson::as_str));
                        digests.as_ref().inspect(|digests| _ = meta.value(IF_MATCH, digests));
                        log_level.inspect(|level| _ = meta.value(meta_key::LOG_LEVEL, level));
                        progress_token.inspect(|token| _ = meta.value("progressToken", token));
                    });
                }
            });
            // In the core task system, only `tasks/cancel` may stop a request that starts a task.
            if matches!(message, Message::Tool { task: Some(TaskSystemKind::Core), .. }) {
                call.never_cancel();
            }
            let under = Negotiation { generation: state.generation, revision: state.revision };
            Ok(Sent { call, under, has_digests: digests.is_some() })
        })
    }

    /// Asks the gate, and queues the notification if it is permitted.
    pub(super) async fn notify(&mut self, message: Message<'_>, params: &str) -> Result<(), Error> {
        let peer = &self.session.peer;
        peer.outbox.wait_for_room().await;
        self.session.wait_for_renewal().await?;
        self.with_gate(|gate, state| {
            let permit = gate.send(message).map_err(|denied| self.session.error_for(denied))?;
            peer.calls.check_open()?;
            // A stateless server that requires something of its clients must be told who sends this.
            let protocol_meta = self.protocol_meta(gate, state, message);
            peer.outbox.notify(&permit, |members| {
                members.merge(params);
                protocol_meta.inspect(|meta| _ = members.raw("_meta", meta));
            });
            Ok(())
        })
    }

    /// Sends a request once, and waits for its result. After a failure, [`Retry`] decides what follows.
    /// The caller must hold a slot from `Peer::wait_to_send`.
    pub(super) async fn attempt(&mut self, message: &Message<'_>, params: &str) -> Result<String, Failure> {
        let mut span = trace::start(&self.session, *message);
        let Sent { mut call, under, has_digests } = self
            .send_in(&span, *message, params)
            .inspect_err(|failure| trace::record(&mut span, Err(failure)))?;
        let mut reply = self.reply(&mut call).await;
        let outcome = match has_digests.then(|| self.read_digest_check(&mut reply)).flatten() {
            Some(mismatch) => Err(Failure::Mismatch(mismatch, under)),
            None => reply.map_err(|error| Failure::Answered(error, under)),
        };
        trace::record(&mut span, outcome.as_deref());
        outcome.inspect(|_| self.note_run(*message))
    }

    /// As [`send`](Self::send), with the trace context of `span` in `_meta`.
    fn send_in(&mut self, span: &RequestSpan, message: Message<'_>, params: &str) -> Result<Sent, Failure> {
        let with_context = trace::with_context(&self.session, span, &self.meta);
        let callers = with_context.map(|meta| std::mem::replace(&mut self.meta, meta));
        let sent = self.send(message, params, |_| {}).inspect(|sent| span.record_id(sent.call.id()));
        if let Some(callers) = callers {
            self.meta = callers;
        }
        sent
    }

    /// A whole request whose gate does not depend on a list of tools or prompts, and whose answer
    /// cannot ask for input. Returns the result as JSON text.
    pub(super) async fn request(&mut self, message: Message<'_>, params: &str) -> Result<String, Error> {
        let (peer, mut retry) = (Arc::clone(&self.session.peer), Retry::default());
        loop {
            let slot = peer.wait_to_send().await;
            let outcome = self.attempt(&message, params).await;
            drop(slot);
            match outcome {
                Ok(reply) if self.result_type(&reply)? == ResultType::Complete => return Ok(reply),
                Ok(_) => return Err(wrong_result_type(message)),
                Err(failure) => _ = retry.recover(self, message, failure).await?,
            }
        }
    }

    /// Notes whether the reply to a call that carried digests shows that they were checked.
    fn read_digest_check(&self, reply: &mut Result<String, Error>) -> Option<Mismatch> {
        let check = &self.session.digest_check;
        match reply.as_mut().map(|result| take_flag(result, CHECKED)) {
            Ok(true) => {}
            Ok(false) => check.note_unconfirmed(),
            Err(error) => {
                let mismatch = if let Error::Rpc(error) = error { Mismatch::from_error(error) } else { None };
                if mismatch.is_none() {
                    check.note_error();
                }
                return mismatch;
            }
        }
        None
    }

    /// Passes the progress reports on, and returns the reply.
    async fn reply(&mut self, call: &mut PendingCall) -> Result<String, Error> {
        loop {
            match poll_fn(|cx| call.poll_event(cx)).await {
                CallEvent::Progress(progress) => {
                    if let Some(report) = &mut self.on_progress {
                        report(progress);
                    }
                }
                CallEvent::Reply(reply) => return reply,
            }
        }
    }

    /// Reads a result's `resultType`, which only the stateless era has.
    pub(super) fn result_type(&self, reply: &str) -> Result<ResultType, Error> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Head {
            result_type: Option<ResultType>,
        }
        // Servers tend to write it first, which saves a pass over a long result.
        if !reply.starts_with('{')
            || reply.starts_with(r#"{"resultType":"complete""#)
            || !self.session.is_stateless()
        {
            return Ok(ResultType::Complete);
        }
        let Head { result_type } =
            serde_json::from_str(reply).map_err(|_| Error::invalid_reply("its `resultType` is unknown"))?;
        Ok(result_type.unwrap_or(ResultType::Complete))
    }

    /// Notes that the server may have acted on `message`. A read-only request does not count.
    pub(super) fn note_run(&mut self, message: Message<'_>) {
        self.has_run |= !message.method().core().is_some_and(Method::is_read_only);
    }

    /// Wraps an error that promises that the call did not run, if an earlier request of it may have.
    pub(super) fn interrupted(&self, error: Error) -> Error {
        if self.has_run && !error.may_have_run() { Error::Interrupted(Box::new(error)) } else { error }
    }

    fn not_sent(&self, denied: Denied) -> Failure {
        match denied {
            Denied::NotOpen => Failure::Expired,
            denied => Failure::NotSent(self.session.error_for(denied)),
        }
    }

    fn caller_meta(&self) -> Result<Option<RawJson>, Error> {
        match self.meta.keys().find(|key| meta_key::is_reserved(key)) {
            Some(key) => Err(Error::InvalidCall(format!("the `_meta` key `{key}` is set by the library"))),
            None => Ok((!self.meta.is_empty()).then(|| RawJson::of(&self.meta))),
        }
    }

    /// The `_meta` that says who sends a message, in the stateless era. A restricted handle advertises
    /// less than the session does, and a request about a task advertises the tasks extension too.
    fn protocol_meta<'a>(
        &self,
        gate: Gate<'_>,
        state: &'a State,
        message: Message<'_>,
    ) -> Option<Cow<'a, str>> {
        let Era::Stateless { request_meta } = &state.era else { return None };
        let is_for_task = message.task_system().is_some();
        if !is_for_task && !gate.is_restricted() {
            return Some(Cow::Borrowed(request_meta));
        }
        let extra = if is_for_task { members_of::<ClientTasksExtension>() } else { Vec::new() };
        let allowed = |name: &str| gate.effective().allowed_by_policy(Role::Client, name).is_ok();
        let config = &self.session.config;
        let capabilities = config.handlers.advertisement(state.revision, &extra, allowed);
        Some(config.request_meta(state.revision, &capabilities).into())
    }
}

impl Failure {
    pub(super) fn into_error(self, session: &Session) -> Error {
        match self {
            Failure::Expired => session.transport.expired_error(),
            Failure::NotSent(error) | Failure::Answered(error, _) => error,
            Failure::Mismatch(..) => {
                Error::invalid_reply("it asks for a definition that the call does not have")
            }
        }
    }
}

pub(super) fn wrong_result_type(message: Message<'_>) -> Error {
    Error::invalid_reply(format_args!("its `resultType` is not one for this `{}`", message.method().as_str()))
}

/// A JSON object with one member.
pub(super) fn single_param(key: &str, value: &impl serde::Serialize) -> String {
    ObjectWriter::text(64, |params| _ = params.value(key, value))
}
