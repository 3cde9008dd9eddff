//! Applies the options of `lock` to a lock.

use std::collections::BTreeSet;

use mcp_typestate::Lock;
use mcp_typestate::negotiation::ItemKind;
use mcp_typestate::protocol::Tool;

use super::names::{KINDS, Names};
use super::survey::Survey;
use crate::config::ToolFilter;
use crate::failure::{Failure, Outcome};
use crate::{args, offer, text};

/// Refuses options that contradict each other or the config file.
pub fn refuse_contradictions(arguments: &args::Lock, filter: &ToolFilter) -> Outcome {
    if let Some(name) = arguments.allow.iter().find(|name| !filter.allows(name)) {
        return Err(Failure::usage(format!(
            "the config file leaves out the tool `{name}`; include it there first"
        )));
    }
    if let Some(path) = arguments.exempt.iter().find(|path| arguments.no_exempt.contains(path)) {
        return Err(Failure::usage(format!("`{path}` is both exempt and not; choose one")));
    }
    let item = KINDS.into_iter().find_map(|kind| {
        let asked = Names::asked(arguments, kind);
        asked.approved.intersection(&asked.declined).next().copied()
    });
    let needed = [(&arguments.allow_prompt, "prompts"), (&arguments.allow_template, "resources")];
    let needed = needed.into_iter().filter(|(names, _)| !names.is_empty()).map(|(_, path)| path);
    let capability = arguments.allow_capability.iter().map(String::as_str).chain(needed).find(|path| {
        let is_at_or_under = |parent| format!("{path}.").starts_with(&format!("{parent}."));
        arguments.decline_capability.iter().any(is_at_or_under)
    });
    match item.or(capability) {
        Some(name) => Err(Failure::usage(format!("`{name}` is both allowed and declined; choose one"))),
        None => Ok(()),
    }
}

/// The lock that results from applying the options to `before`.
pub fn decide(arguments: &args::Lock, before: Option<&Lock>, survey: &Survey) -> Outcome<Lock> {
    let Survey { record, declared, filter } = survey;
    let no_revision = || Failure::refused("no revision was agreed");
    let offered = offer::everything(record).ok_or_else(no_revision)?;
    for kind in KINDS {
        let (asked, offered) = (Names::asked(arguments, kind), Names::of(Some(&offered), kind));
        require_known(&asked.approved, kind, &offered.approved)?;
        // What has gone from the server can still be declined.
        require_known(&asked.declined, kind, &(&offered.all() | &Names::of(before, kind).all()))?;
    }

    let approve = |tool: &Tool| arguments.allow_all && filter.allows(&tool.name);
    let mut lock = before.cloned().or_else(|| Lock::new(record, approve)).ok_or_else(no_revision)?;
    // Before the approvals, because exempt text is not approved again.
    remove_exemptions(&mut lock, &arguments.no_exempt)?;
    if arguments.allow_all {
        lock.reset(record, approve);
    } else {
        lock.update(record, approve);
    }
    for kind in KINDS {
        Names::asked(arguments, kind)
            .approved
            .into_iter()
            .try_for_each(|name| lock.approve(kind, name, record))?;
    }
    for kind in KINDS {
        Names::asked(arguments, kind).declined.into_iter().try_for_each(|name| lock.decline(kind, name))?;
    }
    if lock.tools().next().is_some() && !lock.capabilities().any(|path| path == "tools") {
        let approved = text::names(lock.approved(ItemKind::Tool));
        return Err(Failure::usage(format!(
            "approved tools need the capability `tools`; allow it, or decline these too: {approved}"
        )));
    }

    lock.set_accept(arguments.accept.unwrap_or(lock.accept()))?;
    // Another run may have chosen them since this one read the file.
    if arguments.target.client.is_some() {
        lock.set_client_capabilities(declared)?;
    }
    if !arguments.exempt.is_empty() {
        let kept: Vec<_> = lock.exemptions().map(str::to_owned).collect();
        lock.set_exemptions(kept.iter().chain(&arguments.exempt))?;
    }
    Ok(lock)
}

fn remove_exemptions(lock: &mut Lock, removed: &[String]) -> Outcome {
    let mut exempt: BTreeSet<_> = lock.exemptions().map(str::to_owned).collect();
    if let Some(path) = removed.iter().find(|path| !exempt.contains(*path)) {
        let known = text::names(lock.exemptions());
        return Err(Failure::usage(format!("`{path}` is not exempt; choose from: {known}")));
    }
    exempt.retain(|path| !removed.contains(path));
    if removed.is_empty() { Ok(()) } else { Ok(lock.set_exemptions(exempt)?) }
}

fn require_known(asked: &BTreeSet<&str>, kind: ItemKind, known: &BTreeSet<&str>) -> Outcome {
    let unknown = asked - known;
    if unknown.is_empty() {
        return Ok(());
    }
    if kind == ItemKind::Instructions {
        return Err(Failure::usage("the server offers no instructions"));
    }
    let has_comma = kind != ItemKind::Template && unknown.iter().any(|name| name.contains(','));
    let (unknown, known) = (text::names(unknown), text::names(known.iter().copied()));
    let failure = Failure::usage(format!("the server offers no {kind} {unknown}; choose from: {known}"));
    Err(if has_comma { failure.hint("Repeat the option for each name.") } else { failure })
}
