//! Takes a request through the gate to what answers it.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use tracing::Instrument;

use super::Session;
use super::listen::Listen;
use crate::Role;
use crate::connection::{Outbox, RequestSpan, Responder};
use crate::json::string_value;
use crate::negotiation::{ReceivePermit, Received};
use crate::policy::Listable;
use crate::protocol::method::Method;
use crate::protocol::{LogLevel, Prompt, Reference, RpcError, Shape, Tool};
use crate::server::handler::Handler;
use crate::server::registry::{Cursor, Entry, Item, Lists, digest_check};
use crate::server::request::{
    Era, NegotiatedClient, ParsedRequest, Reporting, Request, TransportInfo, parse_log_level, parse_meta,
    required_string, within_budget,
};
use crate::server::state::ServerState;
use crate::server::tasks::{TaskCall, TaskRequest};
use crate::sync::lock;

/// One request whose client is known.
pub(super) struct Dispatcher<'a> {
    pub session: &'a Session,
    pub transport: &'a TransportInfo,
    /// Where the reply goes.
    pub outbox: &'a Outbox,
    pub client: Arc<NegotiatedClient>,
    pub request: &'a ParsedRequest<'a>,
}

/// How a request is answered.
enum Action {
    /// At once, with this result.
    Reply(String),
    /// From a task of its own.
    Spawn(Job),
    /// The same, for a call whose digests have been checked. Its result says so.
    SpawnChecked(Job),
}

/// The work of a request's task.
enum Job {
    Handler(Arc<Handler>, Arguments),
    List(Arc<ServerState>, Method, Option<Box<Cursor>>),
    Listen(Box<Listen>),
    StartTask(Box<TaskCall>),
    AboutTasks(TaskRequest),
}

/// A handler's arguments, as JSON text.
enum Arguments {
    /// A range of the request's parameters, which saves copying them twice.
    InParams(Range<usize>),
    Owned(String),
}

