//! Prints what a run of `lock` decided, and what is still pending.

use std::collections::BTreeSet;

use mcp_typestate::Lock;
use mcp_typestate::negotiation::{Change, ItemKind, Record};
use mcp_typestate::protocol::Tool;

use super::names::{Names, options_for};
use crate::changes::text::{Fields, headline, show_description};
use crate::commands::diff::changed_settings;
use crate::page::{BOLD, GREEN, Page, RED, YELLOW};
use crate::text;

pub fn show_decisions(page: &mut Page, before: Option<&Lock>, after: &Lock, record: &Record) {
    if let Some(old) = before.map(Lock::revision).filter(|old| *old != after.revision()) {
        page.styled(YELLOW, format_args!("moved from revision {old} to {}", after.revision()));
    }
    let show = |page: &mut Page, kinds: &[ItemKind]| {
        kinds.iter().for_each(|kind| show_names(page, *kind, before, after, record))
    };
    show(page, &[ItemKind::Capability, ItemKind::Tool]);
    let added = [ItemKind::Prompt, ItemKind::Template, ItemKind::Instructions];
    if let Some(old) = before.map(Lock::version).filter(|old| *old != after.version()) {
        let pinned = match added.iter().flat_map(|kind| after.approved(*kind)).next() {
            Some(_) => "which newly pins these:",
            None => "and found no prompt, resource template or instructions to pin",
        };
        page.styled(
            YELLOW,
            format_args!("upgraded from lock version {old} to {}, {pinned}", after.version()),
        );
    }
    show(page, &added);
    let fields = Fields::new();
    for item in before.map(|before| before.diff(after)).unwrap_or_default() {
        if item.change == Change::Changed && item.kind != ItemKind::Revision {
            page.styled(GREEN, format_args!("approved {}", headline(&item)));
            item.differences.iter().for_each(|difference| fields.show(page, difference, false));
        }
    }
    changed_settings(before, after).into_iter().for_each(|note| page.styled(YELLOW, note));
}

fn show_names(page: &mut Page, kind: ItemKind, before: Option<&Lock>, after: &Lock, record: &Record) {
    let (old, new) = (Names::of(before, kind), Names::of(Some(after), kind));
    let decisions: [(_, _, BTreeSet<_>); 3] = [
        (GREEN, "approved", &new.approved - &old.approved),
        (YELLOW, "declined", &new.declined - &old.declined),
        (RED, "dropped", &old.all() - &new.all()),
    ];
    for (style, verb, names) in decisions {
        for name in names {
            let tool = record.listed.tool(name).filter(|_| kind == ItemKind::Tool);
            let is_alarming = tool.is_some_and(Tool::claims_to_be_destructive);
            let alarm = if is_alarming { " (says that it is destructive)" } else { "" };
            page.styled(style, format_args!("{verb} {}{alarm}", text::item(kind, name)));
            // They have no name by which the user could have chosen them.
            if let Some(instructions) = after.instructions().filter(|_| kind == ItemKind::Instructions) {
                show_description(page, instructions);
            }
        }
    }
}

pub fn declines_every_tool(lock: &Lock) -> bool {
    lock.tools().next().is_none() && lock.declined_tools().next().is_some()
}

/// A line for each change that `lock` does not accept, with the remedy.
pub fn pending(lock: &Lock, record: &Record) -> Vec<String> {
    let lines = lock.drift(record).into_iter().filter(|item| !item.usable).filter_map(|item| {
        let [allow, decline] =
            options_for(item.kind)?.map(|option| option.split_once(' ').map_or(option, |(name, _)| name));
        // Instructions that are gone count as changed.
        let are_gone =
            item.kind == ItemKind::Instructions && item.differences.iter().all(|found| found.after.is_none());
        let remedy = match item.change == Change::Removed || are_gone {
            true => format!("drop it with `{decline}`"),
            false => format!("withheld until you pass `{allow}` or `{decline}`"),
        };
        Some(format!("{}: {remedy}", headline(&item)))
    });
    lines.collect()
}

pub fn show_pending(page: &mut Page, lines: Vec<String>) {
    if !lines.is_empty() {
        page.gap();
        page.styled(BOLD, "Still pending, so `check` will fail:");
        lines.iter().for_each(|line| page.styled(YELLOW, format_args!("  {line}")));
    }
}
