//! The choices that are made before connecting.

use std::collections::BTreeSet;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

use super::answers::Answers;
use super::approval::{Approval, Approver};
use crate::capability::set::members_of;
use crate::capability::{Invariant, Sealed};
use crate::caps::bounds::BuiltIn;
use crate::protocol::Implementation;
use crate::revision::{DefaultRevisions, Revisions};
use crate::{Limits, Policy, Provable, ServerSide};

/// Sets up a [`Client`](super::Client). `P` is [`NoPolicy`] until a policy is chosen, and `V` is the
/// revisions that will be accepted.
///
/// It can be cloned, to connect to several servers alike.
#[must_use]
pub struct ClientBuilder<P = NoPolicy, V = DefaultRevisions> {
    pub(super) config: Config,
    pub(super) policy: P,
    revisions: Invariant<V>,
}

#[derive(Clone)]
pub(super) struct Config {
    pub info: Implementation,
    pub limits: Limits,
    pub timeout: Duration,
    /// `None` to begin with `initialize`.
    pub probe_timeout: Option<Duration>,
    pub assumed: BTreeSet<String>,
    pub approver: Option<Approver>,
    pub answers: Answers,
    pub is_over_http: bool,
    /// Whether a request may have to wait for someone to sign in.
    pub may_sign_in: bool,
}

impl Config {
    /// How long the probe may take before the server is taken to have ignored it.
    pub(super) fn probe_patience(&self) -> Option<Duration> {
        self.probe_timeout
            .map(|patience| if self.may_sign_in { Duration::MAX } else { patience.min(self.timeout / 2) })
    }
}

/// The state of a [`ClientBuilder`] that has not been given a policy, and so cannot connect.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct NoPolicy;

/// The state of a [`ClientBuilder`] that can connect.
#[diagnostic::on_unimplemented(
    message = "this client cannot connect, because no policy has been chosen",
    label = "call `.policy(Policy::allow_tools([..]))` first, or `.policy(Policy::allow_all())` to trust the server"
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

impl ClientBuilder {
    pub(super) fn new(info: Implementation) -> Self {
        let config = Config {
            info,
            limits: Limits::default(),
            timeout: Duration::from_secs(60),
            probe_timeout: Some(Duration::from_secs(3)),
            assumed: BTreeSet::new(),
            approver: None,
            answers: Answers::default(),
            is_over_http: false,
            may_sign_in: false,
        };
        ClientBuilder { config, policy: NoPolicy, revisions: PhantomData }
    }
}

impl<P, V> ClientBuilder<P, V> {
    /// Says what the client may use. There is no connecting without it.
    pub fn policy(self, policy: Policy) -> ClientBuilder<Policy, V> {
        ClientBuilder { config: self.config, policy, revisions: PhantomData }
    }

    /// Accepts only the revisions `W`: one, or a range.
    pub fn revision<W: Revisions>(self) -> ClientBuilder<P, W> {
        ClientBuilder { config: self.config, policy: self.policy, revisions: PhantomData }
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
    /// [`timeout`](Self::timeout). A command that ignores the probe or dies of it is not probed
    /// again by this process.
    pub fn probe_timeout(mut self, timeout: Duration) -> Self {
        self.config.probe_timeout = Some(timeout);
        self
    }

    /// Begins with `initialize`, for a server that `server/discover` would upset. A server that
    /// answers that it has no handshake is still discovered.
    pub fn skip_probe(mut self) -> Self {
        self.config.probe_timeout = None;
        self
    }

    /// Replaces the bounds on what the server can make this client hold.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.config.limits = limits;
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
        self.config.approver = Some(Arc::new(move |approval| Box::pin(approve(approval))));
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

impl<P: Clone, V> Clone for ClientBuilder<P, V> {
    fn clone(&self) -> Self {
        ClientBuilder { config: self.config.clone(), policy: self.policy.clone(), revisions: PhantomData }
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
