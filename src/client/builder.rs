//! The choices that are made before connecting.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

use super::api::Client;
use super::catalog::{Approval, Approver};
use super::connect::{ConnectError, Connector, Options};
use super::handlers::{Handler, RootsNotifier};
use super::negotiated::{Connecting, Negotiated};
use super::session::Config;
use crate::capability::revision::RevisionRange;
use crate::capability::set::members_of;
use crate::capability::{Invariant, Sealed};
use crate::caps::bounds::BuiltIn;
use crate::caps::{Sampling, SamplingContext, SamplingTools};
use crate::connection::Listener;
use crate::extension::{Extension, ExtensionNotification};
use crate::negotiation::Requirement;
use crate::protocol::{
    CreateMessageParams, CreateMessageResult, ElicitAction, ElicitFormParams, ElicitResult, ElicitUrlParams,
    Implementation, RawJson, Root, RpcError,
};
use crate::revision::{DefaultRevisions, Revisions};
use crate::transport::Target;
use crate::{ClientSide, Contract, Limits, Policy, Provable, ServerSide, SubsetOf};

/// Sets up a [`Client`]. `P` is [`NoPolicy`] until a policy is chosen, and `V` is the
/// revisions that will be accepted.
///
/// It can be cloned, to connect to several servers alike.
///
/// ```no_run
/// use std::time::Duration;
///
/// use mcp_typestate::caps::Tools;
/// use mcp_typestate::protocol::Root;
/// use mcp_typestate::{Client, Policy};
///
/// # async fn run() -> Result<(), mcp_typestate::Error> {
/// let client: Client<Tools> = Client::builder("indexer", "1.0")
///     .policy(Policy::allow_tools(["search"]))
///     .timeout(Duration::from_secs(10))
///     .on_roots(|| async { Ok(vec![Root::new("file:///srv/docs")]) }) // and so it advertises `roots`
///     .connect(std::process::Command::new("notes_server"))
///     .await?;
/// # Ok(()) }
/// ```
#[must_use]
pub struct ClientBuilder<P = NoPolicy, V = DefaultRevisions> {
    config: Config,
    approver: Option<Approver>,
    policy: P,
    revisions: Invariant<V>,
}

/// The state of a [`ClientBuilder`] that has not been given a policy, and so cannot connect.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct NoPolicy;

/// The state of a [`ClientBuilder`] that can connect.
#[diagnostic::on_unimplemented(
    message = "this client cannot connect, because no policy has been chosen",
    label = "for a contract, use `connect_contract`, which enforces its lock; otherwise call `.policy(..)` first",
    note = "a policy is a lock's `policy()`, or `Policy::allow_tools([..])`; with no lock, `Policy::allow_all()` trusts the server"
)]
pub trait PolicyChosen: BuiltIn + Into<Policy> {}

#[diagnostic::do_not_recommend]
impl Sealed for Policy {}

#[diagnostic::do_not_recommend]
impl PolicyChosen for Policy {}

/// The state of a [`ClientBuilder`] that has chosen neither a policy nor a revision.
#[diagnostic::on_unimplemented(
    message = "a contract brings its own policy and revision, and this builder has chosen one",
    label = "remove `.policy(..)` and `.revision::<..>()`, or use `connect` with the contract's parts"
)]
pub trait LeftToContract: BuiltIn {}

#[diagnostic::do_not_recommend]
impl Sealed for (NoPolicy, DefaultRevisions) {}

#[diagnostic::do_not_recommend]
impl LeftToContract for (NoPolicy, DefaultRevisions) {}

/// `SamplingTools`, `SamplingContext`, or both in a tuple.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a set of sub-flags of `sampling`",
    label = "use `SamplingTools`, `SamplingContext`, or both in a tuple; other capabilities have handlers of their own"
)]
pub trait SamplingFeatures: SubsetOf<(SamplingTools, SamplingContext)> {}

#[diagnostic::do_not_recommend]
impl<T: SubsetOf<(SamplingTools, SamplingContext)>> SamplingFeatures for T {}

impl Client<()> {
    /// Begins a client that introduces itself by `name` and `version`.
    pub fn builder(name: impl Into<String>, version: impl Into<String>) -> ClientBuilder {
        let config = Config::new(Implementation::new(name, version));
        ClientBuilder { config, approver: None, policy: NoPolicy, revisions: PhantomData }
    }
}

impl<P, V> ClientBuilder<P, V> {
    /// Says what the client may use. There is no connecting without it.
    #[rustfmt::skip] // An error quotes the next line, with its comment.
    pub fn policy(self, policy: Policy) -> ClientBuilder<Policy, V> { // for a lock, pass its `policy()`
        ClientBuilder { config: self.config, approver: self.approver, policy, revisions: PhantomData }
    }

    /// Accepts only the revisions `W`: one, or a range.
    #[rustfmt::skip] // An error quotes the next line, with its comment.
    pub fn revision<W: Revisions>(self) -> ClientBuilder<P, W> { // `W` is a type, as in `revision::<V2025_11_25>()`
        ClientBuilder {
            config: self.config,
            approver: self.approver,
            policy: self.policy,
            revisions: PhantomData,
        }
    }

