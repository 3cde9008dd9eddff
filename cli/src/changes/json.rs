//! The report as JSON. Scripts read it, so a key is never renamed or removed.

use mcp_typestate::negotiation::{Change, ItemKind};
use mcp_typestate::policy::Verdict;
use serde::Serialize;
use serde_json::Value;

use super::{Entry, Owner, ServerChange};
use crate::diagnostics::redact;

#[derive(Serialize)]
pub struct Report<'a> {
    changes: Vec<Item<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    failures: Vec<Value>,
}

#[derive(Serialize)]
struct Item<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    consumer: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    server: Option<&'a str>,
    kind: Kind,
    name: &'a str,
    verdict: Verdict,
    change: Change,
    accepted: bool,
    details: Vec<Detail<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Server,
    #[serde(untagged)]
    Item(ItemKind),
}

#[derive(Serialize)]
struct Detail<'a> {
    path: &'a str,
    rule: &'a str,
    verdict: Verdict,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    exempt: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    before: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    after: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    example: Option<Value>,
}

pub fn report(found: &super::Report) -> Report<'_> {
    let (mut changes, mut notes) = (found.servers.iter().map(server).collect::<Vec<_>>(), Vec::new());
    for comparison in &found.comparisons {
        changes.extend(comparison.entries.iter().map(|entry| item(comparison.owner.as_ref(), entry)));
        notes.extend(comparison.notes.iter().map(|note| format!("{}{note}", comparison.prefix())));
    }
    changes.sort_by_key(|item| std::cmp::Reverse(item.verdict));
    Report { changes, notes, failures: found.failures.to_json() }
}

fn server(ServerChange { name, change, verdict, .. }: &ServerChange) -> Item<'_> {
    let (change, verdict) = (*change, *verdict);
    Item {
        consumer: None,
        server: Some(name),
        kind: Kind::Server,
        name,
        verdict,
        change,
        accepted: false,
        details: Vec::new(),
    }
}

fn item<'a>(owner: Option<&'a Owner>, entry: &'a Entry) -> Item<'a> {
    let details = entry.details().into_iter().map(|(found, exempt)| {
        let [before, after, example] =
            [&found.before, &found.after, &found.example].map(|value| value.as_ref().map(redacted));
        Detail {
            path: &found.path,
            rule: &found.rule,
            verdict: found.verdict,
            exempt,
            before,
            after,
            example,
        }
    });
    let (consumer, server) = match owner {
        Some(Owner::Consumer(name)) => (Some(name.as_str()), None),
        Some(Owner::Server(name)) => (None, Some(name.as_str())),
        None => (None, None),
    };
    Item {
        consumer,
        server,
        kind: Kind::Item(entry.drift.kind),
        name: &entry.drift.name,
        verdict: entry.drift.verdict,
        change: entry.drift.change,
        accepted: entry.drift.usable,
        details: details.collect(),
    }
}

fn redacted(value: &Value) -> Value {
    match value {
        Value::String(text) => redact(text).into(),
        Value::Array(items) => items.iter().map(redacted).collect(),
        Value::Object(members) => {
            members.iter().map(|(key, member)| (redact(key), redacted(member))).collect()
        }
        // A secret may be all digits.
        _ => Some(redact(&value.to_string()))
            .filter(|text| text.contains('<'))
            .map_or_else(|| value.clone(), Value::from),
    }
}
