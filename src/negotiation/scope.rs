//! What one handle may use of its connection.

use std::sync::Arc;

use super::{Effective, ItemKind, Record, Refusal};
use crate::capability::revision::RevisionRange;
use crate::policy::OnNew;
use crate::{Policy, Role};

/// The limits that a client handle adds to its connection's policy: the revisions in its type, and
/// the policies that were given to `restrict`.
#[derive(Debug, Clone)]
pub(crate) struct Scope {
    /// The revisions that the handle's type promises.
    revisions: RevisionRange,
    /// Each of them must allow a call. Their pins only ever grow.
    policies: Vec<Policy>,
    /// Whether the application pinned a definition in one of them, as a lock does.
    has_explicit_pins: bool,
    /// Set while one of them says [`OnNew::Refuse`] and the server offers something new or changed.
    /// It is the connection's record, decided again under that policy.
    refusal: Option<Arc<Record>>,
}

impl Scope {
    pub(crate) fn new(revisions: RevisionRange) -> Self {
        Scope { revisions, policies: Vec::new(), has_explicit_pins: false, refusal: None }
    }

    /// The same restrictions, for a handle whose type has other revisions.
    pub(crate) fn with_revisions(&self, revisions: RevisionRange) -> Self {
        Scope { revisions, ..self.clone() }
    }

    /// This scope, narrowed by `policy`. `record` is the connection's, as it is now.
    pub(crate) fn restricted(&self, mut policy: Policy, record: &Record) -> Self {
        let mut scope = self.clone();
        if policy.has_pins() {
            scope.has_explicit_pins = true;
        } else {
            // All its pins will be copies, so it accepts the changes that their owner accepts.
            let owner = self.policies.last().unwrap_or(&record.policy);
            policy.accept = policy.accept.or(owner.accept);
            policy.exempt.clone_from(&owner.exempt);
        }
        for earlier in &self.policies {
            policy.inherit_pins(earlier);
        }
        if policy.on_new == OnNew::Refuse {
            decline_what_is_left_out(&mut policy, record);
        }
        scope.policies.push(policy);
        scope.update_from(record);
        scope
    }

    /// Must be called with each new decision of the connection, before any call can use it.
    ///
    /// A restricted handle is held to the first definition of each item that it has had. A later
    /// approval changes the connection's pin, and so does not reach the copy that is kept here.
    pub(crate) fn update_from(&mut self, record: &Record) {
        for policy in &mut self.policies {
            policy.inherit_pins(&record.policy);
            record.listed.pin_named_items(policy);
        }
        let refusing = self.policies.iter().filter(|policy| policy.on_new == OnNew::Refuse);
        let mut decided = refusing.map(|policy| {
            let mut own = record.clone();
            own.policy = policy.clone();
            own.decide();
            own
        });
        self.refusal = decided.find(|own| !own.decision.unexpected.is_empty()).map(Arc::new);
    }

    pub(crate) fn is_restricted(&self) -> bool {
        !self.policies.is_empty()
    }

    pub(crate) fn has_explicit_pins(&self) -> bool {
        self.has_explicit_pins
    }

    /// Whether one of the restrictions says [`OnNew::Refuse`].
    pub(crate) fn refuses_new(&self) -> bool {
        self.policies.iter().any(|policy| policy.on_new == OnNew::Refuse)
    }

    pub(super) fn refusal(&self) -> Option<&Arc<Record>> {
        self.refusal.as_ref()
    }

    pub(super) fn effective<'a>(&'a self, record: &'a Record) -> Effective<'a> {
        Effective::restricted(record, &self.policies)
    }

    /// The agreed revision must be one that the handle's type and each restriction accept. It can
    /// change when the session is negotiated again.
    pub(super) fn check_revision(&self, record: &Record) -> Result<(), Refusal> {
        let pins = self.policies.iter().filter_map(|policy| policy.revision.map(RevisionRange::from));
        pins.chain([self.revisions]).try_for_each(|range| Effective::of(record).revision(range))
    }
}

/// Leaving out part of what is on offer is the purpose of `restrict`, so that part does not count as new.
fn decline_what_is_left_out(policy: &mut Policy, record: &Record) {
    for kind in ItemKind::LISTED {
        policy.list_mut(kind).decline_unless_allowed(record.listed.names(kind));
    }
    for path in record.offered_capabilities() {
        if !policy.allows_capability(Role::Server, &path) {
            policy.capabilities.add_declined(path);
        }
    }
}
