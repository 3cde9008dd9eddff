//! The part of a client that is not generic: its connection, and what this handle may use of that.

use std::sync::Arc;

use super::connect::{Connection, Connector};
use super::request::Sender;
use super::session::{Access, Session};
use crate::capability::revision::RevisionRange;
use crate::error::Error;
use crate::negotiation::{ItemKind, Record, Requirement, Scope, Unproven};
use crate::policy::Item;
use crate::{Policy, Role};

/// What a [`Client`](crate::Client) points to: the engine, and this handle's limits. It is not generic.
pub(super) struct Handle {
    pub connection: Arc<Connection>,
    pub access: Arc<Access>,
}

impl Handle {
    pub(super) fn new(connector: &Connector, revisions: RevisionRange) -> Arc<Self> {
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

    pub(super) fn instructions(&self) -> Option<String> {
        self.session().with_gate(Some(&self.access), |gate, state| {
            let pins = gate.effective().pins(ItemKind::Instructions, Item::INSTRUCTIONS, None);
            pins.approved_instructions(state.introduction.instructions.as_deref()).map(str::to_owned)
        })
    }

    /// Checks that the handle's revisions still hold, and that `requirements` are effective for it.
    pub(super) fn prove(&self, requirements: &[Requirement]) -> Result<(), Unproven> {
        self.session().with_gate(Some(&self.access), |gate, _| {
            gate.check_revision()?;
            Unproven::unless_empty(gate.effective().unmet(requirements))
        })
    }

    pub(super) fn with_revisions(&self, revisions: RevisionRange) -> Arc<Self> {
        self.derive(|scope, _| scope.with_revisions(revisions))
    }

    /// `requirements` are those of the handle's type, which `policy` must not rule out.
    pub(super) fn restricted(
        &self,
        policy: Policy,
        mut requirements: Vec<Requirement>,
    ) -> Result<Arc<Self>, Error> {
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
