//! One module for each subcommand.

pub mod call;
pub mod check;
pub mod explain;
pub mod inspect;
pub mod lock;

use std::path::Path;

use mcp_typestate::revision::Revision;
use mcp_typestate::{Lock, Policy};

use crate::failure::Outcome;

/// The policy of `--lock` and `--revision`. Without a lock file it allows everything.
fn policy(lock: Option<&Path>, revision: Option<Revision>) -> Outcome<Policy> {
    let policy = lock.map(Lock::read).transpose()?.map_or_else(Policy::allow_all, |lock| lock.policy());
    Ok(revision.into_iter().fold(policy, Policy::revision))
}
