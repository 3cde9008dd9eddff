//! Shows how a server differs from a lock file.

use mcp_typestate::negotiation::{Change, Drift, ItemKind, Record};
use mcp_typestate::policy::Difference;

use crate::diagnostics::redact;
use crate::page::{BOLD, GREEN, Page, RED};

/// A paragraph for each difference.
pub fn show(page: &mut Page, drift: &[Drift], record: &Record) {
    for change in [Change::Appeared, Change::Removed, Change::Changed] {
        for item in drift.iter().filter(|item| item.change == change) {
            page.gap();
            page.styled(BOLD, headline(item));
            if item.kind != ItemKind::Tool {
                continue;
            }
            match (change, record.listed.tool(&item.name)) {
                (Change::Appeared, Some(tool)) => {
                    let lines = tool.description.iter().flat_map(|description| description.lines());
                    lines.for_each(|line| page.line(format_args!("    {}", redact(line))));
                }
                (Change::Changed, None) => page.line("    it is listed twice, with different definitions"),
                _ => show_fields(page, &item.differences),
            }
        }
    }
}

/// One line, such as "new tool `delete_project`".
pub fn headline(item: &Drift) -> String {
    let alarm = if item.destructive { " (says that it is destructive)" } else { "" };
    let date = |date: &Option<serde_json::Value>| date.as_ref()?.as_str().map(str::to_owned);
    match (item.kind, item.differences.first().and_then(|revision| date(&revision.before))) {
        (ItemKind::Revision, Some(locked)) => format!("changed revision: {locked} became {}", item.name),
        (kind, _) => format!("{} {kind} `{}`{alarm}", adjective(item.change), item.name),
    }
}

pub fn adjective(change: Change) -> &'static str {
    match change {
        Change::Appeared => "new",
        Change::Removed => "missing",
        _ => "changed",
    }
}

/// Values are never cut: the end of a long description is where an instruction would be hidden.
pub fn show_fields(page: &mut Page, differences: &[Difference]) {
    for Difference { path, before, after, .. } in differences {
        for (style, sign, value) in [(RED, '-', before), (GREEN, '+', after)] {
            if let Some(value) = value {
                page.styled(style, format_args!("  {sign} {path}: {}", redact(&value.to_string())));
            }
        }
    }
}
