//! The errors for a peer that lacks something. A peer that breaks the protocol gets other errors.

use std::fmt;
use std::sync::Arc;

use super::{ItemKind, Reason, Record, Refusal};
use crate::text::{Escaped, debug_as_display};

/// A peer was refused. This lists everything that is wrong, not only the first thing.
#[derive(Clone)]
pub struct NegotiationError {
    pub(crate) record: Arc<Record>,
}

/// Something could not be proven of a peer that was accepted. The session goes on.
#[derive(Clone, PartialEq, Eq)]
pub struct Unproven {
    missing: Vec<Refusal>,
}

impl NegotiationError {
    /// What was required and is not effective.
    pub fn missing(&self) -> &[Refusal] {
        &self.record.decision.missing
    }

    /// The whole negotiation.
    pub fn record(&self) -> &Record {
        &self.record
    }
}

impl Unproven {
    /// What is not effective.
    pub fn missing(&self) -> &[Refusal] {
        &self.missing
    }

    pub(crate) fn unless_empty(missing: Vec<Refusal>) -> Result<(), Unproven> {
        if missing.is_empty() { Ok(()) } else { Err(Unproven { missing }) }
    }
}

impl From<Refusal> for Unproven {
    fn from(refusal: Refusal) -> Self {
        Unproven { missing: vec![refusal] }
    }
}

impl fmt::Display for NegotiationError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let record = &self.record;
        if let Some(failure) = &record.failure {
            return write!(f, "{}", Escaped::long(failure));
        }
        write!(f, "the {}", record.role.opposite())?;
        if let Some(name) = &record.peer().name {
            write!(f, " `{}`", Escaped::new(name))?;
        }
        f.write_str(" was refused: ")?;
        let unexpected =
            record.decision.unexpected.iter().filter(|refusal| !self.missing().contains(refusal));
        let refusals: Vec<_> = self.missing().iter().chain(unexpected).collect();
        list(f, &refusals)?;
        f.write_str(match refusals.first().map(|refusal| (refusal.kind, refusal.reason)) {
            Some((ItemKind::Revision, _)) => {
                ". Change the pin or the lock file, or use another version of it"
            }
            Some(
                (ItemKind::Tool | ItemKind::Template, _)
                | (_, Reason::NotAllowed | Reason::ChangedSinceApproval),
            ) => ". Review what it offers, then update the policy or the lock file",
            _ => ". Require less, and check for what is optional with `try_with`",
        })
    }
}

impl fmt::Display for Unproven {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        list(f, &self.missing.iter().collect::<Vec<_>>())
    }
}

fn list(f: &mut fmt::Formatter<'_>, refusals: &[&Refusal]) -> fmt::Result {
    f.write_str(&refusals.iter().map(ToString::to_string).collect::<Vec<_>>().join("; "))
}

impl std::error::Error for NegotiationError {}

impl std::error::Error for Unproven {}

debug_as_display!(NegotiationError, Unproven);
