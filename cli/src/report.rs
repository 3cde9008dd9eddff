//! A record as tables: what is advertised, supported, allowed and effective, and why not.

use std::collections::BTreeMap;

use anstyle::Style;
use mcp_typestate::negotiation::{
    Advertisement, Decision, ItemKind, Reason, Record, Refusal, Verdicts, negotiate,
};
use mcp_typestate::revision::{DefaultRevisions, Revision};
use mcp_typestate::{Policy, Role, Side};
use serde_json::{Value, json};

use crate::page::{BOLD, DIM, GREEN, Page, RED, YELLOW};
use crate::text;

/// The keys of a request's `_meta` under which a client advertises, from 2026-07-28.
pub const META_REVISION: &str = "io.modelcontextprotocol/protocolVersion";
const META_CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";

/// Who the peer is, and a table for its capabilities and for each kind of item that it listed.
pub fn show(page: &mut Page, record: &Record) {
    show_titled(page, &title(record), record);
}

pub fn show_titled(page: &mut Page, title: &str, record: &Record) {
    page.gap();
    page.styled(BOLD, title);
    let Some(revision) = record.decision.revision else { return };
    let Decision { tools, prompts, templates, withheld_instructions, .. } = &record.decision;
    let tables = [
        ("CAPABILITY", capabilities(record, revision)),
        ("TOOL", items(record, ItemKind::Tool, tools)),
        ("PROMPT", items(record, ItemKind::Prompt, prompts)),
        ("TEMPLATE", items(record, ItemKind::Template, templates)),
        ("TEXT", rows([], withheld_instructions.as_slice())),
    ];
    for (kind, rows) in tables.into_iter().filter(|(_, rows)| !rows.is_empty()) {
        let heading = [kind, "ADVERTISED", "SUPPORTED", "ALLOWED", "EFFECTIVE", "REASON"];
        page.table(heading, rows.into_iter().map(|(name, row)| row.cells(name)).collect());
    }
}

/// Such as "server `notes` 1.0, at revision 2025-11-25".
pub fn title(record: &Record) -> String {
    let mut title = if record.role == Role::Client { "server" } else { "client" }.to_owned();
    title.extend(record.peer().name.iter().map(|name| format!(" `{name}`")));
    title.extend(record.peer().version.iter().map(|version| format!(" {version}")));
    match record.decision.revision {
        Some(revision) => format!("{title}, at revision {revision}"),
        None => format!("{title}, with no revision agreed"),
    }
}

/// The record of negotiating with `peer` offline, whether it is accepted or not.
pub fn judge<D: Side>(peer: &Advertisement<D>, policy: &Policy) -> Record {
    match negotiate::<(), DefaultRevisions, D>(peer, policy) {
        Ok(proof) => proof.record().clone(),
        Err(refused) => refused.record().clone(),
    }
}

struct Row {
    is_advertised: bool,
    is_required: bool,
    /// `None` where the record does not say.
    is_supported: Option<bool>,
    is_allowed: Option<bool>,
    /// Empty if it is effective.
    reason: String,
}

impl Row {
    const EFFECTIVE: Row = Row {
        is_advertised: true,
        is_required: false,
        is_supported: Some(true),
        is_allowed: Some(true),
        reason: String::new(),
    };

    fn refused(refusal: &Refusal) -> Row {
        let mut reason = refusal.reason.to_string();
        if refusal.is_new {
            reason += ": new, and not approved";
        }
        if !refusal.differences.is_empty() {
            let fields = refusal.differences.iter().filter_map(|field| field.path.split('.').next());
            let mut fields: Vec<_> = fields.collect();
            fields.dedup();
            reason += &format!(": {}", fields.join(", "));
        }
        reason.extend(refusal.detail.iter().map(|detail| format!(" ({detail})")));
        let (is_supported, is_allowed) = match refusal.reason {
            Reason::NotAdvertised => (None, None),
            Reason::NotInRevision => (Some(false), None),
            _ => (Some(true), Some(false)),
        };
        Row { is_supported, is_allowed, reason, ..Row::EFFECTIVE }
    }

    fn unadvertised(self) -> Row {
        let reason = match self.is_supported {
            Some(false) => format!("{}, and {}", Reason::NotAdvertised, Reason::NotInRevision),
            _ => Reason::NotAdvertised.to_string(),
        };
        Row { is_advertised: false, reason, ..self }
    }

