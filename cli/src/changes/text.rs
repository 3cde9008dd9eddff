//! The report as text.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anstyle::Style;
use mcp_typestate::negotiation::{Change, Drift, ItemKind};
use mcp_typestate::policy::{Difference, Verdict};
use serde_json::Value;

use super::{Comparison, Entry, Report, ServerChange, words};
use crate::diagnostics::redact;
use crate::page::{BOLD, DIM, GREEN, PLAIN, Page, RED, YELLOW};
use crate::text;

/// How long the search for the fewest changed words may take, for all the texts of one report.
const MARKING_TIME: Duration = Duration::from_secs(1);

/// Shows the differences of items.
pub struct Fields {
    deadline: Instant,
}

/// A part of the report, with a heading of its own.
enum Section<'a> {
    Server(&'a ServerChange),
    Comparison(&'a Comparison),
}

pub(super) fn show(page: &mut Page, report: &Report) {
    let entries = report.comparisons.iter().flat_map(|comparison| &comparison.entries);
    show_counts(
        page,
        entries.map(|entry| entry.drift.verdict).chain(report.servers.iter().map(|server| server.verdict)),
    );
    let servers = report.servers.iter().map(|server| (Some(server.verdict), Section::Server(server)));
    let comparisons = report.comparisons.iter();
    let comparisons = comparisons
        .map(|found| (found.entries.first().map(|worst| worst.drift.verdict), Section::Comparison(found)));
    let mut sections: Vec<_> = servers.chain(comparisons).collect();
    sections.sort_by_key(|(worst, _)| Reverse(*worst));
    let fields = Fields::new();
    for (_, section) in sections {
        page.gap();
        match section {
            Section::Server(server) => {
                page.styled(if server.fails { RED } else { YELLOW }.bold(), server_headline(server));
                page.line(format_args!("    {}", server.remark));
            }
            Section::Comparison(comparison) => show_comparison(page, &fields, comparison),
        }
    }
}

/// Such as "1 breaking, 3 new, 2 wording".
fn show_counts(page: &mut Page, verdicts: impl Iterator<Item = Verdict>) {
    let mut counts = BTreeMap::<Verdict, usize>::new();
    verdicts.for_each(|verdict| *counts.entry(verdict).or_default() += 1);
    let counts: Vec<_> = counts.iter().rev().map(|(verdict, count)| format!("{count} {verdict}")).collect();
    if !counts.is_empty() {
        page.styled(BOLD, counts.join(", "));
    }
}

fn show_comparison(page: &mut Page, fields: &Fields, comparison: &Comparison) {
    page.styled(BOLD, format_args!("{}{}", comparison.prefix(), comparison.title));
    let group = |entry: &Entry| (entry.drift.verdict, entry.drift.usable);
    for entries in comparison.entries.chunk_by(|a, b| group(a) == group(b)) {
        let (verdict, is_accepted) = group(&entries[0]);
        let style = match (entries.iter().any(|entry| entry.fails), is_accepted) {
            (true, _) => RED,
            (_, true) => GREEN,
            _ => YELLOW,
        };
        page.gap();
        let remark = if is_accepted { ", accepted by the lock" } else { "" };
        page.styled(style.bold(), format_args!("{}{remark}", verdict.as_str().to_uppercase()));
        entries.iter().for_each(|entry| show_entry(page, fields, entry));
    }
    if !comparison.entries.is_empty() {
        page.gap();
    }
    comparison.notes.iter().for_each(|note| page.styled(YELLOW, format_args!("note: {note}")));
    if let (Some(conclusion), None) = (&comparison.conclusion, comparison.failing().next()) {
        let is_accepted = comparison.entries.iter().all(|entry| entry.drift.usable);
        page.styled(if is_accepted { GREEN } else { YELLOW }, conclusion);
    }
}

fn show_entry(page: &mut Page, fields: &Fields, entry: &Entry) {
    page.gap();
    page.styled(BOLD, headline(&entry.drift));
    if let Some(description) = &entry.description {
        show_description(page, description);
    } else if entry.drift.change == Change::Changed && entry.drift.differences.is_empty() {
        page.line("    it is listed twice, with different definitions");
    } else if entry.drift.kind != ItemKind::Revision {
        entry.details().into_iter().for_each(|(found, is_exempt)| fields.show(page, found, is_exempt));
    }
}

pub fn show_description(page: &mut Page, description: &str) {
    redact(description).lines().for_each(|line| page.line(format_args!("    {line}")));
}

impl Fields {
    pub fn new() -> Self {
        Fields { deadline: Instant::now() + MARKING_TIME }
    }

    /// Values are never cut: the end of a long description is where an instruction would be hidden.
    pub fn show(&self, page: &mut Page, difference: &Difference, is_exempt: bool) {
        let Difference { path, before, after, .. } = difference;
        page.styled(DIM, format_args!("  {}", rule(difference, is_exempt)));
        for (style, sign, value) in [(RED, '-', before), (GREEN, '+', after)] {
            if let Some(value) = value {
                page.styled(style, format_args!("  {sign} {path}: {}", redact(&value.to_string())));
            }
        }
        if before.is_none() && after.is_none() {
            page.line(format_args!("  ~ {path}"));
        }
        if let (Some(Value::String(before)), Some(Value::String(after))) = (before, after)
            && let Some(marked) = words::mark(&redact(before), &redact(after), self.deadline)
        {
            let start: (Style, _) = (PLAIN, format!("  ~ {path}:"));
            page.words([start].into_iter().chain(marked));
        }
        example(difference).into_iter().for_each(|example| page.line(format_args!("    {example}")));
    }
}

/// Such as "breaking: argument-removed".
pub fn rule(difference: &Difference, is_exempt: bool) -> String {
    format!("{}: {}{}", difference.verdict, difference.rule, if is_exempt { " (exempt)" } else { "" })
}

pub fn example(difference: &Difference) -> Option<String> {
    let what = match difference.path.starts_with("outputSchema") {
        true => "a result that is now possible",
        false => "arguments that are no longer valid",
    };
    Some(format!("example of {what}: {}", redact(&difference.example.as_ref()?.to_string())))
}

/// One line, such as "new tool `delete_project`".
pub fn headline(item: &Drift) -> String {
    let alarm = if item.destructive { " (says that it is destructive)" } else { "" };
    match (item.kind, item.differences.first().and_then(|revision| revision.before.as_ref()?.as_str())) {
        (ItemKind::Revision, Some(locked)) => format!("changed revision: {locked} became {}", item.name),
        (kind, _) => format!("{} {}{alarm}", adjective(item.change), text::item(kind, &item.name)),
    }
}

pub(super) fn server_headline(server: &ServerChange) -> String {
    format!("{} server `{}`", adjective(server.change), server.name)
}

/// What fails the run, such as "new server `web`; git: 3 new tools". It is empty if nothing does.
pub fn summary_of(report: &Report) -> String {
    let servers = report.servers.iter().filter(|server| server.fails).map(server_headline);
    let failing = report.comparisons.iter().filter(|comparison| comparison.failing().next().is_some());
    let items = failing.map(|comparison| comparison.prefix() + &summary(comparison.failing()));
    text::escaped(&servers.chain(items).collect::<Vec<_>>().join("; "))
}

/// Such as "3 new tools, 1 changed tool".
pub fn summary<'a>(entries: impl IntoIterator<Item = &'a Entry>) -> String {
    const ORDER: [Change; 3] = [Change::Appeared, Change::Removed, Change::Changed];
    let mut counts = BTreeMap::new();
    for Entry { drift, .. } in entries {
        let rank = ORDER.iter().position(|change| *change == drift.change);
        *counts.entry((drift.kind, rank, adjective(drift.change))).or_insert(0) += 1;
    }
    let parts = counts.into_iter().map(|((kind, _, adjective), number)| match (kind, number) {
        (ItemKind::Instructions, _) => format!("{adjective} instructions"),
        (ItemKind::Capability, 2..) => format!("{number} {adjective} capabilities"),
        _ => text::count(number, &format!("{adjective} {kind}")),
    });
    parts.collect::<Vec<_>>().join(", ")
}

fn adjective(change: Change) -> &'static str {
    match change {
        Change::Appeared => "new",
        Change::Removed => "missing",
        _ => "changed",
    }
}