    /// Replaces how the client introduces itself, to add a title or icons.
    pub fn info(mut self, info: Implementation) -> Self {
        self.config.info = info;
        self
    }

    /// How long a call may take unless it says otherwise, and how long the handshake may: 60 s.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.config.timeout = timeout;
        self
    }

    /// How long to wait for `server/discover` before trying `initialize`: 3 s, and at most half of
    /// [`timeout`](Self::timeout). A command that ignores the probe or crashes on it is not
    /// probed again by this process for five minutes.
    pub fn probe_timeout(mut self, timeout: Duration) -> Self {
        self.config.probe_timeout = Some(timeout);
        self
    }

    /// Begins with `initialize`, for a server that cannot cope with `server/discover`. A server that
    /// answers that it has no handshake is still discovered.
    pub fn skip_probe(mut self) -> Self {
        self.config.probe_timeout = None;
        self
    }

    /// How long connecting waits for a tool, prompt or resource that is locked or required, and is not
    /// listed yet: 2 s. Only a server that advertises `listChanged` for that list is waited for.
    pub fn late_items_timeout(mut self, timeout: Duration) -> Self {
        self.config.late_items_timeout = timeout;
        self
    }

    /// Trusts a list of tools, prompts or templates for at least this long, whatever its `ttlMs` says: 0 s.
    ///
    /// From 2026-07-28, most servers say 0, and a call under a lock is then preceded by a listing. With this
    /// it is not, but a tool that changes unannounced can be called until the interval ends. A change that
    /// is announced still counts at once. Our own server checks each call itself, and needs no such setting.
    pub fn min_list_ttl(mut self, interval: Duration) -> Self {
        self.config.min_list_ttl = interval;
        self
    }

    /// Replaces the bounds on what the server can make this client hold.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.config.limits = limits;
        self
    }

    /// Checks each tool's structured result against the `outputSchema` of its approved definition or, if
    /// it has no approved definition, of the one that was last listed.
    ///
    /// A result that does not fit gives [`Error::InvalidReply`](crate::Error::InvalidReply).
    #[cfg(feature = "validation")]
    pub fn validate_results(mut self) -> Self {
        self.config.validates_results = true;
        self
    }

    /// Lets `inject` add to the `_meta` of each request, to carry `traceparent`, `tracestate` and `baggage`.
    ///
    /// It is given the request's span or, if no subscriber wants that, the current one. A key that a
    /// call sets with [`Call::meta`](super::Call::meta) wins.
    pub fn inject_trace_context(
        mut self,
        inject: impl Fn(&tracing::Span, &mut crate::protocol::Object) + Send + Sync + 'static,
    ) -> Self {
        self.config.inject_trace_context = Some(Arc::new(inject));
        self
    }

    /// Asks `approve` about each tool or prompt that is neither allowed nor declined, and about each
    /// tool that has changed: when connecting, and whenever a list changes.
    ///
    /// An answer holds for that definition, for this session. An item stays withheld while the
    /// question is open, and other calls go on. A listing waits for the answers, so `approve` must
    /// not list through this client. Capabilities are not asked about.
    pub fn ask_approval<F>(mut self, approve: impl Fn(Approval) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = bool> + Send + 'static,
    {
        self.approver = Some(Arc::new(move |approval| Box::pin(approve(approval))));
        self
    }
}

#[rustfmt::skip] // A `where` on its own line adds three lines to each error that quotes it.
impl<P, V> ClientBuilder<P, V> {
    /// Takes the server to have advertised the capabilities `T`, whether it does or not.
    ///
    /// This is for a server that is known to serve what it forgets to advertise. It makes the proof
    /// rest on your word, and the record says so. The revision and the policy still apply.
    pub fn dangerously_assume_advertised<T: Provable<ServerSide, V>>(mut self) -> Self {
        let members = members_of::<T>().into_iter().filter(|member| member.pinned_tool().is_none());
        self.config.assumed.extend(members.map(|member| member.name().to_owned()));
        self
    }
}

