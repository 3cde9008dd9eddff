//! `diff`: how two lock files differ, with no server.

use std::collections::BTreeSet;

use mcp_typestate::negotiation::{Change, ItemKind};
use mcp_typestate::{Lock, LockFile, ProjectLock};

use crate::changes::{self, Comparison, Owner, Report, ServerChange, Threshold};
use crate::failure::{Failure, Outcome};
use crate::page::Page;
use crate::{args, text};

pub fn run(arguments: &args::Diff, page: &mut Page) -> Outcome {
    let (old_file, new_file) = (arguments.old.display(), arguments.new.display());
    let report = match (LockFile::read(&arguments.old)?, LockFile::read(&arguments.new)?) {
        (LockFile::Server(old), LockFile::Server(new)) => Report::from(vec![compare(arguments, &old, &new)]),
        (LockFile::Project(old), LockFile::Project(new)) => compare_projects(arguments, &old, &new),
        _ => {
            return Err(Failure::usage(format!(
                "one of {old_file} and {new_file} locks a project and the other one server; pass two of a kind"
            )));
        }
    };
    report.show(page, &arguments.report)?;
    match changes::text::summary_of(&report) {
        summary if summary.is_empty() => Ok(()),
        summary => Err(Failure::refused(format!("{new_file} differs from {old_file}: {summary}"))),
    }
}

fn compare(arguments: &args::Diff, old: &Lock, new: &Lock) -> Comparison {
    let title = format!("from {} to {}", arguments.old.display(), arguments.new.display());
    let threshold = Threshold::Never.or(&arguments.report);
    let mut comparison = Comparison::new(&arguments.new, title, old, old.diff(new), Some(new), threshold);
    comparison.notes = changed_settings(Some(old), new);
    if old.version() != new.version() {
        let note =
            "prompts, resource templates and instructions are not compared: one of the locks has version 1";
        comparison.notes.push(note.to_owned());
    }
    comparison.conclusion = comparison.entries.is_empty().then(|| "no change in what is approved".to_owned());
    comparison
}

fn compare_projects(arguments: &args::Diff, old: &ProjectLock, new: &ProjectLock) -> Report {
    let (mut report, threshold) = (Report::default(), Threshold::Never.or(&arguments.report));
    let server_change = |name, change, lock: &Lock| {
        let remark = format!("its approved tools: {}", text::names(lock.approved(ItemKind::Tool)));
        ServerChange::new(&arguments.new, name, change, remark, threshold)
    };
    for (name, before) in old.iter() {
        match new.get(name) {
            Some(after) => {
                let owner = Some(Owner::Server(name.to_owned()));
                report.comparisons.push(Comparison { owner, ..compare(arguments, before, after) });
            }
            None => report.servers.push(server_change(name, Change::Removed, before)),
        }
    }
    let added = new.iter().filter(|(name, _)| old.get(name).is_none());
    report.servers.extend(added.map(|(name, lock)| server_change(name, Change::Appeared, lock)));
    report
}

/// A setting has no verdict, but a reviewer must see it change, since it can loosen the lock.
pub fn changed_settings(old: Option<&Lock>, new: &Lock) -> Vec<String> {
    let (locks, mut notes) = ([old, Some(new)], Vec::new());
    let accepted = old.map(Lock::accept).unwrap_or_default();
    if accepted != new.accept() {
        notes.push(format!("now accepts `{}`, in place of `{accepted}`", new.accept()));
    }
    let lists: [(_, [BTreeSet<_>; 2]); 2] = [
        ("exempt", locks.map(|lock| lock.into_iter().flat_map(Lock::exemptions).collect())),
        (
            "declared by the client",
            locks.map(|lock| lock.into_iter().flat_map(Lock::client_capabilities).collect()),
        ),
    ];
    for (what, [old, new]) in lists {
        for (when, paths) in [("now", &new - &old), ("no longer", &old - &new)] {
            notes.extend((!paths.is_empty()).then(|| format!("{when} {what}: {}", text::names(paths))));
        }
    }
    notes
}
