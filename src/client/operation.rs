//! The one path from a call to the wire. Every request of a negotiated session passes
//! [`Operation::dispatch`], which asks the gate.

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::sync::Arc;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::answers::Unanswered;
use super::session::{Handle, Session, State};
use crate::capability::marker::PinnedTool;
use crate::capability::set::members_of;
use crate::caps::{ClientTasksExtension, Completions, Logging, TasksExtension, TasksRequestsToolsCall};
use crate::connection::{Event, Members, PendingCall};
use crate::negotiation::{Gate, ItemKind, Reason, Refusal, Requirement};
use crate::protocol::method::Method;
use crate::protocol::{
    InputRequest, InputRequiredResult, Object, Progress, RawJson, Reference, ResultType, RpcError,
    TaskSupport, from_peer, meta_key,
};
use crate::transport::Link;
use crate::{Capability, Error, Policy, Role};

/// How often a request waits for a list that has changed once more. Some servers announce a change
/// with every listing, and one that means harm could change a tool without any notice.
const MAX_RELISTINGS: usize = 2;

/// One call in progress, which may take several requests.
pub(super) struct Operation {
    pub session: Arc<Session>,
    restrictions: Arc<[Policy]>,
    /// Keeps the connection open for a user's call. The session's own work has none.
    pub link: Option<Arc<Link>>,
    pub progress: Option<Box<dyn FnMut(Progress) + Send>>,
    pub meta: Object,
    /// Whether this call deals with a task.
    pub for_task: bool,
}

