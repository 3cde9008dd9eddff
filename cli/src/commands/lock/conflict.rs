//! Keeps a slow run of `lock` from undoing what a faster one decided.

use std::collections::BTreeSet;

use mcp_typestate::Lock;

use super::names::{KINDS, Names};
use crate::failure::{Failure, Outcome};
use crate::{args, text};

/// Refuses `after` if it would undo what another run decided between `at_start` and `current`. Our user
/// cannot have seen that decision.
pub fn refuse_undoing(
    arguments: &args::Lock,
    at_start: Option<&Lock>,
    current: Option<&Lock>,
    after: &Lock,
) -> Outcome {
    let conflict = |change: String| {
        let file = arguments.file.display();
        Err(Failure::usage(format!(
            "another run has just {change} in {file}; review that, and run this again"
        )))
    };
    let locks = [at_start, current, Some(after)];
    if let Some(revision) = overwritten(locks.map(|lock| lock.map(Lock::revision))).flatten() {
        return conflict(format!("locked revision {revision}"));
    }
    if let Some(accept) = overwritten(locks.map(|lock| lock.map(Lock::accept).unwrap_or_default())) {
        return conflict(format!("chosen `--accept {accept}`"));
    }
    let declared =
        locks.map(|lock| lock.into_iter().flat_map(Lock::client_capabilities).collect::<BTreeSet<_>>());
    if overwritten(declared).is_some() {
        return conflict("changed the client's capabilities".to_owned());
    }
    for kind in KINDS {
        let [at_start, current, after] = locks.map(|lock| Names::of(lock, kind));
        // A run declines every new tool that it does not approve, and `--allow NAME` may override that default.
        let was_decided = |name: &&&str| arguments.allow_all || at_start.approved.contains(**name);
        let mut declined = current.declined.difference(&at_start.declined).filter(was_decided);
        if let Some(name) = declined.find(|name| after.approved.contains(**name)) {
            return conflict(format!("declined the {}", text::item(kind, name)));
        }
        // `--allow-all` drops what the server did not offer to this run.
        let (known, kept) = (at_start.all(), after.all());
        if let Some(name) =
            current.all().into_iter().find(|name| !known.contains(name) && !kept.contains(name))
        {
            return conflict(format!("recorded the {}", text::item(kind, name)));
        }
    }
    Ok(())
}

/// The current value, if it was set since the start and would not be kept.
fn overwritten<T: PartialEq>([at_start, current, after]: [T; 3]) -> Option<T> {
    (current != at_start && current != after).then_some(current)
}
