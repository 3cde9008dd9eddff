//! The client's handlers for what a server asks of it. They are also its advertisement.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, Mutex, Weak};

use serde::Serialize;

use super::ClientBuilder;
use super::session::Session;
use crate::capability::path;
use crate::capability::set::members_of;
use crate::caps::{
    Elicitation, ElicitationForm, ElicitationUrl, Roots, RootsListChanged, SamplingContext, SamplingTools,
};
use crate::connection::{BoxFuture, lock, write_notification};
use crate::extension::{self, Extension, ExtensionNotification, Listener};
use crate::negotiation::{Gate, Refusal, capabilities};
use crate::protocol::method::Method;
use crate::protocol::{
    CreateMessageParams, CreateMessageResult, ElicitAction, ElicitFormParams, ElicitParams, ElicitResult,
    ElicitUrlParams, ListRootsResult, Object, RawJson, Root, RpcError, Shape, from_peer,
};
use crate::revision::Revision;
use crate::{Capability, CapabilityInfo, CapabilitySet, ClientSide, Provable, Role, SubsetOf, caps};

type Handler<A, R> = Arc<dyn Fn(A) -> BoxFuture<Result<R, RpcError>> + Send + Sync>;

#[derive(Clone, Default)]
pub(super) struct Answers {
    sampling: Option<Handler<CreateMessageParams, CreateMessageResult>>,
    sampling_features: Vec<CapabilityInfo>,
    form: Option<Handler<ElicitFormParams, ElicitResult>>,
    url: Option<Handler<ElicitUrlParams, ElicitAction>>,
    roots: Option<Handler<(), Vec<Root>>>,
    pub roots_notifier: Option<RootsNotifier>,
    /// The members of the extensions' markers, and their settings.
    extensions: Vec<CapabilityInfo>,
    settings: BTreeMap<&'static str, Object>,
    pub listeners: HashMap<&'static str, Listener>,
}

/// Tells servers that the client's roots have changed. Only
/// [`on_changing_roots`](ClientBuilder::on_changing_roots) makes one, which advertises
/// `roots.listChanged`.
#[derive(Clone)]
pub struct RootsNotifier {
    sessions: Arc<Mutex<Vec<Weak<Session>>>>,
}

/// `SamplingTools`, `SamplingContext`, or both in a tuple.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a set of sub-flags of `sampling`",
    label = "use `SamplingTools`, `SamplingContext`, or both in a tuple; other capabilities have handlers of their own"
)]
pub trait SamplingFeatures: SubsetOf<(SamplingTools, SamplingContext)> {}

#[diagnostic::do_not_recommend]
impl<T: SubsetOf<(SamplingTools, SamplingContext)>> SamplingFeatures for T {}

/// Why a server's request is not answered by a handler.
pub(super) enum Unanswered {
    /// The code is the one that the specification gives.
    Refused(i64, Refusal),
    Invalid(RpcError),
}