impl<P, V> ClientBuilder<P, V> {
    /// Answers `sampling/createMessage`, and so advertises `sampling`.
    ///
    /// If the user says no, return an error with the code [`RpcError::USER_REJECTED`].
    pub fn on_sampling<F>(self, handler: impl Fn(CreateMessageParams) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<CreateMessageResult, RpcError>> + Send + 'static, // as from `async { Ok(..) }`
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
        F: Future<Output = Result<CreateMessageResult, RpcError>> + Send + 'static, // as from `async { Ok(..) }`
    {
        self.config.handlers.sampling = Some(Handler::new(handler));
        self.config.handlers.sampling_features = members_of::<(Sampling, T)>();
        self
    }

    /// Shows a server's forms to the user, and so advertises `elicitation.form`.
    pub fn on_elicitation_form<F>(
        mut self,
        handler: impl Fn(ElicitFormParams) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<ElicitResult, RpcError>> + Send + 'static, // as from `async { Ok(..) }`
    {
        self.config.handlers.form = Some(Handler::new(handler));
        self
    }

    /// Offers a server's URLs to the user, and so advertises `elicitation.url`.
    pub fn on_elicitation_url<F>(
        mut self,
        handler: impl Fn(ElicitUrlParams) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<ElicitAction, RpcError>> + Send + 'static, // as from `async { Ok(..) }`
    {
        self.config.handlers.url = Some(Handler::new(handler));
        self
    }

    /// Answers `roots/list`, and so advertises `roots`.
    pub fn on_roots<F>(mut self, handler: impl Fn() -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Vec<Root>, RpcError>> + Send + 'static, // as from `async { Ok(..) }`
    {
        self.config.handlers.set_roots(Handler::new(move |()| handler()));
        self
    }

    /// As [`on_roots`](Self::on_roots), for roots that change. It also advertises
    /// `roots.listChanged`, which promises a call of [`RootsNotifier::notify`] for each change.
    pub fn on_changing_roots<F>(
        self,
        handler: impl Fn() -> F + Send + Sync + 'static,
    ) -> (Self, RootsNotifier)
    where
        F: Future<Output = Result<Vec<Root>, RpcError>> + Send + 'static, // as from `async { Ok(..) }`
    {
        let mut builder = self.on_roots(handler);
        let notifier = builder.config.handlers.new_roots_notifier();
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
        self.config.handlers.extension_settings.insert(X::NAME, RawJson::new(settings)?.parse()?);
        self.config.handlers.extensions.extend(members_of::<X>());
        Ok(self)
    }

    /// Receives an extension's notification, and so advertises that extension.
    ///
    /// `handler` runs on the task that reads the connection, in order of arrival. It must not block.
    pub fn on_notification<N: ExtensionNotification>(mut self, handler: impl Fn(N) + Send + Sync + 'static) -> Self where N::Capability: Provable<ClientSide, V> {
        let handlers = &mut self.config.handlers;
        handlers.listeners.insert(N::METHOD.as_str(), Listener::new(handler));
        handlers.extensions.extend(members_of::<N::Capability>());
        self
    }
}

#[rustfmt::skip] // A `where` on its own line adds three lines to each error that quotes it.
impl<P, V: Revisions> ClientBuilder<P, V> {
    /// Connects, negotiates, and proves that the server has the capabilities `S`.
    ///
    /// If it fails, the error lists all that is missing, and a child process has been ended.
    pub fn connect<S: Provable<ServerSide, V>>( // name the set, as in `connect::<(Tools, Prompts)>(..)`
        self,
        target: impl Into<Target>, // a `Command`, an `Http`, or the `in_memory()` of a server or a mock
    ) -> Connecting<Result<Client<S, V>, ConnectError>> where P: PolicyChosen {
        let connecting = Connector::connect(self.into_options(), Requirement::of_server::<S>(), target.into());
        Connecting::new(async { Ok(Client::connected(&connecting.await?)) })
    }

    /// The first half of [`connect`](Self::connect): agrees a revision and learns what the server advertises.
    pub fn negotiate(
        self,
        target: impl Into<Target>, // a `Command`, an `Http`, or the `in_memory()` of a server or a mock
    ) -> Connecting<Result<Negotiated<V>, ConnectError>> where P: PolicyChosen {
        let negotiating = Connector::negotiate(self.into_options(), Vec::new(), target.into());
        Connecting::new(async { negotiating.await.map(Negotiated::new) })
    }

    fn into_options(self) -> Options where P: PolicyChosen {
        Options { config: self.config, approver: self.approver, policy: self.policy.into(), revisions: RevisionRange::of::<V>() }
    }
}

#[rustfmt::skip] // A `where` on its own line adds three lines to each error that quotes it.
impl<P, V> ClientBuilder<P, V> {
    /// Connects under a contract: with its revision and its policy, and with every capability and
    /// tool of its lock file verified against the live server.
    ///
    /// To ask for less, or to change the policy, use the parts:
    /// `.revision::<git::Revision>().policy(git::policy()).connect::<git::GitStatus>(..)`.
    pub fn connect_contract<C: Contract>( // name the contract, as in `connect_contract::<git::Contract>(..)`
        self,
        target: impl Into<Target>, // a `Command`, an `Http`, or the `in_memory()` of a server or a mock
    ) -> Connecting<Result<Client<C, C::Revision>, ConnectError>> where (P, V): LeftToContract {
        self.revision::<C::Revision>().policy(C::policy()).connect::<C>(target)
    }
}

impl<P: Clone, V> Clone for ClientBuilder<P, V> {
    fn clone(&self) -> Self {
        ClientBuilder {
            config: self.config.clone(),
            approver: self.approver.clone(),
            policy: self.policy.clone(),
            revisions: PhantomData,
        }
    }
}

impl<P: fmt::Debug, V> fmt::Debug for ClientBuilder<P, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClientBuilder")
            .field("info", &self.config.info)
            .field("policy", &self.policy)
            .finish_non_exhaustive()
    }
}
