//! One module for each subcommand.

pub mod call;
pub mod check;
pub mod diff;
pub mod explain;
pub mod inspect;
pub mod lock;
pub mod proxy;

use mcp_typestate::policy::Allowlist;
use mcp_typestate::revision::Revision;
use mcp_typestate::{Lock, Policy};

use crate::config::ToolFilter;
use crate::text;

/// Such as "2 tools approved, 1 declined".
fn tool_counts<'a>(locks: impl IntoIterator<Item = &'a Lock>) -> String {
    let (approved, declined) = locks.into_iter().fold((0, 0), |(approved, declined), lock| {
        (approved + lock.tools().count(), declined + lock.declined_tools().count())
    });
    format!("{} approved, {declined} declined", text::count(approved, "tool"))
}

/// The policy of `--lock`, `--revision` and the config file's lists of tools. A tool must pass both the
/// lock and those lists. With none of them, the policy allows everything.
fn policy(lock: Option<&Lock>, revision: Option<Revision>, filter: &ToolFilter) -> Policy {
    let (policy, tools) = match lock {
        Some(lock) => {
            let approved = lock.tools().map(|tool| tool.name.as_str());
            let (kept, filtered_out): (Vec<_>, Vec<_>) = approved.partition(|name| filter.allows(name));
            (lock.policy(), Allowlist::of(kept).decline(filtered_out).decline(lock.declined_tools()))
        }
        None => (Policy::allow_all(), filter.included.as_ref().map_or_else(Allowlist::all, Allowlist::of)),
    };
    revision.into_iter().fold(policy.tools(tools.decline(&filter.excluded)), Policy::revision)
}
