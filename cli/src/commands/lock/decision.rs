//! Applies the options of `lock` to a lock.

use std::collections::BTreeSet;

use mcp_typestate::Lock;
use mcp_typestate::negotiation::{ItemKind, Record};
use mcp_typestate::protocol::Tool;

use super::names::Names;
use crate::config::ToolFilter;
use crate::failure::{Failure, Outcome};
use crate::{args, text};

/// Refuses options that contradict each other or the config file.
pub fn refuse_contradictions(arguments: &args::Lock, filter: &ToolFilter) -> Outcome {
    if let Some(name) = arguments.allow.iter().find(|name| !filter.allows(name)) {
        return Err(Failure::usage(format!(
            "the config file leaves out the tool `{name}`; include it there first"
        )));
    }
    let tool = arguments.allow.iter().find(|name| arguments.decline.contains(name));
    let capability = arguments.allow_capability.iter().find(|path| {
        let is_at_or_under = |parent| format!("{path}.").starts_with(&format!("{parent}."));
        arguments.decline_capability.iter().any(is_at_or_under)
    });
    match tool.or(capability) {
        Some(name) => Err(Failure::usage(format!("`{name}` is both allowed and declined; choose one"))),
        None => Ok(()),
    }
}

/// The lock that results from applying the options to `before`.
///
/// `record` was made under a policy that allows everything, so what is effective is what is on offer.
pub fn decide(
    arguments: &args::Lock,
    filter: &ToolFilter,
    before: Option<&Lock>,
    record: &Record,
) -> Outcome<Lock> {
    let tools: BTreeSet<_> = record.listed.tool_digests().map(|(name, _)| name).collect();
    let capabilities: BTreeSet<_> = record.decision.effective.iter().map(String::as_str).collect();
    require_known(&arguments.allow, ItemKind::Tool, &tools)?;
    require_known(&arguments.allow_capability, ItemKind::Capability, &capabilities)?;
    // What has gone from the server can still be declined.
    let (locked_tools, locked_capabilities) = (Names::tools(before), Names::capabilities(before));
    require_known(&arguments.decline, ItemKind::Tool, &(&tools | &locked_tools.all()))?;
    require_known(
        &arguments.decline_capability,
        ItemKind::Capability,
        &(&capabilities | &locked_capabilities.all()),
    )?;

    let approve = |tool: &Tool| {
        filter.allows(&tool.name) && (arguments.allow_all || arguments.allow.contains(&tool.name))
    };
    let mut lock = match before.filter(|_| !arguments.allow_all).cloned() {
        Some(mut lock) => {
            lock.update(record, approve);
            lock
        }
        None => Lock::new(record, approve).ok_or_else(|| Failure::refused("no revision was agreed"))?,
    };
    if !arguments.allow.is_empty() {
        lock.approve_capability("tools");
    }
    arguments.allow_capability.iter().for_each(|path| _ = lock.approve_capability(path));
    arguments.decline_capability.iter().for_each(|path| _ = lock.decline_capability(path));
    arguments.decline.iter().for_each(|name| lock.decline_tool(name));

    if lock.tools().next().is_some() && !lock.capabilities().any(|path| path == "tools") {
        let approved = text::names(lock.tools().map(|tool| tool.name.as_str()));
        return Err(Failure::usage(format!(
            "approved tools need the capability `tools`; allow it, or decline these too: {approved}"
        )));
    }
    Ok(lock)
}

fn require_known(asked: &[String], kind: ItemKind, known: &BTreeSet<&str>) -> Outcome {
    let unknown: Vec<_> = asked.iter().map(String::as_str).filter(|name| !known.contains(name)).collect();
    if unknown.is_empty() {
        return Ok(());
    }
    let has_comma = unknown.iter().any(|name| name.contains(','));
    let (unknown, known) = (text::names(unknown), text::names(known.iter().copied()));
    let failure = Failure::usage(format!("the server offers no {kind} {unknown}; choose from: {known}"));
    Err(if has_comma { failure.hint("Repeat the option for each name.") } else { failure })
}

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
    if let Some(revision) = current.map(Lock::revision)
        && at_start.map(Lock::revision) != Some(revision)
        && after.revision() != revision
    {
        return conflict(format!("locked revision {revision}"));
    }
    let locks = [at_start, current, Some(after)];
    for (kind, [at_start, current, after]) in
        [(ItemKind::Tool, locks.map(Names::tools)), (ItemKind::Capability, locks.map(Names::capabilities))]
    {
        // A run declines every new tool that it does not approve, and `--allow NAME` may override that default.
        let was_decided = |name: &&&str| arguments.allow_all || at_start.approved.contains(**name);
        let mut declined = current.declined.difference(&at_start.declined).filter(was_decided);
        if let Some(name) = declined.find(|name| after.approved.contains(**name)) {
            return conflict(format!("declined the {kind} `{name}`"));
        }
        // `--allow-all` drops what the server did not offer to this run.
        let kept = after.all();
        let mut decided = current.all().into_iter().filter(|name| !at_start.approved.contains(name));
        if let Some(name) = decided.find(|name| !at_start.declined.contains(name) && !kept.contains(name)) {
            return conflict(format!("recorded the {kind} `{name}`"));
        }
    }
    Ok(())
}
