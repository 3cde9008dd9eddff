//! One module for each subcommand.

pub mod call;
pub mod check;
pub mod explain;
pub mod inspect;
pub mod lock;

use std::path::Path;

use mcp_typestate::policy::Allowlist;
use mcp_typestate::revision::Revision;
use mcp_typestate::{Lock, Policy};

use crate::config::ToolFilter;
use crate::failure::Outcome;
use crate::interrupt;

/// The file may be a pipe, as with `<(git show main:a.lock)`.
async fn read_lock(path: &Path) -> Outcome<Lock> {
    let path = path.to_owned();
    Ok(interrupt::blocking(move || Lock::read(path)).await?)
}

/// The policy of `--lock`, `--revision` and the config file's lists of tools. A tool must pass both the
/// lock and those lists. With none of them, the policy allows everything.
async fn policy(lock: Option<&Path>, revision: Option<Revision>, filter: &ToolFilter) -> Outcome<Policy> {
    let (policy, tools) = match lock {
        Some(path) => {
            let lock = read_lock(path).await?;
            let approved = lock.tools().map(|tool| tool.name.as_str());
            let (kept, filtered_out): (Vec<_>, Vec<_>) = approved.partition(|name| filter.allows(name));
            (lock.policy(), Allowlist::of(kept).decline(filtered_out).decline(lock.declined_tools()))
        }
        None => (Policy::allow_all(), filter.included.as_ref().map_or_else(Allowlist::all, Allowlist::of)),
    };
    Ok(revision.into_iter().fold(policy.tools(tools.decline(&filter.excluded)), Policy::revision))
}
