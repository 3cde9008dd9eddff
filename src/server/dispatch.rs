//! Takes a request from a negotiated client through the gate to what answers it.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use super::entry::{Entry, Handler};
use super::request::{Params, Request, required_text};
use super::session::{ClientView, Receiving};
use super::subscribers::{Seat, Subscriber};
use crate::Role;
use crate::capability::set::members_of;
use crate::caps::ClientTasksExtension;
use crate::connection::{Incoming, Members, Responder, lock};
use crate::negotiation::{ItemKind, Reason, Refusal};
use crate::protocol::method::Method;
use crate::protocol::{LogLevel, RawJson, Reference, ResultType, RpcError, SubscriptionFilter, meta_key};
use crate::text::Escaped;

/// The longest URI that can be subscribed to. It is kept for as long as the subscription.
const MAX_URI_BYTES: usize = 8 << 10;

/// How a request is to be answered.
enum Plan {
    Reply(String),
    /// Run a handler with these arguments.
    Run(Arc<dyn HasHandler>, Arguments),
    List(Method, usize),
    ListResources(usize),
    Listen(Box<SubscriptionFilter>),
}

enum Arguments {
    /// A range of the request's parameters.
    Within(std::ops::Range<usize>),
    Made(String),
}

trait HasHandler: Send + Sync {
    fn handler(&self) -> &Handler;
}

impl<D: Send + Sync> HasHandler for Entry<D> {
    fn handler(&self) -> &Handler {
        &self.handler
    }
}

