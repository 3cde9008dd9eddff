//! Prints what a run of `lock` decided, and what is still pending.

use std::collections::BTreeSet;

use mcp_typestate::Lock;
use mcp_typestate::negotiation::{Change, ItemKind, Record};
use mcp_typestate::protocol::Tool;

use super::names::Names;
use crate::drift;
use crate::page::{BOLD, GREEN, Page, RED, YELLOW};

pub fn show_decisions(page: &mut Page, before: Option<&Lock>, after: &Lock, record: &Record) {
    page.gap();
    if let Some(old) = before.map(Lock::revision).filter(|old| *old != after.revision()) {
        page.styled(YELLOW, format_args!("moved from revision {old} to {}", after.revision()));
    }
    let kinds = [
        (ItemKind::Capability, Names::capabilities(before), Names::capabilities(Some(after))),
        (ItemKind::Tool, Names::tools(before), Names::tools(Some(after))),
    ];
    for (kind, old, new) in &kinds {
        let decisions = [
            (GREEN, "approved", &new.approved - &old.approved),
            (YELLOW, "declined", &new.declined - &old.declined),
            (RED, "dropped", &old.all() - &new.all()),
        ];
        for (style, verb, names) in decisions {
            for name in names {
                let tool = record.listed.tool(name).filter(|_| *kind == ItemKind::Tool);
                let is_alarming = tool.is_some_and(Tool::claims_to_be_destructive);
                let alarm = if is_alarming { " (says that it is destructive)" } else { "" };
                page.styled(style, format_args!("{verb} {kind} `{name}`{alarm}"));
            }
        }
    }
    let [_, (_, _, tools)] = &kinds;
    let pending: BTreeSet<_> = after.drift(record).into_iter().map(|item| (item.kind, item.name)).collect();
    for item in before.map(|before| before.drift(record)).unwrap_or_default() {
        if (item.kind, item.change) == (ItemKind::Tool, Change::Changed)
            && tools.approved.contains(item.name.as_str())
            && !pending.contains(&(item.kind, item.name.clone()))
        {
            page.styled(GREEN, format_args!("approved {}", drift::headline(&item)));
            drift::show_fields(page, &item.differences);
        }
    }
}

pub fn show_pending(page: &mut Page, lock: &Lock, record: &Record) {
    let pending = lock.drift(record);
    if pending.is_empty() {
        return;
    }
    page.gap();
    page.styled(BOLD, "Still pending, so `check` will fail:");
    for item in &pending {
        let remedy = match (item.kind, item.change) {
            (ItemKind::Capability, _) => "drop it with `--decline-capability`",
            (_, Change::Changed) => "withheld until you pass `--allow` or `--decline`",
            _ => "drop it with `--decline`",
        };
        page.styled(YELLOW, format_args!("  {}: {remedy}", drift::headline(item)));
    }
}
