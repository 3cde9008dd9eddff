//! The client of a request, and the gate of its negotiation.

use std::sync::{Arc, OnceLock};

use serde_json::{Value, json};

use super::Era;
use crate::Role;
use crate::negotiation::{
    Denied, Gate, ItemKind, Message, Phase, Reason, ReceivePermit, Received, Record, Refusal, SendPermit,
    capabilities,
};
use crate::protocol::method::Method;
use crate::protocol::{Object, RpcError};
use crate::revision::Revision;
use crate::server::config::Config;
use crate::text::Escaped;

/// A client with which a revision is agreed. It may still lack what the server requires.
pub(crate) struct NegotiatedClient {
    pub record: Arc<Record>,
    pub revision: Revision,
    pub era: Era,
    /// An estimate of the memory that this keeps, most of which the client chooses.
    pub retained_bytes: usize,
    /// A random name for an anonymous session of the handshake era, under which its tasks are listed.
    pub task_owner: OnceLock<Option<String>>,
}

impl NegotiatedClient {
    /// `None` if the negotiation in `record` found no revision in common.
    pub(crate) fn new(record: Record, config: &Config) -> Option<Self> {
        let revision = record.decision.revision?;
        Some(NegotiatedClient {
            retained_bytes: record_bytes(&record),
            record: Arc::new(record),
            revision,
            era: Era::of(revision, config),
            task_owner: OnceLock::new(),
        })
    }

    pub(crate) fn gate(&self) -> Gate<'_> {
        Gate::new(&self.record, Phase::Open, None)
    }

    /// Asks the gate to admit the request called `name`. The error is the reply to send.
    pub(crate) fn permit_request(
        &self,
        name: &str,
        request: Received<'_>,
    ) -> Result<ReceivePermit, RpcError> {
        self.gate().receive(request).map_err(|denied| self.error_for_denial(name, denied))
    }

    /// Asks the gate for a message of ours. The error says why it cannot be sent.
    pub(crate) fn permit_sending<'m>(&self, message: Message<'m>) -> Result<SendPermit<'m>, String> {
        self.gate().send(message).map_err(describe)
    }

    /// The permit for a notification of the specification, if this client may be sent it.
    pub(crate) fn permit_notification(&self, method: Method) -> Option<SendPermit<'static>> {
        self.gate().send(Message::Plain(method)).ok()
    }

    /// Whether an item is left out of this client's lists, if its handler needs `unmet`. From
    /// 2026-07-28 a list may depend on the revision, but not on the client's capabilities.
    pub(crate) fn is_hidden_by(&self, unmet: &[Refusal]) -> bool {
        let is_missing_capability = |refusal: &Refusal| {
            refusal.kind == ItemKind::Capability && refusal.reason == Reason::NotAdvertised
        };
        match self.era {
            Era::Handshake { .. } => !unmet.is_empty(),
            Era::Stateless { .. } => !unmet.iter().all(is_missing_capability),
        }
    }

    /// The reply to the request called `name`, which the gate has denied.
    pub(super) fn error_for_denial(&self, name: &str, denied: Denied) -> RpcError {
        match denied {
            Denied::Unmet(unmet) => self.error_for_unmet(&unmet),
            denied => RpcError::new(
                RpcError::METHOD_NOT_FOUND,
                format_args!("`{}` is not available: {}", Escaped::new(name), describe(denied)),
            ),
        }
    }

    /// The reply to a request that needs `unmet` of this client.
    pub(crate) fn error_for_unmet(&self, unmet: &[Refusal]) -> RpcError {
        let names = unmet
            .iter()
            .filter(|refusal| refusal.kind == ItemKind::Capability)
            .map(|refusal| refusal.name.as_str());
        let required: Object = capabilities::write(Role::Client, names, |_| None);
        let code = if self.is_hidden_by(unmet) {
            RpcError::INVALID_PARAMS
        } else {
            RpcError::MISSING_CLIENT_CAPABILITY
        };
        RpcError::new(code, format_args!("this needs more of the client: {}", join(unmet)))
            .data(json!({"requiredCapabilities": required}))
    }

    /// Gives `error` the code that the agreed revision has for it.
    pub(crate) fn translate_error(&self, mut error: RpcError) -> RpcError {
        if let (Era::Stateless { .. }, RpcError::RESOURCE_NOT_FOUND) = (&self.era, error.code) {
            error.code = RpcError::INVALID_PARAMS;
        }
        error
    }
}

fn record_bytes(record: &Record) -> usize {
    /// For our own side of the record, and the decision.
    const BASE_BYTES: usize = 2 << 10;
    let party = &record.client;
    let texts = party.name.iter().chain(&party.version).chain(&party.revisions).chain(&record.warnings);
    BASE_BYTES + texts.map(String::len).sum::<usize>() + object_bytes(&party.capabilities)
}

/// Estimates the memory of a parsed object. A key also becomes a path in the decision, so it counts twice.
fn object_bytes(object: &Object) -> usize {
    /// The smallest allocation of a map that is not empty.
    const MAP_BYTES: usize = 640;
    const MEMBER_BYTES: usize = 128;
    let members = object.iter().map(|(key, value)| MEMBER_BYTES + 2 * key.len() + value_bytes(value));
    if object.is_empty() { 0 } else { MAP_BYTES + members.sum::<usize>() }
}

fn value_bytes(value: &Value) -> usize {
    size_of::<Value>()
        + match value {
            Value::String(text) => text.len(),
            Value::Array(items) => {
                items.capacity() * size_of::<Value>() + items.iter().map(value_bytes).sum::<usize>()
            }
            Value::Object(object) => object_bytes(object),
            _ => 0,
        }
}

fn describe(denied: Denied) -> String {
    match denied {
        Denied::Refused(refusal) => refusal.to_string(),
        Denied::Unmet(unmet) => join(&unmet),
        // The other denials need a policy or an unfinished handshake, which only a client has.
        _ => "the negotiation does not allow it".to_owned(),
    }
}

fn join(refusals: &[Refusal]) -> String {
    refusals.iter().map(ToString::to_string).collect::<Vec<_>>().join("; ")
}
