//! The report of `check` and `diff`: what changed, how much that matters, and whether the run fails.

mod github;
mod json;
pub mod text;
mod words;

use std::cmp::Reverse;
use std::fmt;
use std::path::{Path, PathBuf};

use mcp_typestate::Lock;
use mcp_typestate::negotiation::{Change, Drift};
use mcp_typestate::policy::{Difference, Verdict};

use crate::failure::Outcome;
use crate::offer::Descriptions;
use crate::page::Page;
use crate::project::Failures;
use crate::{args, diagnostics};

/// All that one run found.
#[derive(Default)]
pub struct Report {
    pub comparisons: Vec<Comparison>,
    /// The servers that a project has gained or lost.
    pub servers: Vec<ServerChange>,
    /// The servers of a project that could not be compared.
    pub failures: Failures,
}

/// A whole server that is new or missing.
pub struct ServerChange {
    file: PathBuf,
    name: String,
    change: Change,
    verdict: Verdict,
    remark: String,
    /// Whether it fails the run.
    pub fails: bool,
}

/// One lock, compared with a server or with a newer lock.
pub struct Comparison {
    /// The file to which an annotation is attached.
    pub file: PathBuf,
    /// Whose lock it is, in a report on several.
    pub owner: Option<Owner>,
    pub title: String,
    /// The worst first.
    pub entries: Vec<Entry>,
    /// What differs besides, and has no verdict.
    pub notes: Vec<String>,
    /// The last line, unless a change fails the run.
    pub conclusion: Option<String>,
}

pub enum Owner {
    /// A client whose lock is in the folder that is checked.
    Consumer(String),
    /// An entry of a project's lock.
    Server(String),
}

/// One item that changed.
pub struct Entry {
    pub drift: Drift,
    /// What a new item says about itself.
    pub description: Option<String>,
    /// Whether it fails the run.
    pub fails: bool,
    /// For each of the differences, whether the lock exempts it.
    exempt: Vec<bool>,
}

/// Which changes fail the run.
#[derive(Clone, Copy)]
pub enum Threshold {
    Never,
    /// Those that the lock does not accept.
    Unaccepted,
    /// Those with this verdict or a worse one, whatever the lock accepts. Exempt text does not count.
    AtLeast(Verdict),
}

impl Report {
    /// Prints it, in the form that `options` ask for.
    pub fn show(&self, page: &mut Page, options: &args::Report) -> Outcome {
        let annotations = github::annotations(self);
        if options.json {
            // GitHub reads both streams, and standard output must hold nothing but the JSON.
            annotations.iter().for_each(|line| diagnostics::workflow_command(line));
            return page.json(&json::report(self));
        }
        text::show(page, self);
        annotations.iter().for_each(|line| page.workflow_command(line));
        Ok(())
    }
}

impl From<Vec<Comparison>> for Report {
    fn from(comparisons: Vec<Comparison>) -> Self {
        Report { comparisons, ..Report::default() }
    }
}

impl ServerChange {
    pub fn new(file: &Path, name: &str, change: Change, remark: String, threshold: Threshold) -> Self {
        let verdict = if change == Change::Appeared { Verdict::New } else { Verdict::Breaking };
        let fails = threshold.is_reached(false, Some(verdict));
        ServerChange { file: file.to_owned(), name: name.to_owned(), change, verdict, remark, fails }
    }
}

impl Comparison {
    /// `found` is how `now` differs from `lock`.
    pub fn new(
        file: &Path,
        title: String,
        lock: &Lock,
        found: Vec<Drift>,
        now: Option<&Lock>,
        threshold: Threshold,
    ) -> Self {
        let descriptions = Descriptions::of(now);
        let entry = |drift: Drift| {
            let exempt = drift.differences.iter().map(|found| lock.exempts(drift.kind, &drift.name, found));
            let description =
                descriptions.get(drift.kind, &drift.name).filter(|_| drift.change == Change::Appeared);
            let entry = Entry {
                exempt: exempt.collect(),
                description: description.map(str::to_owned),
                fails: false,
                drift,
            };
            Entry { fails: threshold.is_reached(entry.drift.usable, entry.worst_not_exempt()), ..entry }
        };
        let mut entries: Vec<_> = found.into_iter().map(entry).collect();
        entries.sort_by_key(|entry| (Reverse(entry.drift.verdict), entry.drift.usable, entry.drift.kind));
        Comparison { file: file.to_owned(), owner: None, title, entries, notes: Vec::new(), conclusion: None }
    }

    /// Such as "consumer `billing`: ", or nothing in a report on one lock.
    pub fn prefix(&self) -> String {
        self.owner.as_ref().map(|owner| format!("{owner}: ")).unwrap_or_default()
    }

    pub fn failing(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| entry.fails)
    }
}

impl Entry {
    /// Each difference, the worst first, and whether it is exempt.
    pub fn details(&self) -> Vec<(&Difference, bool)> {
        let mut details: Vec<_> = self.drift.differences.iter().zip(self.exempt.iter().copied()).collect();
        details.sort_by_key(|(difference, is_exempt)| (*is_exempt, Reverse(difference.verdict)));
        details
    }

    fn worst_not_exempt(&self) -> Option<Verdict> {
        match self.details().first() {
            Some((worst, is_exempt)) => (!is_exempt).then_some(worst.verdict),
            None => Some(self.drift.verdict),
        }
    }
}

impl Threshold {
    /// That of `--fail-on`, if it was given.
    pub fn or(self, options: &args::Report) -> Self {
        options.fail_on.map_or(self, Threshold::AtLeast)
    }

    fn is_reached(self, is_accepted: bool, worst: Option<Verdict>) -> bool {
        match self {
            Threshold::Never => false,
            Threshold::Unaccepted => !is_accepted,
            // What could not be proven is treated as breaking.
            Threshold::AtLeast(limit) => worst >= Some(limit.min(Verdict::Unknown)),
        }
    }
}

impl fmt::Display for Owner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Owner::Consumer(name) => write!(f, "consumer `{name}`"),
            Owner::Server(name) => f.write_str(name),
        }
    }
}
