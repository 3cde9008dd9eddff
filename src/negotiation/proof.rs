//! A checked set, apart from any connection.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use super::{Effective, NegotiationError, Record, Requirement, Unproven, capabilities};
use crate::capability::Invariant;
use crate::capability::revision::RevisionRange;
use crate::extension::Extension;
use crate::revision::{DefaultRevisions, Era, HandshakeRevisions, Revision, Revisions, V2026_07_28, Within};
use crate::{Has, Provable, ServerSide, SubsetOf};

/// Evidence that a peer on side `D` advertised `S`, at a revision in `V`, and that a policy allowed it.
///
/// Only [`negotiate`](super::negotiate) makes one. It is a token to pass to functions that ask for
/// `S: Has<..>`. It sends nothing and gates nothing: keeping it with the right connection, and
/// negotiating again when that changes, is up to you. A `Client` does both.
pub struct Proof<S, V = DefaultRevisions, D = ServerSide> {
    record: Arc<Record>,
    revision: Revision,
    types: Invariant<(S, V, D)>,
}

#[rustfmt::skip] // A `where` on its own line adds three lines to each error that quotes it.
impl<S, V, D> Proof<S, V, D> {
    /// Checks for more capabilities, and returns a proof that has them too.
    ///
    /// # Errors
    ///
    /// If some are not effective.
    pub fn try_with<T: Provable<D, V>>(&self) -> Result<Proof<(T, S), V, D>, Unproven> {
        Unproven::unless_empty(Effective::of(&self.record).unmet(&Requirement::of::<T>()))?;
        Ok(self.retyped())
    }

    /// Checks for the set `T`, and returns a proof whose type has exactly that set. Use it where a set is generic.
    ///
    /// # Errors
    ///
    /// As [`try_with`](Self::try_with).
    pub fn try_as<T: Provable<D, V>>(&self) -> Result<Proof<T, V, D>, Unproven> {
        self.try_with::<T>().map(|checked| checked.retyped())
    }

    /// Checks that the agreed revision is in `W`, and returns a proof that says so.
    ///
    /// # Errors
    ///
    /// If it is not.
    pub fn try_revision<W: Revisions>(&self) -> Result<Proof<S, W, D>, Unproven> {
        Effective::of(&self.record).revision(RevisionRange::of::<W>())?;
        Ok(self.retyped())
    }

    /// A proof whose type has the revisions `W`, which include all of `V`.
    pub fn widen<W: Revisions>(&self) -> Proof<S, W, D> where V: Within<W> {
        self.retyped()
    }

    /// A proof whose type has the era of the agreed revision, for a `match` with one arm for each.
    pub fn era(&self) -> Era<Proof<S, HandshakeRevisions, D>, Proof<S, V2026_07_28, D>> where V: Within<DefaultRevisions> {
        if self.revision().has_handshake() { Era::Handshake(self.retyped()) } else { Era::Stateless(self.retyped()) }
    }

    /// A proof of a smaller set. Nothing is checked at run time.
    pub fn forget<T: SubsetOf<S>>(&self) -> Proof<T, V, D> {
        self.retyped()
    }

    /// The settings that the peer advertised with an extension.
    ///
    /// # Errors
    ///
    /// If they do not have the extension's type.
    pub fn settings<X: Extension>(&self) -> Result<X::Settings, serde_json::Error> where S: Has<X> {
        capabilities::settings(&self.record.peer().capabilities, X::NAME)
    }
}

impl<S, V, D> Proof<S, V, D> {
    /// The agreed revision.
    pub fn revision(&self) -> Revision {
        self.revision
    }

    /// The negotiation that led to this proof.
    pub fn record(&self) -> &Record {
        &self.record
    }

    /// `record` must have been decided with the requirements of `S` and the revisions of `V`.
    pub(super) fn checked(record: Arc<Record>) -> Result<Self, NegotiationError> {
        match record.decision.revision.filter(|_| record.accepted()) {
            Some(revision) => Ok(Proof { record, revision, types: PhantomData }),
            None => Err(NegotiationError { record }),
        }
    }

    fn retyped<T, W>(&self) -> Proof<T, W, D> {
        Proof { record: Arc::clone(&self.record), revision: self.revision, types: PhantomData }
    }
}

impl<S, V, D> Clone for Proof<S, V, D> {
    fn clone(&self) -> Self {
        self.retyped()
    }
}

impl<S, V, D> fmt::Debug for Proof<S, V, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let effective = &self.record.decision.effective;
        f.debug_struct("Proof").field("revision", &self.revision).field("effective", effective).finish()
    }
}
