//! Tells the user what the proxy withholds and how its servers are, on standard error and in the log.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use mcp_typestate::Lock;
use mcp_typestate::negotiation::{Change, Drift, ItemKind};
use mcp_typestate_host::{Event, EventKind, Host, Status};
use serde_json::{Value, json};

use super::approval::ApprovalCommand;
use super::log::Log;
use crate::commands::lock::KINDS;
use crate::config::ToolFilter;
use crate::{diagnostics, text};

/// After this long, a warning that has been shown may be shown again.
const WARNING_INTERVAL: Duration = Duration::from_secs(60);

pub struct Reporter {
    host: Host,
    approval: ApprovalCommand,
    /// The tools that the config file leaves to each server. No lock can approve another.
    filters: HashMap<String, ToolFilter>,
    log: Log,
    /// For each server, the lock whose declined items have been reported.
    reported: HashMap<String, Weak<Lock>>,
}

impl Reporter {
    pub fn new(
        host: Host,
        approval: ApprovalCommand,
        filters: HashMap<String, ToolFilter>,
        log: Log,
    ) -> Self {
        Reporter { host, approval, filters, log, reported: HashMap::new() }
    }

    /// Runs until the host is closed.
    pub async fn run(mut self) {
        let (mut events, mut interval) = (self.host.events(), tokio::time::interval(WARNING_INTERVAL));
        interval.reset();
        loop {
            let event = tokio::select! {
                event = events.next() => event,
                _ = interval.tick() => {
                    diagnostics::forget_warnings();
                    continue;
                }
            };
            let Some(event) = event else { return };
            match &event.kind {
                EventKind::Status(status) => self.report_status(&event, status).await,
                EventKind::Drift(drift) => self.report_drift(&event, drift).await,
                _ => {}
            }
        }
    }

    async fn report_status(&mut self, event: &Event, status: &Status) {
        let (server, message) = (&event.server, event.to_string());
        let name = match status {
            Status::Ready => "ready",
            Status::Restarting(_) => "restarting",
            Status::Failed(_) => "failed",
            Status::NotLocked => {
                let item = json!({"kind": "server", "name": server, "reason": "new"});
                return self.report_withheld(server, &message, item, self.approval.for_server(server)).await;
            }
            _ => return,
        };
        self.report(server, &message, json!({"event": name})).await;
        if let Status::Ready = status {
            self.report_declined(server).await;
        }
    }

    async fn report_drift(&self, event: &Event, drift: &Drift) {
        let (server, message) = (&event.server, event.to_string());
        let mut item = item(drift.kind, &drift.name);
        item["verdict"] = json!(drift.verdict);
        match drift.change {
            Change::Removed => item["event"] = "gone".into(),
            _ if drift.usable => item["event"] = "accepted".into(),
            change => {
                item["reason"] = if change == Change::Appeared { "new" } else { "changed" }.into();
                let command = self.approval.for_item(server, drift.kind, &drift.name);
                return self.report_withheld(server, &message, item, command).await;
            }
        }
        self.report(server, &message, item).await;
    }

    /// What a lock declines is withheld too, though it is no drift. It is reported once for each lock.
    async fn report_declined(&mut self, server: &str) {
        let (Some(lock), Some(record)) = (self.host.lock(server), self.host.record(server)) else { return };
        let earlier = self.reported.insert(server.to_owned(), Arc::downgrade(&lock));
        if earlier.is_some_and(|earlier| earlier.ptr_eq(&Arc::downgrade(&lock))) {
            return;
        }
        let can_be_approved = |tool: &str| {
            record.listed.tool(tool).is_some() && self.filters.get(server).is_some_and(|it| it.allows(tool))
        };
        let mut declined = Vec::new();
        for kind in KINDS {
            let names = lock.declined(kind).filter(|name| kind != ItemKind::Tool || can_be_approved(name));
            declined.extend(names.map(|name| (kind, name)));
        }
        for (kind, name) in declined {
            let what = text::item(kind, &text::escaped(name));
            let message = format!("the lock of the server `{}` declines the {what}", text::escaped(server));
            let mut item = item(kind, name);
            item["reason"] = "declined".into();
            self.report_withheld(server, &message, item, self.approval.for_item(server, kind, name)).await;
        }
    }

    async fn report_withheld(&self, server: &str, message: &str, mut item: Value, command: Option<String>) {
        diagnostics::withheld(message, command.as_deref());
        (item["event"], item["approve"]) = ("withheld".into(), command.into());
        self.append(server, message, item).await;
    }

    async fn report(&self, server: &str, message: &str, event: Value) {
        diagnostics::note(message);
        self.append(server, message, event).await;
    }

    async fn append(&self, server: &str, message: &str, mut event: Value) {
        (event["server"], event["message"]) = (server.into(), diagnostics::redact(message).into());
        self.log.append(event).await;
    }
}

fn item(kind: ItemKind, name: &str) -> Value {
    json!({"kind": kind, "name": diagnostics::redact_word(name)})
}
