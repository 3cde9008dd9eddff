//! The client: a session whose type says what the server has been proven to have.
//!
//! ```
//! use mcp_typestate::caps::{Prompts, Tools};
//! use mcp_typestate::{Client, Policy};
//! # use mcp_typestate::server::{Context, NoArguments, Server};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let server = Server::builder("clock", "1.0").tool("now", "", |_: Context, _: NoArguments| async { Ok("noon") });
//! # let target = server.build()?.in_memory();
//! let client = Client::builder("assistant", "1.0")
//!     .policy(Policy::allow_tools(["now"]))
//!     .connect::<Tools>(target)
//!     .await?;
//!
//! assert_eq!(client.tools_call("now", ()).await?.text(), "noon");
//! if let Ok(client) = client.try_with::<Prompts>() {
//!     client.prompts_list().await?;
//! }
//! # Ok(()) }
//! ```

mod answers;
mod approval;
mod builder;
mod call;
mod catalog;
mod connect;
mod filter;
mod handshake;
mod inbound;
mod listing;
mod methods;
mod opening;
mod operation;
mod raw;
#[cfg(feature = "http-client")]
mod remote;
#[cfg(feature = "http-client")]
mod renewal;
mod requests;
mod session;
mod sinks;
mod subscription;
mod task;

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

pub use answers::{RootsNotifier, SamplingFeatures};
pub use approval::Approval;
pub use builder::{ClientBuilder, LeftToContract, NoPolicy, PolicyChosen};
pub use call::Call;
pub use connect::{ConnectError, Connecting, NarrowError, Negotiated};
pub use subscription::{Lagged, ListChanged, Subscription};
pub use task::{Task, TaskSystem};

use crate::capability::Invariant;
use crate::capability::revision::RevisionRange;
use crate::extension::Extension;
use crate::negotiation::{Record, Requirement, Unproven, capabilities};
use crate::protocol::Implementation;
use crate::revision::{DefaultRevisions, Revision, Revisions};
use crate::{CapabilitySet, Error, Has, Policy, Provable, ServerSide, SubsetOf};
use session::Handle;

/// A session with a server that is proven to have the capabilities `S`, at a revision in `V`.
///
/// A method that needs anything else does not compile. It is one pointer wide: clone it freely, and
/// call it from any number of tasks at once. The connection ends when the last clone is dropped, or
/// at [`close`](Self::close).
pub struct Client<S, V = DefaultRevisions> {
    handle: Arc<Handle>,
    proof: Invariant<(S, V)>,
}

impl Client<()> {
    /// Begins a client that introduces itself by `name` and `version`.
    pub fn builder(name: impl Into<String>, version: impl Into<String>) -> ClientBuilder {
        ClientBuilder::new(Implementation::new(name, version))
    }
}

#[rustfmt::skip] // A `where` on its own line adds three lines to each error that quotes it.
impl<S, V> Client<S, V> {
    /// Checks for more capabilities, and returns a client whose type has them too. Nothing is sent.
    ///
    /// # Errors
    ///
    /// If some are not advertised, not in the agreed revision, or not allowed.
    pub fn try_with<T: Provable<ServerSide, V>>(&self) -> Result<Client<(T, S), V>, Unproven> {
        self.handle.prove(Requirement::of::<T>())?;
        // `T` goes first, so that the compiler finds it without looking inside a generic `S`.
        Ok(self.retyped())
    }

    /// Checks that the agreed revision is in `W`, and returns a client whose type says so.
    ///
    /// # Errors
    ///
    /// If it is not.
    pub fn try_revision<W: Revisions>(&self) -> Result<Client<S, W>, Unproven> {
        self.handle.with_gate(|gate| gate.revision(RevisionRange::of::<W>()))?;
        Ok(self.retyped())
    }

    /// A client whose type has fewer capabilities. This is free, and `try_with` can undo it: to take
    /// something away for good, use [`restrict`](Self::restrict).
    pub fn forget<T: SubsetOf<S>>(&self) -> Client<T, V> {
        self.retyped()
    }

    /// A client that may use only what both this one and `policy` allow. Nothing that is derived
    /// from it can use more.
    ///
    /// A tool that `policy` names, and that is listed now, is held to its present definition. What
    /// belongs to the connection stays as it is: the choice of [`OnNew`](crate::policy::OnNew), and
    /// before 2026-07-28 which of the server's requests are answered. Nothing is sent, so a prompt or
    /// a resource can be required only if the connection's own policy had it looked up.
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
        self.handle.prove(Requirement::of::<X>())?;
        capabilities::settings(&self.record().server.capabilities, X::NAME)
            .map_err(|error| Error::invalid_reply(format_args!("the settings of `{}` are wrong: {error}", X::NAME)))
    }
}

impl<S, V> Client<S, V> {
    /// The agreed revision.
    pub fn revision(&self) -> Revision {
        self.handle.session.state().revision
    }

    /// How the server introduced itself.
    pub fn server_info(&self) -> Option<Implementation> {
        self.handle.session.state().greeting.info.clone()
    }

    /// The server's advice on how to use it, written for the model.
    pub fn instructions(&self) -> Option<String> {
        self.handle.session.state().greeting.instructions.clone()
    }

    /// The negotiation as it stands now, after any changes of the server's lists. It describes the
    /// connection, without the policies given to [`restrict`](Self::restrict).
    pub fn record(&self) -> Arc<Record> {
        Arc::clone(&self.handle.session.state().record)
    }

    /// Whether the connection has ended.
    pub fn is_closed(&self) -> bool {
        self.handle.session.peer.check_open().is_err()
    }

    /// Ends the connection, for every clone, and waits until a child process and all that it started
    /// are gone. Calls that are waiting fail.
    pub async fn close(self) {
        self.handle.link.close(true).await;
    }

    /// The caller has checked `S` and `V` against this handle.
    fn new(handle: Arc<Handle>) -> Self {
        Client { handle, proof: PhantomData }
    }

    fn retyped<T, W>(&self) -> Client<T, W> {
        Client::new(Arc::clone(&self.handle))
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