/// What a request would do, which is all that the gate needs to know.
#[derive(Clone, Copy)]
pub(super) enum Subject<'a> {
    /// A method that names no item.
    Method(Method),
    Tool(&'a str, Option<&'static PinnedTool>),
    Prompt(&'a str),
    Resource(Method, &'a str),
    Complete(&'a Reference),
    Extension(&'static str, &'a [Requirement]),
    Unknown(&'a str),
}

impl<'a> Subject<'a> {
    pub(super) fn method(self) -> Result<Method, &'a str> {
        match self {
            Subject::Method(method) | Subject::Resource(method, _) => Ok(method),
            Subject::Tool(..) => Ok(Method::ToolsCall),
            Subject::Prompt(_) => Ok(Method::PromptsGet),
            Subject::Complete(_) => Ok(Method::Complete),
            Subject::Extension(name, _) | Subject::Unknown(name) => Err(name),
        }
    }

    /// The list that holds the item.
    fn list(self) -> Option<ItemKind> {
        match self {
            Subject::Tool(..) => Some(ItemKind::Tool),
            Subject::Prompt(_) | Subject::Complete(Reference::Prompt { .. }) => Some(ItemKind::Prompt),
            _ => None,
        }
    }

    fn name(self) -> &'a str {
        match self.method() {
            Ok(method) => method.name(),
            Err(name) => name,
        }
    }
}

impl Operation {
    pub(super) fn of(handle: &Handle) -> Self {
        let (restrictions, link) = (Arc::clone(&handle.restrictions), Some(Arc::clone(&handle.link)));
        Operation { restrictions, link, ..Operation::internal(&handle.session) }
    }

    pub(super) fn internal(session: &Arc<Session>) -> Self {
        let (session, restrictions) = (Arc::clone(session), Arc::default());
        Operation { session, restrictions, link: None, progress: None, meta: Object::new(), for_task: false }
    }

    pub(super) fn is_restricted(&self) -> bool {
        !self.restrictions.is_empty()
    }

    pub(super) fn with_gate<T>(&self, ask: impl FnOnce(Gate<'_>) -> T) -> T {
        ask(self.gate(&self.session.state()))
    }

    pub(super) fn gate<'a>(&'a self, state: &'a State) -> Gate<'a> {
        Gate::new(&state.record, &self.restrictions)
    }

    /// Asks the gate, as things stand now.
    pub(super) fn check(&self, subject: Subject<'_>) -> Result<Arc<State>, Error> {
        let state = self.session.state();
        if self.needs_acceptable_server(subject) {
            state.check_expected()?;
        }
        let gate = self.gate(&state);
        if let Ok(method) = subject.method() {
            gate.method(method, Role::Client)?;
        }
        if self.for_task && !state.revision.has_handshake() {
            gate.capability(Role::Server, TasksExtension::NAME)?;
            gate.allows(Role::Client, ClientTasksExtension::NAME)?;
        }
        match subject {
            Subject::Method(_) => Ok(()),
            Subject::Tool(name, None) => {
                gate.tool(name).and_then(|()| self.check_task_support(gate, &state, name))
            }
            Subject::Tool(name, Some(pin)) => gate
                .pinned_tool(name, &pin.definition())
                .and_then(|()| self.check_task_support(gate, &state, name)),
            Subject::Prompt(name) => gate.prompt(name),
            Subject::Resource(_, uri) => gate.resource(uri),
            // 2024-11-05 has no capability for this, but a policy can still rule it out.
            Subject::Complete(reference) => {
                gate.allows(Role::Server, Completions::NAME).and_then(|()| match reference {
                    Reference::Prompt { name } => gate.prompt(name),
                    Reference::Resource { uri } => gate.template(uri),
                })
            }
            Subject::Extension(_, needs) => needs.iter().try_for_each(|need| gate.requirement(need)),
            Subject::Unknown(name) => gate.unknown_method(name),
        }?;
        Ok(state)
    }

    /// Listing goes on, or the session could not learn that the server is acceptable again.
    fn needs_acceptable_server(&self, subject: Subject<'_>) -> bool {
        self.link.is_some() && !matches!(subject, Subject::Method(Method::ToolsList | Method::PromptsList))
    }

    /// Whether the gate's answer depends on a list that the server says has changed.
    fn is_behind(&self, subject: Subject<'_>, kind: ItemKind) -> bool {
        let depends = subject.list() == Some(kind)
            || (self.session.catalog.refuses_new && self.needs_acceptable_server(subject));
        depends && self.session.is_outdated(kind)
    }

    /// Reads each such list again.
    pub(super) async fn catch_up(&mut self, subject: Subject<'_>) -> Result<(), Error> {
        for kind in [ItemKind::Tool, ItemKind::Prompt] {
            if self.is_behind(subject, kind) {
                self.refresh(kind, subject).await?;
            }
        }
        Ok(())
    }

    async fn refresh(&mut self, kind: ItemKind, subject: Subject<'_>) -> Result<(), Error> {
        let session = Arc::clone(&self.session);
        Box::pin(session.refresh_for(kind, &mut move || self.check(subject).is_ok())).await
    }

    /// In 2025-11-25 each tool says whether it is called as a task.
    fn check_task_support(&self, gate: Gate<'_>, state: &State, name: &str) -> Result<(), Refusal> {
        let support = || state.record.listed.tool(name)?.execution.as_ref()?.task_support;
        let refuse = |detail| Err(Refusal::new(ItemKind::Tool, name, Reason::NotAdvertised).because(detail));
        if self.for_task && state.revision.has_handshake() {
            gate.capability(Role::Server, TasksRequestsToolsCall::NAME)?;
            if matches!(support(), None | Some(TaskSupport::Forbidden)) {
                return refuse("it does not run as a task; use `tools_call`");
            }
        } else if state.record.decision.effective.contains(TasksRequestsToolsCall::NAME)
            && support() == Some(TaskSupport::Required)
        {
            return refuse("it runs only as a task; use `tools_call_as_task`");
        }
        Ok(())
    }

    /// Sends one request, if the gate lets it through. `params` are JSON objects, which are merged.
    /// `prepare` learns the id before anything can answer.
    pub(super) fn dispatch(
        &self,
        subject: Subject<'_>,
        params: &[&str],
        prepare: impl FnOnce(u64),
    ) -> Result<PendingCall, Error> {
        // The id comes first, so that a transport can tell by it which negotiation's gate was asked.
        let peer = &self.session.peer;
        let call = peer.call(subject.method().ok(), self.progress.is_some());
        #[cfg(feature = "http-client")]
        self.session.check_not_lapsed()?;
        let state = self.check(subject)?;
        let is_stateless = !state.revision.has_handshake();
        if let Some(key) = self.meta.keys().find(|key| meta_key::is_reserved(key)) {
            return Err(Error::InvalidCall(format!("the `_meta` key `{key}` is set by the library")));
        }
        let gate = self.gate(&state);
        let own_meta = (is_stateless && (self.for_task || self.is_restricted())).then(|| {
            let also = if self.for_task { members_of::<ClientTasksExtension>() } else { Vec::new() };
            let allowed = |name: &str| gate.allows(Role::Client, name).is_ok();
            self.session.request_meta(
                state.revision,
                &self.session.config.answers.advertisement(state.revision, &also, allowed),
            )
        });
        let log_level =
            state.log_level.filter(|_| is_stateless && gate.capability(Role::Server, Logging::NAME).is_ok());
        let user_meta = (!self.meta.is_empty()).then(|| RawJson::of(&self.meta));

        let mut call = call?;
        let token = self.progress.is_some().then(|| call.id());
        prepare(call.id());
        call.send(&peer.outbox, subject.name(), |members| {
            params.iter().for_each(|params| _ = members.merge(params));
            if is_stateless || token.is_some() || user_meta.is_some() {
                members.object("_meta", |meta| {
                    meta.merge(own_meta.as_deref().unwrap_or(&state.request_meta));
                    meta.merge(user_meta.as_ref().map_or("", RawJson::as_str));
                    log_level.inspect(|level| _ = meta.value(meta_key::LOG_LEVEL, level));
                    token.inspect(|token| _ = meta.value("progressToken", token));
                });
            }
        });
        // In the core system, only `tasks/cancel` may stop a request that starts a task.
        if self.for_task && !is_stateless && matches!(subject, Subject::Tool(..)) {
            call.never_cancel();
        }
        Ok(call)
    }

    /// Sends an extension's notification, if the gate lets it through.
    pub(super) async fn notify(&mut self, subject: Subject<'_>, params: &str) -> Result<(), Error> {
        self.catch_up(subject).await?;
        let peer = Arc::clone(&self.session.peer);
        peer.outbox.room().await;
        #[cfg(feature = "http-client")]
        self.session.renewed().await?;
        self.check(subject)?;
        peer.check_open()?;
        peer.outbox.push(|bytes| {
            crate::connection::write_notification(bytes, subject.name(), |members| _ = members.merge(params))
        });
        Ok(())
    }

    /// One request and its result, as text.
    pub(super) async fn exchange(&mut self, subject: Subject<'_>, params: &[&str]) -> Result<String, Error> {
        #[cfg(feature = "http-client")]
        if self.session.config.is_over_http {
            return self
                .exchange_over_http(subject, params)
                .await
                .map_err(|error| self.explain(subject, error));
        }
        self.attempt(subject, params).await.map_err(|error| self.explain(subject, error))
    }

    pub(super) async fn attempt(&mut self, subject: Subject<'_>, params: &[&str]) -> Result<String, Error> {
        let peer = Arc::clone(&self.session.peer);
        let mut _turn = peer.turn().await;
        // A notice may have come while the call waited for a listing, an approval or its turn.
        for _ in 0..MAX_RELISTINGS {
            if !self.is_behind(subject, ItemKind::Tool) && !self.is_behind(subject, ItemKind::Prompt) {
                break;
            }
            drop(_turn);
            self.catch_up(subject).await?;
            _turn = peer.turn().await;
        }
        let mut call = self.dispatch(subject, params, |_| {})?;
        loop {
            match poll_fn(|cx| call.poll_event(cx)).await {
                Event::Progress(progress) => {
                    self.progress.iter_mut().for_each(|report| report(progress.clone()))
                }
                Event::Reply(reply) => return reply,
            }
        }
    }

    fn explain(&self, subject: Subject<'_>, error: Error) -> Error {
        let method = subject.method().ok();
        let gate = method.and_then(|method| method.gate(Role::Client, self.session.state().revision));
        match (error, method, gate.and_then(|gate| gate.capability)) {
            (Error::Rpc(answer), Some(method), Some((_, capability)))
                if answer.code == RpcError::METHOD_NOT_FOUND =>
            {
                Error::NotImplemented { method: method.name(), capability, answer }
            }
            (error, ..) => error,
        }
    }

    /// A whole call: a stale list is read again first, and the server's questions are answered.
    pub(super) async fn call_for_text(
        &mut self,
        subject: Subject<'_>,
        params: &str,
    ) -> Result<(ResultType, String), Error> {
        let mut retry = String::new();
        for _ in 0..=self.session.peer.limits.round_trips {
            if let Some(kind) = subject.list().filter(|kind| self.session.is_stale(*kind)) {
                self.refresh(kind, subject).await?;
            }
            let reply = self.exchange(subject, &[params, &retry]).await?;
            match self.result_type(&reply)? {
                ResultType::InputRequired if subject.method().is_ok_and(Method::may_require_input) => {
                    retry = Box::pin(self.retry_params(&reply)).await?;
                }
                ResultType::Task if self.for_task && subject.method() == Ok(Method::ToolsCall) => {
                    return Ok((ResultType::Task, reply));
                }
                ResultType::Complete => return Ok((ResultType::Complete, reply)),
                _ => {
                    return Err(Error::invalid_reply(format_args!(
                        "its `resultType` is not one for this `{}`",
                        subject.name()
                    )));
                }
            }
        }
        Err(Error::LimitExceeded { limit: "round_trips", most: self.session.peer.limits.round_trips })
    }

    pub(super) async fn call<T: DeserializeOwned>(
        &mut self,
        subject: Subject<'_>,
        params: &str,
    ) -> Result<T, Error> {
        let (_, reply) = self.call_for_text(subject, params).await?;
        from_peer(&reply).map_err(Error::invalid_reply)
    }

    pub(super) fn result_type(&self, reply: &str) -> Result<ResultType, Error> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Head {
            result_type: Option<ResultType>,
        }
        if !reply.starts_with('{') || self.session.state().revision.has_handshake() {
            return Ok(ResultType::Complete);
        }
        // Servers tend to write it first, which spares a pass over a long result.
        if reply.starts_with(r#"{"resultType":"complete""#) {
            return Ok(ResultType::Complete);
        }
        let Head { result_type } =
            serde_json::from_str(reply).map_err(|_| Error::invalid_reply("its `resultType` is unknown"))?;
        Ok(result_type.unwrap_or(ResultType::Complete))
    }

    /// What to add to the parameters when the request is sent again.
    async fn retry_params(&mut self, reply: &str) -> Result<String, Error> {
        let InputRequiredResult { input_requests, request_state, .. } =
            from_peer(reply).map_err(Error::invalid_reply)?;
        if input_requests.is_none() && request_state.is_none() {
            return Err(Error::invalid_reply(
                "it is `input_required`, with neither `inputRequests` nor `requestState`",
            ));
        }
        let responses = self.answer_all(input_requests.unwrap_or_default()).await?;
        Ok(Members::text(256, |params| {
            if !responses.is_empty() {
                params.value("inputResponses", &responses);
            }
            request_state.inspect(|state| _ = params.value("requestState", state));
        }))
    }

    /// No handler runs unless every question passes the gate.
    pub(super) async fn answer_all(
        &mut self,
        requests: BTreeMap<String, InputRequest>,
    ) -> Result<BTreeMap<String, RawJson>, Error> {
        let (state, most) = (self.session.state(), self.session.peer.limits.requests_in_flight);
        if requests.len() > most {
            return Err(Error::LimitExceeded { limit: "requests_in_flight", most });
        }
        let gate = self.gate(&state);
        let prepare = |(key, request): (String, InputRequest)| {
            let method = Method::parse(&request.method)
                .ok_or_else(|| Refusal::new(ItemKind::Method, &request.method, Reason::NotInRevision))?;
            let params = request.params.as_ref().map_or("{}", RawJson::as_str);
            match self.session.config.answers.prepare(gate, state.revision, method, params) {
                Ok(answer) => Ok((key, answer)),
                Err(Unanswered::Refused(_, refusal)) => Err(refusal.into()),
                Err(Unanswered::Invalid(error)) => {
                    Err(Error::invalid_reply(format_args!("it asks for input wrongly: {error}")))
                }
            }
        };
        let answers = requests.into_iter().map(prepare).collect::<Result<Vec<_>, Error>>()?;
        let mut responses = BTreeMap::new();
        for (key, answer) in answers {
            let json = answer.await.map_err(Error::InputFailed)?;
            responses.insert(key, serde_json::from_str(&json).map_err(Error::invalid_reply)?);
        }
        Ok(responses)
    }
}
