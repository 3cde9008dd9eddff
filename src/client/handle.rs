//! The typed handle, and the ways to narrow it. The methods that call the server are in `api`.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use super::connect::{Connection, Connector};
use super::request::Sender;
use super::session::{Access, Session};
use crate::capability::Invariant;
use crate::capability::revision::RevisionRange;
use crate::error::{Closed, Error};
use crate::extension::Extension;
use crate::negotiation::{ItemKind, Record, Requirement, Scope, Unproven, capabilities};
use crate::policy::Item;
use crate::protocol::Implementation;
use crate::revision::{
    DefaultRevisions, Era, HandshakeRevisions, Pin, Revision, Revisions, V2026_07_28, Within,
};
use crate::{CapabilitySet, Has, Policy, Provable, Role, ServerSide, SubsetOf};

/// A session with a server that is proven to have the capabilities `S`, at a revision in `V`.
///
/// A method that needs anything else does not compile. It is one pointer wide: clone it freely, and
/// call it from any number of tasks at once. The connection ends when the last clone is dropped, or
/// at [`close`](Self::close). An open [stream](super::Subscription) counts as a clone, and so keeps a child
/// process alive.
///
/// ```
/// use mcp_typestate::caps::{Prompts, Tools};
/// use mcp_typestate::{Client, Error, Has};
///
/// // This takes any client that has at least `Tools`.
/// async fn describe<S: Has<Tools>>(client: &Client<S>) -> Result<(), Error> {
///     println!("{} tools", client.tools_list().await?.len());
///     // Prompts are optional here, so they are checked at run time.
///     if let Ok(client) = client.try_with::<Prompts>() {
///         println!("{} prompts", client.prompts_list().await?.len());
///     }
///     Ok(())
/// }
/// ```
pub struct Client<S, V = DefaultRevisions> {
    pub(super) handle: Arc<Handle>,
    proof: Invariant<(S, V)>,
}

/// What a [`Client`] points to: the engine, and this handle's limits. It is not generic.
pub(super) struct Handle {
    pub connection: Arc<Connection>,
    access: Arc<Access>,
}

#[rustfmt::skip] // A `where` on its own line adds three lines to each error that quotes it.
impl<S, V> Client<S, V> {
    /// Checks for more capabilities, and returns a client whose type has them too. Nothing is sent.
    ///
    /// # Errors
    ///
    /// If some are not advertised, not in the agreed revision, or not allowed.
    pub fn try_with<T: Provable<ServerSide, V>>(&self) -> Result<Client<(T, S), V>, Unproven> { // several go in a tuple
        self.handle.prove(&Requirement::of::<T>())?;
        // `T` goes first, so that the compiler finds it without looking inside a generic `S`.
        Ok(self.retyped())
    }

    /// Checks for the set `T`, and returns a client whose type has exactly that set. Nothing is sent.
    ///
    /// Use it where `T` or `S` is generic, as when a host hands a plugin the set that it declares. Like
    /// [`forget`](Self::forget), it takes nothing away for good.
    ///
    /// # Errors
    ///
    /// As [`try_with`](Self::try_with).
    pub fn try_as<T: Provable<ServerSide, V>>(&self) -> Result<Client<T, V>, Unproven> { // several go in a tuple
        self.handle.prove(&Requirement::of::<T>())?;
        Ok(self.retyped())
    }

    /// Checks that the agreed revision is in `W`, and returns a client whose type says so. If the
    /// session is later negotiated into another revision, that client's calls are refused.
    ///
    /// # Errors
    ///
    /// If it is not.
    pub fn try_revision<W: Revisions>(&self) -> Result<Client<S, W>, Unproven> {
        let client = self.with_revisions::<W>();
        client.handle.prove(&[])?;
        Ok(client)
    }

    /// A client whose type has the revisions `W`, which include all of `V`. So a pinned client can join a collection.
    pub fn widen<W: Revisions>(&self) -> Client<S, W> where V: Within<W> {
        self.with_revisions()
    }

    /// A client whose type has the era of the agreed revision, for a `match` with one arm for each. If the
    /// session is later negotiated into the other era, that client's calls are refused.
    pub fn era(&self) -> Era<Client<S, HandshakeRevisions>, Client<S, V2026_07_28>> where V: Within<DefaultRevisions> {
        if self.revision().has_handshake() { Era::Handshake(self.with_revisions()) } else { Era::Stateless(self.with_revisions()) }
    }

    /// A client whose type has fewer capabilities. This is free, and `try_with` can undo it: to take
    /// something away for good, use [`restrict`](Self::restrict).
    pub fn forget<T: SubsetOf<S>>(&self) -> Client<T, V> {
        self.retyped()
    }

    /// A client that may use only what both this one and `policy` allow. Nothing that is derived
    /// from it can use more.
    ///
    /// A tool that `policy` or the connection holds to a definition keeps the first definition that the
    /// new client has had, whatever is approved later. Under [`OnNew::Refuse`](crate::policy::OnNew),
    /// what `policy` leaves out of the present offer is not new.
    ///
    /// Before 2026-07-28, only the connection decides which of the server's requests are answered.
    /// Nothing is sent, so a prompt or a resource can be required only if the connection's own policy
    /// had it looked up.
    ///
    /// # Errors
    ///
    /// If `policy` is malformed, rules out a member of `S`, or requires what is not effective.
    /// [`forget`](Self::forget) first what the smaller client need not have.
    pub fn restrict(&self, policy: Policy) -> Result<Client<S, V>, Error> where S: CapabilitySet {
        Ok(Client::new(self.handle.restricted(policy, Requirement::of::<S>())?))
    }