impl Dispatcher<'_> {
    pub(super) fn dispatch(self, responder: Responder) {
        let mut span = self.start_span(&responder);
        let admitted = Reporting::requested_level(self.request.params.meta, &self.client.era)
            .and_then(|log_level| Ok((self.admit()?, log_level)));
        let reply = match admitted {
            Ok(((_, Action::Reply(result)), _)) => within_budget(Ok(result), self.outbox),
            Ok(((permit, Action::Spawn(job)), log_level)) => {
                return self.spawn(permit, job, false, log_level, responder, span);
            }
            Ok(((permit, Action::SpawnChecked(job)), log_level)) => {
                return self.spawn(permit, job, true, log_level, responder, span);
            }
            Err(error) => Err(self.client.translate_error(error)),
        };
        span.record_reply(reply.as_deref());
        responder.reply(reply.as_deref());
    }

    /// A subscription has none, because it lasts until it is cancelled.
    fn start_span(&self, responder: &Responder) -> RequestSpan {
        let ParsedRequest { name, method, json, ref params } = *self.request;
        if method == Some(Method::Listen) {
            return RequestSpan::none();
        }
        let item = || {
            let is_uri = method?.item_key()? == "uri";
            string_value(if is_uri { params.uri } else { params.name }?)
        };
        let span = RequestSpan::new(Role::Server, (name, method), item, Some(self.client.revision));
        span.record_id(responder.id());
        if !span.span().is_disabled()
            && let Some(extract) = &self.server().config.settings.extract_trace_context
        {
            extract(span.span(), &parse_meta(json));
        }
        span
    }

    /// Asks the gate, and then finds what answers the request.
    fn admit(&self) -> Result<(ReceivePermit, Action), RpcError> {
        let ParsedRequest { name, method, .. } = *self.request;
        if let Some(method) = method.filter(|method| !method.is_notification()) {
            let permit = self.client.permit_request(name, Received::Core(method))?;
            let action = self.core_action(&permit, method)?;
            return Ok((permit, action));
        }
        let found =
            self.server().registry.extension_request(name).ok_or_else(|| RpcError::method_not_found(name))?;
        let permit = self.client.permit_request(name, Received::Extension(&found.extension))?;
        Ok((permit, self.run_with_all_params(&found.handler)))
    }

    fn core_action(&self, permit: &ReceivePermit, method: Method) -> Result<Action, RpcError> {
        let params = &self.request.params;
        match method {
            Method::ToolsCall => self.run_named(|tool| self.tool_job(tool)),
            Method::PromptsGet => self.run_named::<Prompt>(|prompt| self.call_job(prompt)),
            Method::ResourcesRead => {
                let uri = required_string(params.uri, "uri")?;
                let (handler, variables) = self.server().registry.catalog.resource_handler(&uri)?;
                Ok(Action::Spawn(Job::Handler(handler, Arguments::Owned(variables))))
            }
            Method::ToolsList | Method::PromptsList | Method::TemplatesList | Method::ResourcesList => {
                self.list(permit, method)
            }
            Method::Complete => self.complete(),
            Method::SetLevel => self.set_level(permit),
            Method::Subscribe | Method::Unsubscribe => self.change_subscription(permit, method),
            Method::Listen => {
                self.transport.require_stream("for its notifications")?;
                let listen =
                    Listen::accept(permit, self.server(), &self.client, self.request, self.outbox.budget())?;
                Ok(Action::Spawn(Job::Listen(Box::new(listen))))
            }
            Method::Discover => Ok(self.discover(permit)),
            _ => TaskRequest::accept(permit, self.server().tasks.as_ref(), &self.client, self.request)
                .map(|request| Action::Spawn(Job::AboutTasks(request))),
        }
    }

    fn spawn(
        self,
        permit: ReceivePermit,
        mut job: Job,
        is_checked: bool,
        log_level: Option<LogLevel>,
        responder: Responder,
        mut span: RequestSpan,
    ) {
        let ParsedRequest { method, json, ref params, .. } = *self.request;
        let subscriptions = if let Job::Listen(listen) = &job { listen.subscription_count() } else { 0 };
        let may_acknowledge = subscriptions > 0 && !responder.is_outbox_full();
        responder.spawn(subscriptions, |incoming| {
            let request = Arc::new(Request {
                permit,
                config: Arc::clone(&self.session.server.config),
                hook: self.session.server.registry.hook.clone(),
                client: self.client,
                incoming,
                transport: self.transport.clone(),
                method,
                json: json.to_owned(),
                is_retry: (params.input_responses.is_some() || params.request_state.is_some())
                    && method.is_some_and(Method::may_require_input),
                reporting: Reporting::new(params.meta, log_level),
                inputs: OnceLock::new(),
                task: OnceLock::new(),
            });
            // Subscribes before the task starts. Otherwise a change that the client's next request
            // makes could be missed.
            if let (Job::Listen(listen), true) = (&mut job, may_acknowledge) {
                listen.start(&request);
            }
            // Every arm but the first is boxed, to keep the task of a tool call small.
            let entered = span.span().clone();
            let work = move || async move {
                let mut reply = match job {
                    Job::Handler(handler, Arguments::InParams(range)) => {
                        handler.respond(&request, &request.json[range]).await
                    }
                    Job::Handler(handler, Arguments::Owned(json)) => {
                        Box::pin(handler.respond(&request, &json)).await
                    }
                    Job::List(server, method, cursor) => {
                        Box::pin(list_page(&server, &request, method, cursor.as_deref())).await
                    }
                    Job::Listen(mut listen) => Ok(Box::pin(listen.run(&request)).await),
                    Job::StartTask(call) => Box::pin(call.respond(&request)).await,
                    Job::AboutTasks(about) => Box::pin(about.respond(&request)).await,
                };
                if is_checked {
                    digest_check::confirm(&mut reply);
                }
                let reply = within_budget(reply, &request.incoming.outbox);
                span.record_reply(reply.as_deref());
                reply
            };
            move || work().instrument(entered)
        });
    }

    /// Runs the tool or the prompt that the request names. `job` is called once the digests have been checked.
    fn run_named<D: Item + Listable + Shape>(
        &self,
        job: impl FnOnce(&Entry<D>) -> Result<Job, RpcError>,
    ) -> Result<Action, RpcError> {
        let (params, catalog) = (&self.request.params, &self.server().registry.catalog);
        let name = required_string(params.name, "name")?;
        match (params.meta.if_match, &self.client.era) {
            (Some(digests), Era::Stateless { .. }) => {
                let entry = digest_check::entry_if_match(catalog, &self.client, &name, digests)?;
                job(&entry).map(Action::SpawnChecked)
            }
            _ => job(&*catalog.entry(&name)?).map(Action::Spawn),
        }
    }

    fn call_job<D>(&self, entry: &Entry<D>) -> Result<Job, RpcError> {
        Ok(Job::Handler(Arc::clone(&entry.handler), Arguments::of(self.request)?))
    }

    /// A task if the server, the tool and the client all allow one, and otherwise an ordinary call.
    fn tool_job(&self, tool: &Entry<Tool>) -> Result<Job, RpcError> {
        // Made first, so that `arguments` that are no object are refused for a task too.
        let call = self.call_job(tool)?;
        let Some(host) = &self.server().tasks else { return Ok(call) };
        let (name, support) = (&tool.definition.name, tool.task_support());
        let task = TaskCall::accept(host, &self.client, name, support, &tool.handler, self.request.json)?;
        Ok(task.map_or(call, |task| Job::StartTask(Box::new(task))))
    }

    fn run_with_all_params(&self, handler: &Arc<Handler>) -> Action {
        Action::Spawn(Job::Handler(Arc::clone(handler), Arguments::InParams(0..self.request.json.len())))
    }

    fn list(&self, permit: &ReceivePermit, method: Method) -> Result<Action, RpcError> {
        let (server, cursor) = (self.server(), self.request.params.cursor.map(Cursor::parse).transpose()?);
        // `resources/list` may run handlers. The other lists can be large, so if the client is not
        // reading, they too go to a task, which waits for room in the outbox.
        if method == Method::ResourcesList || self.outbox.overflow().is_some() {
            return Ok(Action::Spawn(Job::List(Arc::clone(server), method, cursor.map(Box::new))));
        }
        let lists = Lists::new(permit, &server.registry, &server.config.settings, &self.client);
        lists.catalog_page(method, cursor.as_ref()).map(Action::Reply)
    }

    fn complete(&self) -> Result<Action, RpcError> {
        #[derive(serde::Deserialize)]
        struct WithReference {
            r#ref: Reference,
        }
        let registry = &self.server().registry;
        let handler = registry.completions().ok_or_else(|| RpcError::method_not_found(self.request.name))?;
        // A prompt that does not exist is an error. A malformed reference fails later, as bad arguments.
        if let Ok(WithReference { r#ref: Reference::Prompt { name } }) =
            serde_json::from_str(self.request.json)
        {
            registry.catalog.entry::<Prompt>(&name)?;
        }
        Ok(self.run_with_all_params(handler))
    }

    fn set_level(&self, _: &ReceivePermit) -> Result<Action, RpcError> {
        if let Era::Handshake { log_level } = &self.client.era {
            *lock(log_level) = parse_log_level(self.request.params.level.unwrap_or("null"))?;
        }
        Ok(self.empty_result())
    }

    fn change_subscription(&self, permit: &ReceivePermit, method: Method) -> Result<Action, RpcError> {
        let uri = required_string(self.request.params.uri, "uri")?;
        if let Some(subscription) = self.session.handshake.get().map(|handshake| &handshake.subscription) {
            match method {
                Method::Subscribe => {
                    subscription.subscribe(permit, &uri, self.session.peer.limits.subscriptions)?
                }
                _ => subscription.unsubscribe(permit, &uri),
            }
        }
        Ok(self.empty_result())
    }

    fn discover(&self, _: &ReceivePermit) -> Action {
        let config = &self.server().config;
        Action::Reply(self.client.era.write_result(Some(config.settings.list_cache), 256, |result| {
            result
                .value("supportedVersions", &config.supported_revisions())
                .value("capabilities", &config.advertisement(self.client.revision));
            if let Some(instructions) = &config.settings.instructions {
                result.value("instructions", instructions);
            }
        }))
    }

    fn empty_result(&self) -> Action {
        Action::Reply(self.client.era.write_result(None, 0, |_| {}))
    }

    fn server(&self) -> &Arc<ServerState> {
        &self.session.server
    }
}

impl Arguments {
    fn of(request: &ParsedRequest<'_>) -> Result<Self, RpcError> {
        let (all, json) = (request.json, request.params.arguments());
        if !json.starts_with('{') {
            return Err(RpcError::invalid_params("`arguments` must be an object"));
        }
        // `json` is a slice of `all`, unless it is the constant `{}` for absent arguments.
        let start = json.as_ptr().addr().wrapping_sub(all.as_ptr().addr());
        Ok(match start.checked_add(json.len()).filter(|end| *end <= all.len()) {
            Some(end) => Arguments::InParams(start..end),
            None => Arguments::Owned(json.to_owned()),
        })
    }
}

async fn list_page(
    server: &ServerState,
    request: &Arc<Request>,
    method: Method,
    cursor: Option<&Cursor>,
) -> Result<String, RpcError> {
    let lists = Lists::new(&request.permit, &server.registry, &server.config.settings, &request.client);
    match method {
        Method::ResourcesList => lists.resources_page(request, cursor).await,
        _ => lists.catalog_page(method, cursor),
    }
}
