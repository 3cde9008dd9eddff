//! The record of one negotiation.

use std::collections::BTreeSet;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::advertisement::PeerInfo;
use super::{AcceptedChange, Decision, Listed, Requirement, capabilities};
use crate::capability::revision::RevisionRange;
use crate::protocol::Object;
use crate::{Policy, Role};

/// How many warnings one record keeps.
const MAX_WARNINGS: usize = 100;

/// All that went into a negotiation, and what came out.
///
/// It serializes as versioned JSON, and [`replay`](Self::replay) reaches the same decision from that
/// alone. It holds no command line, environment, header or output of the peer, and the free-form
/// values in an advertisement are blanked when it is serialized. The policy is written as it is, so
/// keep credentials out of its resource rules.
///
/// Each record goes to `tracing` with the target `mcp_typestate::record`, as JSON in the field
/// `record`: at `INFO` if the peer was accepted, and at `WARN` if not.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Record {
    record_version: FormatVersion,
    /// The side that made this record.
    pub role: Role,
    /// What the client said.
    pub client: Party,
    /// What the server said.
    pub server: Party,
    /// Capabilities that the application told us to take as advertised.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub assumed: BTreeSet<String>,
    /// The policy, with what has been approved or pinned during the session.
    pub policy: Policy,
    pub(crate) required: Vec<Requirement>,
    /// Whether `extensions` counts in a handshake. A stored record that lacks this key was decided
    /// as if it did not, and must replay to that same decision.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) handshake_extensions: bool,
    /// What the server listed.
    pub listed: Listed,
    /// The definitions that differ from the approved ones and are usable all the same, in order of kind and name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub accepted_changes: Vec<AcceptedChange>,
    /// Why the negotiation broke off before there was anything to decide.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
    /// The outcome.
    #[serde(flatten)]
    pub decision: Decision,
    /// Where the peer departed from the specification, and what else deserves a look.
    pub warnings: Vec<String>,
}

/// What one side said about itself.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Party {
    /// Its name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Its version.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// The revisions that it would accept (our side) or that it named (the peer).
    pub revisions: Vec<String>,
    /// Its `capabilities` object.
    #[serde(serialize_with = "redact")]
    pub capabilities: Object,
    /// Whether the peer spoke through `initialize`. Only a revision of that era can then be agreed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) handshake: Option<bool>,
}

impl Record {
    /// Decides again from the inputs alone. The result equals [`decision`](Self::decision) unless
    /// the record has been edited.
    pub fn replay(&self) -> Decision {
        super::decision::decide(self, &mut Vec::new())
    }

    /// Whether the peer was accepted.
    pub fn accepted(&self) -> bool {
        let Decision { revision, missing, unexpected, .. } = &self.decision;
        self.failure.is_none() && revision.is_some() && missing.is_empty() && unexpected.is_empty()
    }

    /// What the other side said.
    pub fn peer(&self) -> &Party {
        self.party(self.role.opposite())
    }

    pub(crate) fn new(role: Role, revisions: RevisionRange, policy: Policy) -> Self {
        let accepted = revisions.iter().filter(|revision| policy.revision.is_none_or(|pin| pin == *revision));
        let accepted: Vec<_> = accepted.collect();
        let revisions = accepted.iter().map(|revision| revision.to_string()).collect::<Vec<_>>();
        let mut errors = policy.errors();
        if let Some(pin) = policy.revision.filter(|_| revisions.is_empty()) {
            errors.push(format!("it pins revision {pin}, which the session's type excludes"));
        }
        let mut record = Record {
            record_version: FormatVersion(1),
            role,
            client: Party::default(),
            server: Party::default(),
            assumed: BTreeSet::new(),
            policy,
            required: Vec::new(),
            handshake_extensions: accepted.iter().any(|revision| revision.has_handshake()),
            listed: Listed::default(),
            accepted_changes: Vec::new(),
            failure: (!errors.is_empty()).then(|| format!("the policy is malformed: {}", errors.join("; "))),
            decision: Decision::default(),
            warnings: Vec::new(),
        };
        record.party_mut(role).revisions = revisions;
        record.choose_version();
        record
    }

    pub(crate) fn party(&self, side: Role) -> &Party {
        if side == Role::Client { &self.client } else { &self.server }
    }

    pub(crate) fn party_mut(&mut self, side: Role) -> &mut Party {
        if side == Role::Client { &mut self.client } else { &mut self.server }
    }

    /// The peer's capabilities that are advertised and in the agreed revision, allowed or not.
    pub(crate) fn offered_capabilities(&self) -> BTreeSet<String> {
        let not_allowed =
            self.decision.excluded.iter().filter(|refusal| refusal.reason == super::Reason::NotAllowed);
        self.decision.effective.iter().chain(not_allowed.map(|refusal| &refusal.name)).cloned().collect()
    }

    /// Stores what the peer advertised and listed, in place of anything earlier.
    pub(crate) fn set_peer(&mut self, peer: &PeerInfo) {
        *self.party_mut(self.role.opposite()) = peer.party.clone();
        self.listed = peer.listed.clone();
        // A URI may carry a token, so only those that the policy names itself are kept.
        if let Some(uris) = &mut self.listed.resources {
            uris.retain(|uri| self.policy.resources.required.contains(uri));
        }
        if self.policy.instructions.is_none() && self.listed.prompt_definitions.is_none() {
            self.listed.instructions = None;
        }
        self.warn_all(peer.warnings.clone());
    }

    /// Brings the decision up to date with the inputs.
    pub(crate) fn decide(&mut self) {
        let mut warnings = Vec::new();
        self.decision = super::decision::decide(self, &mut warnings);
        self.accepted_changes = AcceptedChange::all_in(self);
        self.warn_all(warnings);
        self.choose_version();
    }

    fn choose_version(&mut self) {
        let needs_2 = self.policy.needs_record_version_2()
            || self.listed.needs_record_version_2()
            || !self.accepted_changes.is_empty()
            || self.required.iter().any(Requirement::needs_record_version_2);
        self.record_version = FormatVersion(if needs_2 { 2 } else { 1 });
    }

    pub(crate) fn warn_all(&mut self, warnings: impl IntoIterator<Item = String>) {
        for warning in warnings {
            if self.would_keep(&warning) {
                self.warnings.push(warning);
            }
        }
    }

    /// Whether `warning` is new, and there is room for it.
    pub(crate) fn would_keep(&self, warning: &String) -> bool {
        self.warnings.len() < MAX_WARNINGS && !self.warnings.contains(warning)
    }

    /// Writes the record to `tracing`.
    pub(crate) fn emit(&self) {
        // JSON escapes ASCII control characters, but not the rest of what a terminal obeys.
        let json = || crate::text::escape_json(&serde_json::to_string(self).unwrap_or_default());
        if self.accepted() {
            tracing::info!(target: "mcp_typestate::record", record = %json(), "negotiated");
        } else {
            tracing::warn!(target: "mcp_typestate::record", record = %json(), "negotiation failed");
        }
    }
}

fn redact<S: Serializer>(capabilities: &Object, serializer: S) -> Result<S::Ok, S::Error> {
    capabilities::redacted(capabilities).serialize(serializer)
}

/// A record has version 2 only if it needs to, so that an older release can read all others.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(transparent)]
struct FormatVersion(u64);

impl<'de> Deserialize<'de> for FormatVersion {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match u64::deserialize(deserializer)? {
            known @ (1 | 2) => Ok(FormatVersion(known)),
            other => Err(serde::de::Error::custom(format!(
                "this record has version {other}, and this release reads versions 1 and 2; upgrade mcp-typestate"
            ))),
        }
    }
}