    /// The settings that the server advertised with an extension.
    ///
    /// # Errors
    ///
    /// If they do not have the extension's type.
    pub fn settings<X: Extension>(&self) -> Result<X::Settings, Error> where S: Has<X> {
        self.handle.prove(&Requirement::of::<X>())?;
        capabilities::settings(&self.record().server.capabilities, X::NAME)
            .map_err(|error| Error::invalid_reply(format_args!("the settings of `{}` are wrong: {error}", X::NAME)))
    }
}

impl<S, V> Client<S, V> {
    /// The agreed revision.
    pub fn revision(&self) -> Revision {
        self.handle.session().state().revision
    }

    /// How the server introduced itself.
    pub fn server_info(&self) -> Option<Implementation> {
        self.handle.session().state().introduction.info.clone()
    }

    /// The server's advice on how to use it, written for the model.
    ///
    /// Under a lock of version 2 this is the approved text. It is `None` if the server's own has changed by
    /// more than the lock accepts.
    pub fn instructions(&self) -> Option<String> {
        self.handle.instructions()
    }

    /// The negotiation as it stands now, after any changes of the server's lists. It describes the
    /// connection, without the policies given to [`restrict`](Self::restrict).
    pub fn record(&self) -> Arc<Record> {
        self.handle.session().record()
    }

    /// Whether the connection has ended.
    pub fn is_closed(&self) -> bool {
        self.handle.session().peer.calls.check_open().is_err()
    }

    /// Waits until the connection has ended, and says how. The end of a process that is
    /// [started again](crate::transport::Target::restart_on_exit) does not count.
    pub async fn closed(&self) -> Closed {
        self.handle.session().peer.calls.close_reason().await
    }

    /// Ends the connection, for every clone, and waits until a child process and all that it started
    /// are gone. Calls that are waiting fail.
    pub async fn close(self) {
        self.handle.access.link.close(true).await;
    }

    /// `connector` must have been narrowed to `S`, and have agreed a revision in `V`.
    pub(super) fn connected(connector: &Connector) -> Self
    where
        V: Revisions,
    {
        Client::new(Handle::new(connector, RevisionRange::of::<V>()))
    }

    /// The caller has checked `S` and `V` against this handle.
    fn new(handle: Arc<Handle>) -> Self {
        Client { handle, proof: PhantomData }
    }

    fn retyped<T>(&self) -> Client<T, V> {
        Client::new(Arc::clone(&self.handle))
    }

    /// The gate refuses the new client's calls while the agreed revision is not in `W`.
    fn with_revisions<W: Revisions>(&self) -> Client<S, W> {
        Client::new(self.handle.with_revisions(RevisionRange::of::<W>()))
    }
}

impl Handle {
    fn new(connector: &Connector, revisions: RevisionRange) -> Arc<Self> {
        let connection = Arc::clone(&connector.connection);
        let access = connection.session.new_access(Arc::clone(&connector.link), |_| Scope::new(revisions));
        Arc::new(Handle { connection, access })
    }

    pub(super) fn session(&self) -> &Arc<Session> {
        &self.connection.session
    }

    /// The sender for one call of this handle.
    pub(super) fn sender(&self) -> Sender {
        Sender::new(self.session(), Some(&self.access))
    }

    fn instructions(&self) -> Option<String> {
        self.session().with_gate(Some(&self.access), |gate, state| {
            let pins = gate.effective().pins(ItemKind::Instructions, Item::INSTRUCTIONS, None);
            pins.approved_instructions(state.introduction.instructions.as_deref()).map(str::to_owned)
        })
    }

    /// Checks that the handle's revisions still hold, and that `requirements` are effective for it.
    fn prove(&self, requirements: &[Requirement]) -> Result<(), Unproven> {
        self.session().with_gate(Some(&self.access), |gate, _| {
            gate.check_revision()?;
            Unproven::unless_empty(gate.effective().unmet(requirements))
        })
    }

    fn with_revisions(&self, revisions: RevisionRange) -> Arc<Self> {
        self.derive(|scope, _| scope.with_revisions(revisions))
    }

    /// `requirements` are those of the handle's type, which `policy` must not rule out.
    fn restricted(&self, policy: Policy, mut requirements: Vec<Requirement>) -> Result<Arc<Self>, Error> {
        let errors = policy.errors();
        if !errors.is_empty() {
            return Err(Error::InvalidCall(format!("the policy is malformed: {}", errors.join("; "))));
        }
        requirements.extend(Requirement::of_policy(&policy, Role::Client));
        self.connection.catalog.freshness.want(&policy, &[]);
        let handle = self.derive(|scope, record| scope.restricted(policy, record));
        handle.prove(&requirements)?;
        Ok(handle)
    }

    /// Another handle on the same connection, whose scope is made from this one's.
    fn derive(&self, new_scope: impl FnOnce(&Scope, &Record) -> Scope) -> Arc<Self> {
        let link = Arc::clone(&self.access.link);
        let access = self
            .session()
            .new_access(link, |record| self.access.with_scope(|scope| new_scope(scope, record)));
        Arc::new(Handle { connection: Arc::clone(&self.connection), access })
    }
}

/// The same as [`widen`](Client::widen). The compiler suggests it where the two types are mixed up.
impl<S, V: Pin + Within<DefaultRevisions>> From<Client<S, V>> for Client<S> {
    fn from(pinned: Client<S, V>) -> Self {
        pinned.widen()
    }
}

impl<S, V> Clone for Client<S, V> {
    fn clone(&self) -> Self {
        self.retyped()
    }
}

impl<S, V> fmt::Debug for Client<S, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let record = self.record();
        f.debug_struct("Client")
            .field("server", &record.server.name)
            .field("revision", &self.revision())
            .field("effective", &record.decision.effective)
            .finish_non_exhaustive()
    }
}
