//! Annotations for GitHub Actions, which reads commands from a step's output.

use std::path::Path;

use mcp_typestate::policy::Verdict;

use super::{Comparison, Entry, Report, text};
use crate::diagnostics::redact;

/// An annotation is a summary. The report has the rest.
const MAX_MESSAGE_CHARS: usize = 4000;

/// One command for each change, or none outside GitHub Actions.
pub fn annotations(report: &Report) -> Vec<String> {
    if std::env::var_os("GITHUB_ACTIONS").is_none_or(|value| value != "true") {
        return Vec::new();
    }
    let servers = report.servers.iter().map(|server| {
        let (level, lines) = (if server.fails { "error" } else { "warning" }, vec![server.remark.clone()]);
        command(level, &server.file, server.verdict, text::server_headline(server), lines)
    });
    let items = report
        .comparisons
        .iter()
        .flat_map(|found| found.entries.iter().map(|entry| annotation(found, entry)));
    servers.chain(items).collect()
}

fn annotation(comparison: &Comparison, entry: &Entry) -> String {
    let level = match (entry.fails, entry.drift.usable) {
        (true, _) => "error",
        (_, true) => "notice",
        _ => "warning",
    };
    let headline = format!("{}{}", comparison.prefix(), text::headline(&entry.drift));
    let mut lines = Vec::new();
    for (difference, is_exempt) in entry.details() {
        lines.push(format!("{}: {difference}", text::rule(difference, is_exempt)));
        lines.extend(text::example(difference));
    }
    command(level, &comparison.file, entry.drift.verdict, headline, lines)
}

fn command(level: &str, file: &Path, verdict: Verdict, headline: String, details: Vec<String>) -> String {
    let lines: Vec<_> =
        [&headline].into_iter().chain(&details).map(|line| crate::text::escaped(&redact(line))).collect();
    let message: String = lines.join("\n").chars().take(MAX_MESSAGE_CHARS).collect();
    let title = format!("{verdict}: {headline}");
    let file = file.to_string_lossy();
    format!("::{level} file={},title={}::{}", property(&file), property(&title), data(&message))
}

fn data(text: &str) -> String {
    text.replace('%', "%25").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(&crate::text::escaped(text)).replace(':', "%3A").replace(',', "%2C")
}
