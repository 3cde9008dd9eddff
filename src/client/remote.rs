//! What the session does for the HTTP transport, and what becomes of subscriptions there.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use super::inbound::Inbound;
use super::operation::{Operation, Subject};
use super::session::Session;
use super::sinks::{Fate, Topic};
use super::subscription::uri_params;
use crate::connection::Members;
use crate::negotiation::Gate;
use crate::protocol::Tool;
use crate::protocol::method::Method;
use crate::revision::Revision;
use crate::text::Escaped;
use crate::transport::http::client::Owner;
use crate::transport::http::headers::Mirror;
use crate::{Error, Role};

impl Owner for Inbound {
    fn timeout(&self) -> Duration {
        self.0.config.timeout
    }

    fn mirrors(&self, tool: &str) -> Vec<Mirror> {
        let state = self.0.state();
        let schema = state.record.listed.tool(tool).map(|tool| tool.input_schema.as_str());
        schema.and_then(|schema| Mirror::all_in(schema).ok()).unwrap_or_default()
    }

    fn greeted(&self, has_session: bool) {
        self.0.renewal.has_session.store(has_session, Ordering::Release);
    }

    fn lapsed(&self) {
        self.0.lapse();
    }

    fn interrupted(&self, for_good: bool) {
        self.0.doubt_lists_read_unwatched();
        if for_good {
            self.0.warn("the server no longer offers its stream of notifications".to_owned());
        }
        self.0.sinks.review(&self.0.peer.limits, |topic| match topic {
            // These also come on the streams of our requests.
            Topic::Drift | Topic::Every(Method::Log) => Fate::GoesOn,
            _ if for_good => Fate::Ends,
            topic => after_gap(topic),
        });
    }
}

/// A reader who may have missed a change is told of one, and so reads again.
fn after_gap(topic: &Topic) -> Fate {
    match topic {
        Topic::Resource(uri) => Fate::Hears(uri_params(uri)),
        Topic::Every(Method::ToolsChanged | Method::PromptsChanged | Method::ResourcesChanged) => {
            Fate::Hears("{}".to_owned())
        }
        _ => Fate::GoesOn,
    }
}

impl Session {
    /// From 2026-07-28, a tool whose `x-mcp-header` is not valid must not be used over HTTP.
    pub(super) fn drop_unmirrorable(&self, tools: &mut Vec<Tool>) {
        if self.config.is_over_http && !self.state().revision.has_handshake() {
            tools.retain(|tool| {
                let skip = |cause: &String| {
                    self.warn(format!("the tool `{}` is skipped: {cause}", Escaped::new(&tool.name)))
                };
                Mirror::all_in(tool.input_schema.as_str()).inspect_err(skip).is_ok()
            });
        }
    }

    /// Tells a new session what the old one had been told. Gives the resources that it subscribed to.
    pub(super) async fn restore_on(&self, draft: &Arc<Session>) -> Result<HashSet<String>, Error> {
        let (before, now) = (self.state(), draft.state());
        let (mut operation, mut subscribed) = (Operation::internal(draft), HashSet::new());
        if !now.revision.has_handshake() || now.record.decision.revision.is_none() {
            return Ok(subscribed);
        }
        if let Some(level) = before.log_level {
            let params = Members::text(32, |params| _ = params.value("level", &level));
            is_granted(&mut operation, Subject::Method(Method::SetLevel), &params).await?;
        }
        let mut wanted = HashSet::new();
        self.sinks.review(&self.peer.limits, |topic| {
            if let (Topic::Resource(uri), true) = (topic, before.revision.has_handshake()) {
                wanted.insert(uri.clone());
            }
            Fate::GoesOn
        });
        for uri in wanted {
            if is_granted(&mut operation, Subject::Resource(Method::Subscribe, &uri), &uri_params(&uri))
                .await?
            {
                subscribed.insert(uri);
            }
        }
        Ok(subscribed)
    }

    /// Ends each stream that the new negotiation no longer feeds.
    pub(super) fn carry_subscriptions(&self, earlier: Revision, subscribed: &HashSet<String>) {
        let state = self.state();
        let may_come = |method| Gate::new(&state.record, &[]).method(method, Role::Server).is_ok();
        let eras = (earlier.has_handshake(), state.revision.has_handshake());
        self.sinks.review(&self.peer.limits, |topic| match (topic, eras) {
            (Topic::Drift, _) => Fate::GoesOn,
            (Topic::Every(method), _) if !may_come(*method) => Fate::Ends,
            (Topic::Every(Method::Log), _) => Fate::GoesOn,
            (Topic::Every(_), (true, true)) => after_gap(topic),
            (Topic::Resource(uri), (true, true)) if subscribed.contains(uri) => after_gap(topic),
            // Each of these has a response of its own, and ends with it.
            (Topic::Every(_), (false, false)) => Fate::GoesOn,
            (Topic::Resource(_), (false, false)) if may_come(Method::ResourceUpdated) => Fate::GoesOn,
            (Topic::Task(_), (false, false)) if may_come(Method::TaskUpdated) => Fate::GoesOn,
            _ => Fate::Ends,
        });
    }
}

/// Fails only if it could not be found out.
async fn is_granted(operation: &mut Operation, subject: Subject<'_>, params: &str) -> Result<bool, Error> {
    let after = operation.session.config.timeout;
    match tokio::time::timeout(after, operation.exchange(subject, &[params])).await {
        Ok(Err(error @ Error::Closed(_))) => Err(error),
        Ok(Err(Error::Http(error))) if error.status().is_none() => Err(Error::Http(error)),
        outcome => Ok(matches!(outcome, Ok(Ok(_)))),
    }
}
