//! `check`: whether a server is still what its lock file says.

mod consumers;
mod project;
mod survey;

use std::path::Path;

use mcp_typestate::Lock;
use mcp_typestate::negotiation::{Drift, Record};
use mcp_typestate::policy::Verdict;

use crate::changes::{self, Comparison, Owner, Report, Threshold};
use crate::failure::{Failure, Outcome};
use crate::page::Page;
use crate::project::Project;
use crate::server::Server;
use crate::{args, lock_file, offer, report, text};

/// More changed texts than this are an upgrade, and not a difference between machines.
const MAX_SUGGESTED_EXEMPTIONS: usize = 8;

pub async fn run(arguments: args::Check, page: &mut Page) -> Outcome {
    if arguments.file.is_dir() {
        return consumers::check(&arguments, page).await;
    }
    if let Some(project) = Project::of(&arguments.target).await? {
        return project::check(&arguments, &project, page).await;
    }
    let server = Server::new(&arguments.target).await?;
    let lock = lock_file::read_for_server(&arguments.file, &arguments.target).await?;
    let record = survey::survey(&server, &[&lock], arguments.target.revision).await?;

    let comparison = compare(&arguments.file, &lock, &record, lock.drift(&record), &arguments.report);
    let (file, summary) = (arguments.file.display(), changes::text::summary(comparison.failing()));
    let remedies = remedies(&comparison, &lock, &record);
    Report::from(vec![comparison]).show(page, &arguments.report)?;
    if summary.is_empty() {
        return Ok(());
    }
    let failure = Failure::refused(format!("the server has drifted from {file}: {summary}"));
    Err(remedies.into_iter().fold(failure, Failure::hint))
}

/// `found` is how the server of `record` differs from `lock`, which is in `file`.
fn compare(
    file: &Path,
    lock: &Lock,
    record: &Record,
    found: Vec<Drift>,
    options: &args::Report,
) -> Comparison {
    let (now, threshold) = (offer::everything(record), Threshold::Unaccepted.or(options));
    let comparison = Comparison::new(file, report::title(record), lock, found, now.as_ref(), threshold);
    let (file, tools, changes) = (file.display(), super::tool_counts([lock]), &comparison.entries);
    let conclusion = match changes.iter().filter(|entry| !entry.drift.usable).count() {
        0 if changes.is_empty() => format!("matches {file}: {tools}"),
        0 => format!("matches {file}: {tools}; {} accepted", text::count(changes.len(), "change")),
        count => {
            format!("passes `--fail-on`, with {} that {file} does not accept", text::count(count, "change"))
        }
    };
    Comparison { conclusion: Some(conclusion), ..comparison }
}

/// What to do about the changes that fail the run.
fn remedies(comparison: &Comparison, lock: &Lock, record: &Record) -> Vec<String> {
    let Some(agreed) = record.decision.revision else {
        let (locked, named) = (lock.revision(), report::revisions(record));
        return vec![format!(
            "The lock is at {locked}. The server names {named}, which this release does not speak."
        )];
    };
    let mut needed = String::new();
    if let Some(Owner::Server(name)) = &comparison.owner {
        needed += &format!("`--server {}` and ", text::shell_word(name));
    }
    if agreed != lock.revision() {
        needed += &format!("`--revision {agreed}` to move the lock, and ");
    }
    let mut kinds: Vec<_> = comparison.failing().map(|entry| entry.drift.kind).collect();
    kinds.sort();
    kinds.dedup();
    let options = kinds.into_iter().filter_map(super::lock::options_for).flatten();
    let options = options.map(|option| format!("`{option}`")).collect::<Vec<_>>().join(", ");
    let or = if options.is_empty() { "" } else { " or " };
    let mut lines =
        vec![format!("After review, run `mcp-typestate lock` with {needed}{options}{or}`--allow-all`.")];

    let unaccepted = || comparison.failing().filter(|entry| !entry.drift.usable);
    let worst = unaccepted().map(|entry| entry.drift.verdict).max();
    if let Some(worst @ (Verdict::Wording | Verdict::Compatible)) = worst {
        lines.push(format!("With `--accept {worst}`, such changes leave an item usable as it was approved."));
    }
    let texts = unaccepted().flat_map(|entry| {
        let paths = entry.details().into_iter().filter(|(_, is_exempt)| !is_exempt);
        paths.map(|(found, _)| super::lock::exemption_for(entry.drift.kind, &entry.drift.name, &found.path))
    });
    let options: Vec<_> = texts.map(|path| format!("--exempt {}", text::shell_word(&path))).collect();
    if worst == Some(Verdict::Wording) && options.len() <= MAX_SUGGESTED_EXEMPTIONS {
        lines.push(format!("If these texts differ by machine, pass `{}`.", options.join(" ")));
    }
    lines
}