    fn cells(self, name: String) -> (Style, [String; 6]) {
        let is_effective = self.reason.is_empty();
        let (style, reason) = match (is_effective, self.is_required, self.is_advertised) {
            (true, ..) => (GREEN, self.reason),
            (_, true, _) => (RED, format!("required, but {}", self.reason)),
            (_, _, true) => (YELLOW, self.reason),
            _ => (DIM, self.reason),
        };
        let [advertised, supported, allowed, effective] =
            [Some(self.is_advertised), self.is_supported, self.is_allowed, Some(is_effective)]
                .map(|answer| answer.map_or("-", |yes| if yes { "yes" } else { "no" }).to_owned());
        (style, [name, advertised, supported, allowed, effective, reason])
    }
}

type Rows = BTreeMap<String, Row>;

fn rows<'a>(effective: impl IntoIterator<Item = &'a String>, refused: &[Refusal]) -> Rows {
    let refused = refused.iter().map(|refusal| (refusal.name.clone(), Row::refused(refusal)));
    effective.into_iter().map(|name| (name.clone(), Row::EFFECTIVE)).chain(refused).collect()
}

fn items(record: &Record, kind: ItemKind, verdicts: &Verdicts) -> Rows {
    let mut rows = rows(&verdicts.allowed, &verdicts.withheld);
    mark_required(&mut rows, record, kind);
    rows
}

fn capabilities(record: &Record, revision: Revision) -> Rows {
    let mut found = rows(&record.decision.effective, &record.decision.excluded);
    // What is absent is a row too, since that is the commonest reason for a feature to be off.
    let ideal = with_everything_advertised(record, revision);
    let is_worth_a_row = |name: &String| {
        let is_required = record.decision.missing.iter().any(|refusal| refusal.name == *name);
        is_required || name.rsplit_once('.').is_none_or(|(parent, _)| found.contains_key(parent))
    };
    let absent: Vec<_> = rows(&ideal.effective, &ideal.excluded)
        .into_iter()
        .filter(|(name, _)| !found.contains_key(name) && is_worth_a_row(name))
        .collect();
    found.extend(absent.into_iter().map(|(name, row)| (name, row.unadvertised())));
    mark_required(&mut found, record, ItemKind::Capability);
    found
}

fn mark_required(rows: &mut Rows, record: &Record, kind: ItemKind) {
    for refusal in record.decision.missing.iter().filter(|refusal| refusal.kind == kind) {
        let row = rows.entry(refusal.name.clone()).or_insert_with(|| Row::refused(refusal).unadvertised());
        row.is_required = true;
        // A requirement can be stricter than the policy: it may pin a definition, or fewer revisions.
        if row.reason.is_empty() {
            *row = Row { is_required: true, ..Row::refused(refusal) };
        }
    }
}

/// What the same policy would decide about a peer that had every capability of the specification.
fn with_everything_advertised(record: &Record, revision: Revision) -> Decision {
    let answer = |capabilities: Value| {
        json!({
            "protocolVersion": revision, "supportedVersions": [revision], "capabilities": capabilities,
            META_REVISION: revision, META_CAPABILITIES: capabilities,
        })
    };
    let server = answer(json!({
        "completions": {}, "extensions": {}, "logging": {},
        "prompts": {"listChanged": true},
        "resources": {"listChanged": true, "subscribe": true},
        "tasks": {"cancel": {}, "list": {}, "requests": {"tools": {"call": {}}}},
        "tools": {"listChanged": true},
    }));
    let client = answer(json!({
        "elicitation": {"form": {}, "url": {}}, "extensions": {},
        "roots": {"listChanged": true},
        "sampling": {"context": {}, "tools": {}},
        "tasks": {
            "cancel": {}, "list": {},
            "requests": {"elicitation": {"create": {}}, "sampling": {"createMessage": {}}},
        },
    }));
    let policy = &record.policy;
    let ideal = match (record.role, revision.has_handshake()) {
        (Role::Client, true) => judge(&Advertisement::from_initialize_result(&server), policy),
        (Role::Client, false) => judge(&Advertisement::from_discover_result(&server), policy),
        (Role::Server, true) => judge(&Advertisement::from_initialize_params(&client), policy),
        (Role::Server, false) => judge(&Advertisement::from_request_meta(&client), policy),
    };
    ideal.decision
}

/// The revisions that the peer named.
pub fn revisions(record: &Record) -> String {
    text::names(record.peer().revisions.iter().map(String::as_str))
}