impl<P, V> ClientBuilder<P, V> {
    /// Answers `sampling/createMessage`, and so advertises `sampling`.
    ///
    /// If the user says no, return an error with the code [`RpcError::USER_REJECTED`].
    pub fn on_sampling<F>(self, handler: impl Fn(CreateMessageParams) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<CreateMessageResult, RpcError>> + Send + 'static,
    {
        self.on_sampling_with((), handler)
    }

    /// As [`on_sampling`](Self::on_sampling), for a handler that also honours tools, context, or
    /// both: `on_sampling_with(SamplingTools, handler)`.
    pub fn on_sampling_with<T: SamplingFeatures, F>(
        mut self,
        _features: T,
        handler: impl Fn(CreateMessageParams) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<CreateMessageResult, RpcError>> + Send + 'static,
    {
        self.config.answers.sampling = Some(boxed(handler));
        self.config.answers.sampling_features = members_of::<(caps::Sampling, T)>();
        self
    }

    /// Shows a server's forms to the user, and so advertises `elicitation.form`.
    pub fn on_elicitation_form<F>(
        mut self,
        handler: impl Fn(ElicitFormParams) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<ElicitResult, RpcError>> + Send + 'static,
    {
        self.config.answers.form = Some(boxed(handler));
        self
    }

    /// Offers a server's URLs to the user, and so advertises `elicitation.url`.
    pub fn on_elicitation_url<F>(
        mut self,
        handler: impl Fn(ElicitUrlParams) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<ElicitAction, RpcError>> + Send + 'static,
    {
        self.config.answers.url = Some(boxed(handler));
        self
    }

    /// Answers `roots/list`, and so advertises `roots`.
    pub fn on_roots<F>(mut self, handler: impl Fn() -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Vec<Root>, RpcError>> + Send + 'static,
    {
        self.config.answers.roots = Some(boxed(move |()| handler()));
        self.config.answers.roots_notifier = None;
        self
    }

    /// As [`on_roots`](Self::on_roots), for roots that change. It also advertises
    /// `roots.listChanged`, which promises a call of [`RootsNotifier::notify`] for each change.
    pub fn on_changing_roots<F>(
        self,
        handler: impl Fn() -> F + Send + Sync + 'static,
    ) -> (Self, RootsNotifier)
    where
        F: Future<Output = Result<Vec<Root>, RpcError>> + Send + 'static,
    {
        let (mut builder, notifier) = (self.on_roots(handler), RootsNotifier { sessions: Arc::default() });
        builder.config.answers.roots_notifier = Some(notifier.clone());
        (builder, notifier)
    }
}

#[rustfmt::skip] // A `where` on its own line adds three lines to each error that quotes it.
impl<P, V> ClientBuilder<P, V> {
    /// Advertises one of the client's extensions with these settings.
    ///
    /// # Errors
    ///
    /// If they do not serialize as a JSON object.
    pub fn extension<X: Extension + Provable<ClientSide, V>>(mut self, settings: &X::Settings) -> Result<Self, serde_json::Error> {
        self.config.answers.settings.insert(X::NAME, RawJson::new(settings)?.parse()?);
        self.config.answers.extensions.extend(members_of::<X>());
        Ok(self)
    }

    /// Receives an extension's notification, and so advertises that extension.
    ///
    /// `handler` runs on the task that reads the connection, in order of arrival. It must not block.
    pub fn on_notification<N: ExtensionNotification>(mut self, handler: impl Fn(N) + Send + Sync + 'static) -> Self where N::Capability: Provable<ClientSide, V> {
        let answers = &mut self.config.answers;
        answers.listeners.insert(N::METHOD.as_str(), extension::listener(handler));
        answers.extensions.extend(members_of::<N::Capability>());
        self
    }
}

fn boxed<A, R, F>(handler: impl Fn(A) -> F + Send + Sync + 'static) -> Handler<A, R>
where
    F: Future<Output = Result<R, RpcError>> + Send + 'static,
{
    Arc::new(move |params| Box::pin(handler(params)))
}

impl Answers {
    /// The `capabilities` object for `revision`, with only what is `allowed`.
    pub(super) fn advertisement(
        &self,
        revision: Revision,
        also: &[CapabilityInfo],
        allowed: impl Fn(&str) -> bool,
    ) -> Object {
        fn when<X: CapabilitySet, T>(handler: Option<&T>) -> Vec<CapabilityInfo> {
            handler.map(|_| members_of::<X>()).unwrap_or_default()
        }
        let installed = [
            when::<ElicitationForm, _>(self.form.as_ref()),
            when::<ElicitationUrl, _>(self.url.as_ref()),
            when::<Roots, _>(self.roots.as_ref()),
            when::<RootsListChanged, _>(self.roots_notifier.as_ref()),
        ];
        let members =
            installed.iter().flatten().chain(&self.sampling_features).chain(&self.extensions).chain(also);
        let usable = members.filter(|member| member.exists_in(revision) && allowed(member.name()));
        let mut paths: BTreeSet<_> = usable.map(CapabilityInfo::name).collect();
        // Alone, `elicitation` would say that there are forms, and an empty map would say nothing.
        let has_child = |paths: &BTreeSet<&str>, name| {
            paths.iter().any(|other| path::ancestors(other).any(|above| above == name))
        };
        for name in [Elicitation::NAME, caps::ClientExtensions::NAME, caps::ClientExperimental::NAME] {
            if !has_child(&paths, name) {
                paths.remove(name);
            }
        }
        if revision < Revision::V2025_11_25 {
            paths.remove(ElicitationForm::NAME);
        }
        capabilities::write(Role::Client, paths, |name| self.settings.get(name).cloned())
    }

    /// Checks one of the server's requests. The handler does not run until the future is polled.
    pub(super) fn prepare(
        &self,
        gate: Gate<'_>,
        revision: Revision,
        method: Method,
        params: &str,
    ) -> Result<BoxFuture<Result<String, RpcError>>, Unanswered> {
        gate.method(method, Role::Server)
            .map_err(|refusal| Unanswered::Refused(RpcError::METHOD_NOT_FOUND, refusal))?;
        let require = |name| {
            gate.capability(Role::Client, name)
                .map_err(|refusal| Unanswered::Refused(RpcError::INVALID_PARAMS, refusal))
        };
        let invalid = |error| Unanswered::Invalid(RpcError::invalid_params(error));
        let answer = match method {
            Method::RootsList => {
                self.roots.clone().map(|handler| run(handler, (), revision, ListRootsResult::new))
            }
            Method::CreateMessage => {
                let mut params: CreateMessageParams = from_peer(params).map_err(invalid)?;
                // A client without `sampling.context` may ignore the field, so the handler never sees it.
                if params.needs(revision).any(|name| name == SamplingContext::NAME)
                    && require(SamplingContext::NAME).is_err()
                {
                    params.include_context = None;
                }
                params.needs(revision).try_for_each(require)?;
                params
                    .check_tool_results()
                    .map_err(|fault| Unanswered::Invalid(RpcError::invalid_params(fault)))?;
                self.sampling.clone().map(|handler| run(handler, params, revision, |result| result))
            }
            Method::Elicit => {
                let params: ElicitParams = from_peer(params).map_err(invalid)?;
                require(params.needs())?;
                match params {
                    ElicitParams::Form(params) => {
                        self.form.clone().map(|handler| run(handler, params, revision, |result| result))
                    }
                    ElicitParams::Url(params) => {
                        self.url.clone().map(|handler| run(handler, params, revision, ElicitResult::new))
                    }
                }
            }
            _ => None,
        };
        answer.ok_or_else(|| Unanswered::Invalid(RpcError::method_not_found(method.name())))
    }
}

fn run<A: Send + 'static, R: 'static, W: Serialize + Shape + 'static>(
    handler: Handler<A, R>,
    params: A,
    revision: Revision,
    to_wire: fn(R) -> W,
) -> BoxFuture<Result<String, RpcError>> {
    Box::pin(async move {
        let mut result = to_wire(handler(params).await?);
        result.shape(revision);
        serde_json::to_string(&result).map_err(RpcError::internal)
    })
}

impl RootsNotifier {
    /// Tells each connected server that it should list the roots again. From 2026-07-28 there is
    /// nothing to tell: a server asks whenever it needs them.
    pub fn notify(&self) {
        let sessions: Vec<_> = lock(&self.sessions).iter().filter_map(Weak::upgrade).collect();
        for session in sessions {
            if Gate::new(&session.state().record, &[]).method(Method::RootsChanged, Role::Client).is_ok() {
                session
                    .peer
                    .outbox
                    .push_notice(|bytes| write_notification(bytes, Method::RootsChanged.name(), |_| {}));
            }
        }
    }

    pub(super) fn attach(&self, session: &Arc<Session>) {
        let mut sessions = lock(&self.sessions);
        sessions.retain(|session| session.strong_count() > 0);
        sessions.push(Arc::downgrade(session));
    }
}

impl std::fmt::Debug for RootsNotifier {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("RootsNotifier").finish_non_exhaustive()
    }
}