impl Receiving<'_> {
    pub(super) fn dispatch(
        &self,
        client: Arc<ClientView>,
        name: &str,
        method: Option<Method>,
        (text, params): (&str, &Params<'_>),
        responder: Responder,
    ) {
        let meta = params.meta;
        let log_level = meta.log_level.filter(|_| !client.revision.has_handshake()).map(level).transpose();
        let (plan, log_level) = match log_level
            .and_then(|log_level| Ok((self.plan(&client, name, method, text, params)?, log_level)))
        {
            Ok((Plan::Reply(result), _)) => return responder.reply(Ok(&result)),
            // A list can be large, so for a client that reads nothing it waits its turn like a handler.
            Ok((Plan::List(method, start), _)) if !responder.is_backed_up() => {
                return responder.reply(self.session.core.list(&client, method, start).as_deref());
            }
            Err(error) => return responder.reply(Err(&client.fit(error))),
            Ok(planned) => planned,
        };
        let is_retry = (params.input_responses.is_some() || params.request_state.is_some())
            && method.is_some_and(Method::may_require_input);
        let is_token = |token: &&str| {
            token.len() <= 1024 && token.starts_with(|c: char| c == '"' || c == '-' || c.is_ascii_digit())
        };
        let request = |incoming: Arc<Incoming>| Request {
            core: Arc::clone(&self.session.core),
            client,
            incoming,
            origin: self.origin.clone(),
            method,
            params: text.to_owned(),
            progress_token: meta.progress_token.filter(is_token).map(ToOwned::to_owned),
            log_level,
            last_progress: Mutex::new(f64::NEG_INFINITY),
            inputs: Mutex::default(),
        };
        let subscriptions = match &plan {
            Plan::Listen(filter) => filter.resource_subscriptions.as_ref().map_or(0, Vec::len).max(1),
            _ => 0,
        };
        let may_acknowledge = subscriptions > 0 && !responder.is_backed_up();
        responder.spawn(subscriptions, |incoming| {
            let request = Arc::new(request(incoming));
            // Seated here and not in the task, so that a request that follows this one cannot be missed.
            let seat = match &plan {
                Plan::Listen(filter) if may_acknowledge => Some(Box::new(request.listen(filter))),
                _ => None,
            };
            move || async move {
                match plan {
                    Plan::Run(entry, Arguments::Within(range)) => {
                        request.run(entry.handler(), &request.params[range], is_retry).await
                    }
                    Plan::Run(entry, Arguments::Made(json)) => {
                        Box::pin(request.run(entry.handler(), &json, is_retry)).await
                    }
                    Plan::List(method, start) => request.core.list(&request.client, method, start),
                    Plan::ListResources(start) => Box::pin(request.list_resources(start)).await,
                    Plan::Reply(result) => Ok(result),
                    Plan::Listen(filter) => {
                        let _seat = seat.unwrap_or_else(|| Box::new(request.listen(&filter)));
                        request.incoming.peer.closed().await;
                        Ok(request.end_of_subscription())
                    }
                }
            }
        });
    }

    fn plan(
        &self,
        client: &ClientView,
        name: &str,
        method: Option<Method>,
        text: &str,
        params: &Params<'_>,
    ) -> Result<Plan, RpcError> {
        let (core, gate, revision) = (&self.session.core, client.gate(), client.revision);
        let not_here = |refusal| {
            RpcError::new(
                RpcError::METHOD_NOT_FOUND,
                format_args!("`{}` is not available: {refusal}", Escaped::new(name)),
            )
        };
        let Some(method) = method.filter(|method| !method.is_notification()) else {
            let entry = core.settings.requests.get(name).ok_or_else(|| RpcError::method_not_found(name))?;
            entry
                .definition
                .iter()
                .try_for_each(|need| gate.requirement_of(Role::Server, need))
                .map_err(not_here)?;
            client.check_required()?;
            return Ok(Plan::Run(entry.clone(), Arguments::Within(0..text.len())));
        };
        gate.method(method, Role::Client).map_err(not_here)?;
        // Any client may learn what the server is, and so why it is refused.
        if method != Method::Discover {
            client.check_required()?;
        }
        let done = || Plan::Reply(core.result(revision, None, 0, |_| {}));
        match method {
            Method::ToolsCall => {
                let name = required_text(params.name, "name")?;
                let entry =
                    core.shared.catalog().tools.get(&*name).cloned().ok_or_else(|| unknown("tool", &name))?;
                Ok(Plan::Run(entry, arguments(text, params)?))
            }
            Method::PromptsGet => {
                let name = required_text(params.name, "name")?;
                let entry = core
                    .shared
                    .catalog()
                    .prompts
                    .get(&*name)
                    .cloned()
                    .ok_or_else(|| unknown("prompt", &name))?;
                Ok(Plan::Run(entry, arguments(text, params)?))
            }
            Method::ResourcesRead => self.find_resource(&required_text(params.uri, "uri")?),
            Method::ToolsList | Method::PromptsList | Method::TemplatesList => {
                Ok(Plan::List(method, start(params)?))
            }
            Method::ResourcesList => start(params).map(Plan::ListResources),
            Method::Complete => {
                let entry =
                    core.settings.completions.clone().ok_or_else(|| RpcError::method_not_found(name))?;
                self.check_reference(text)?;
                Ok(Plan::Run(entry, Arguments::Within(0..text.len())))
            }
            Method::SetLevel => {
                *lock(&client.log_level) = level(params.level.unwrap_or("null"))?;
                Ok(done())
            }
            Method::Subscribe | Method::Unsubscribe => {
                self.subscribe(&required_text(params.uri, "uri")?, method).map(|()| done())
            }
            Method::Listen => self.accept_filter(client, params).map(Box::new).map(Plan::Listen),
            Method::Discover => {
                Ok(Plan::Reply(core.result(revision, Some(core.settings.cache), 256, |result| {
                    result
                        .value("supportedVersions", &core.supported())
                        .value("capabilities", &core.advertisement(revision));
                    core.settings.instructions.iter().for_each(|text| _ = result.value("instructions", text));
                })))
            }
            _ => Err(RpcError::method_not_found(name)),
        }
    }

    fn find_resource(&self, uri: &str) -> Result<Plan, RpcError> {
        let catalog = self.session.core.shared.catalog();
        if let Some(entry) = catalog.resources.get(uri) {
            return Ok(Plan::Run(entry.clone(), Arguments::Made(String::new())));
        }
        let mut matches = catalog
            .templates
            .iter()
            .filter_map(|entry| Some((entry, entry.definition.template.matches(uri)?)));
        let (entry, values) = matches.next().ok_or_else(|| RpcError::resource_not_found(uri))?;
        Ok(Plan::Run(entry.clone(), Arguments::Made(RawJson::from(values).to_string())))
    }

    fn check_reference(&self, text: &str) -> Result<(), RpcError> {
        #[derive(serde::Deserialize)]
        struct Params {
            r#ref: Reference,
        }
        let catalog = self.session.core.shared.catalog();
        match serde_json::from_str(text) {
            Ok(Params { r#ref: Reference::Prompt { name } }) if !catalog.prompts.contains_key(&name) => {
                Err(unknown("prompt", &name))
            }
            _ => Ok(()),
        }
    }

    fn subscribe(&self, uri: &str, method: Method) -> Result<(), RpcError> {
        let most = self.session.core.settings.limits.subscriptions;
        let change = |uris: &mut HashSet<String>| match method {
            Method::Subscribe if !uris.contains(uri) => {
                check_uris(uris.len() + 1, [uri], most).map(|()| _ = uris.insert(uri.to_owned()))
            }
            Method::Subscribe => Ok(()),
            _ => Ok(_ = uris.remove(uri)),
        };
        self.session
            .handshake
            .get()
            .and_then(|handshake| handshake.seat.change_uris(change))
            .unwrap_or(Ok(()))
    }

    /// The part of what was asked for that the server advertises.
    fn accept_filter(
        &self,
        client: &ClientView,
        params: &Params<'_>,
    ) -> Result<SubscriptionFilter, RpcError> {
        let asked: SubscriptionFilter = serde_json::from_str(params.notifications.unwrap_or("null"))
            .map_err(|_| {
                RpcError::invalid_params("`notifications` must be an object that says what to listen for")
            })?;
        let lacks = |name: &&str| client.gate().capability(Role::Client, name).is_err();
        let needed =
            members_of::<ClientTasksExtension>().into_iter().map(|member| member.name()).filter(lacks);
        let unmet: Vec<_> =
            needed.map(|name| Refusal::new(ItemKind::Capability, name, Reason::NotAdvertised)).collect();
        if asked.task_ids.is_some() && !unmet.is_empty() {
            return Err(client.refuse(&unmet));
        }
        let sends = |method| client.gate().method(method, Role::Server).is_ok();
        let mut agreed = SubscriptionFilter::new();
        agreed.tools_list_changed = asked.tools_list_changed.filter(|on| *on && sends(Method::ToolsChanged));
        agreed.prompts_list_changed =
            asked.prompts_list_changed.filter(|on| *on && sends(Method::PromptsChanged));
        agreed.resources_list_changed =
            asked.resources_list_changed.filter(|on| *on && sends(Method::ResourcesChanged));
        agreed.resource_subscriptions =
            asked.resource_subscriptions.filter(|_| sends(Method::ResourceUpdated));
        let uris = agreed.resource_subscriptions.as_deref().unwrap_or_default();
        check_uris(
            uris.len(),
            uris.iter().map(String::as_str),
            self.session.core.settings.limits.subscriptions,
        )?;
        Ok(agreed)
    }
}

impl Request {
    /// The result with which the server ends a subscription.
    fn end_of_subscription(&self) -> String {
        Members::text(256, |result| {
            result.value("resultType", &ResultType::Complete).object("_meta", |meta| {
                meta.merge(&self.core.result_meta).value(meta_key::SUBSCRIPTION_ID, &self.incoming.id);
            });
        })
    }

    fn listen(&self, filter: &SubscriptionFilter) -> Seat {
        let lists = [
            (filter.tools_list_changed, Method::ToolsChanged),
            (filter.prompts_list_changed, Method::PromptsChanged),
            (filter.resources_list_changed, Method::ResourcesChanged),
        ];
        let subscriber = Subscriber {
            outbox: self.incoming.outbox.clone(),
            tag: Some(RawJson::of(&self.incoming.id)),
            lists: lists.into_iter().filter_map(|(on, method)| on.map(|_| method)).collect(),
            uris: filter.resource_subscriptions.iter().flatten().cloned().collect(),
        };
        Seat::take(&self.core.shared, subscriber, |subscriber| {
            subscriber.send(Method::Acknowledged, |params| _ = params.value("notifications", filter));
        })
    }
}

fn check_uris<'a>(
    count: usize,
    uris: impl IntoIterator<Item = &'a str>,
    most: usize,
) -> Result<(), RpcError> {
    if count > most || uris.into_iter().any(|uri| uri.len() > MAX_URI_BYTES) {
        let message = format_args!(
            "a client may subscribe to {most} resources, with URIs of at most {MAX_URI_BYTES} bytes"
        );
        return Err(RpcError::invalid_params(message));
    }
    Ok(())
}

fn arguments(text: &str, params: &Params<'_>) -> Result<Arguments, RpcError> {
    let json = params.arguments();
    if !json.starts_with('{') {
        return Err(RpcError::invalid_params("`arguments` must be an object"));
    }
    // Unless it is the default, `json` was borrowed from `text`.
    let start = json.as_ptr().addr().wrapping_sub(text.as_ptr().addr());
    Ok(match start.checked_add(json.len()).filter(|end| *end <= text.len()) {
        Some(end) => Arguments::Within(start..end),
        None => Arguments::Made(json.to_owned()),
    })
}

/// A cursor is the position of the page's first item.
fn start(params: &Params<'_>) -> Result<usize, RpcError> {
    let Some(cursor) = params.cursor else { return Ok(0) };
    required_text(Some(cursor), "cursor")?.parse().map_err(|_| super::lists::bad_cursor())
}

fn level(json: &str) -> Result<LogLevel, RpcError> {
    serde_json::from_str(json).map_err(|_| {
        RpcError::invalid_params("a log level is a name of syslog's, from `debug` to `emergency`")
    })
}

fn unknown(kind: &str, name: &str) -> RpcError {
    RpcError::invalid_params(format_args!(
        "there is no {kind} `{}`; list the {kind}s to see their names",
        Escaped::new(name)
    ))
}
