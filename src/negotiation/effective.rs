//! Whether one capability, tool, prompt or resource is effective: advertised, in the agreed revision, and allowed.

use std::collections::BTreeSet;

use mcp_typestate_common::capability::EXTENSIONS_IN_SCHEMA;

use super::{Decision, ItemKind, Reason, Record, Refusal, Requirement};
use crate::capability::path;
use crate::capability::revision::RevisionRange;
use crate::caps::{Completions, Prompts, Resources, Tools};
use crate::policy::Definition;
use crate::protocol::method::Method;
use crate::protocol::{CompleteParams, Reference};
use crate::revision::Revision;
use crate::{Capability, Policy, Role};

/// The effective set of a record, narrowed by the policies that one handle was given with `restrict`.
///
/// It proves types and filters listings. Its answers permit nothing: a message needs a permit from
/// the [`Gate`](super::Gate), which asks these same questions.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Effective<'a> {
    record: &'a Record,
    decision: &'a Decision,
    restrictions: &'a [Policy],
}

impl<'a> Effective<'a> {
    pub(crate) fn of(record: &'a Record) -> Self {
        Effective::restricted(record, &[])
    }

    pub(super) fn restricted(record: &'a Record, restrictions: &'a [Policy]) -> Self {
        Effective { record, decision: &record.decision, restrictions }
    }

    /// For a `decision` that is still being made. Its revision and its capabilities must be filled in.
    pub(super) fn while_deciding(record: &'a Record, decision: &'a Decision) -> Self {
        Effective { record, decision, restrictions: &[] }
    }

    fn policies(self) -> impl Iterator<Item = &'a Policy> {
        std::iter::once(&self.record.policy).chain(self.restrictions)
    }

    /// A capability of either side.
    pub(crate) fn capability(self, side: Role, name: &str) -> Result<(), Refusal> {
        let refuse = |reason| Refusal::new(ItemKind::Capability, name, reason);
        let effective =
            if side == self.record.role { &self.decision.provided } else { &self.decision.effective };
        if effective.contains(name) {
            let allowed = self.restrictions.iter().all(|policy| policy.allows_capability(side, name));
            return if allowed { Ok(()) } else { Err(refuse(Reason::NotAllowed)) };
        }
        if let Some(revision) = self.decision.revision {
            in_revision(name, revisions_of(self.record, side, name), revision)?;
        }
        let excluded =
            self.decision.excluded.iter().find(|refusal| refusal.name == name && side != self.record.role);
        Err(excluded.cloned().unwrap_or_else(|| refuse(Reason::NotAdvertised)))
    }

    pub(crate) fn tool(self, name: &str) -> Result<(), Refusal> {
        self.capability(Role::Server, Tools::NAME)?;
        let refuse = |reason| Refusal::new(ItemKind::Tool, name, reason);
        let listed = &self.record.listed;
        if let Some(policy) = self.policies().find(|policy| !policy.tools.allows(name)) {
            let is_offered = listed.definition(name).is_some() || listed.ambiguous_tools.contains(name);
            return Err(Refusal {
                is_new: is_offered && !policy.tools.declines(name),
                ..refuse(Reason::NotAllowed)
            });
        }
        let Some(live) = listed.definition(name) else {
            return Err(match &listed.tools {
                None => refuse(Reason::NotAdvertised).because("the server's tools have not been listed"),
                Some(_) if listed.ambiguous_tools.contains(name) => {
                    let is_pinned = self.policies().any(|policy| policy.pins.contains_key(name));
                    refuse(if is_pinned { Reason::ChangedSinceApproval } else { Reason::NotAdvertised })
                        .because("it is listed twice, with different definitions")
                }
                Some(_) => refuse(Reason::NotAdvertised),
            });
        };
        self.policies()
            .filter_map(|policy| policy.pins.get(name))
            .try_for_each(|pin| unchanged(name, pin, live))
    }

    /// A tool, which must also have exactly this definition.
    pub(crate) fn pinned_tool(self, name: &str, pin: &Definition) -> Result<(), Refusal> {
        self.tool(name)?;
        self.record.listed.definition(name).map_or(Ok(()), |live| unchanged(name, pin, live))
    }

    pub(crate) fn prompt(self, name: &str) -> Result<(), Refusal> {
        self.capability(Role::Server, Prompts::NAME)?;
        let refuse = |reason| Refusal::new(ItemKind::Prompt, name, reason);
        let is_listed = self.record.listed.prompts.as_ref().map(|names| names.contains(name));
        if let Some(policy) = self.policies().find(|policy| !policy.prompts.allows(name)) {
            let is_new = is_listed == Some(true) && !policy.prompts.declines(name);
            return Err(Refusal { is_new, ..refuse(Reason::NotAllowed) });
        }
        if is_listed == Some(false) { Err(refuse(Reason::NotAdvertised)) } else { Ok(()) }
    }

    pub(crate) fn resource(self, uri: &str) -> Result<(), Refusal> {
        self.uri(uri, Policy::allows_resource)
    }

    /// A resource template that can expand to at least one URI that is allowed.
    pub(crate) fn template(self, template: &str) -> Result<(), Refusal> {
        self.uri(template, Policy::allows_template)
    }

    /// The prompt or the template of a completion request, with the values that have been typed so far.
    pub(super) fn completion(self, params: &CompleteParams) -> Result<(), Refusal> {
        // 2024-11-05 has no capability for completions, but a policy can still rule them out.
        self.allowed_by_policy(Role::Server, Completions::NAME)?;
        match &params.reference {
            Reference::Prompt { name } => self.prompt(name),
            Reference::Resource { uri } => {
                self.template(uri)?;
                self.uri(uri, |policy, _| policy.allows_completing(params)).map_err(|refusal| {
                    refusal.because("these values of its variables lead to no URI that the policy allows")
                })
            }
        }
    }

    /// Whether `value`, which the server suggests in answer to `params`, may be shown.
    pub(crate) fn shows_completion(self, params: &CompleteParams, value: &str) -> bool {
        self.policies().all(|policy| policy.allows_completion(params, value))
    }

    fn uri(self, uri: &str, allows: impl Fn(&Policy, &str) -> bool) -> Result<(), Refusal> {
        self.capability(Role::Server, Resources::NAME)?;
        let allowed = self.policies().all(|policy| allows(policy, uri));
        if allowed { Ok(()) } else { Err(Refusal::new(ItemKind::Resource, uri, Reason::NotAllowed)) }
    }

    /// The agreed revision must be in `range`.
    pub(crate) fn revision(self, range: RevisionRange) -> Result<(), Refusal> {
        match self.decision.revision {
            Some(agreed) if !range.contains(agreed) => {
                let refusal = Refusal::new(ItemKind::Revision, &range.to_string(), Reason::NotAdvertised);
                Err(refusal.because(format_args!("{agreed} was agreed")))
            }
            _ => Ok(()),
        }
    }

    /// Something that the peer must have.
    pub(crate) fn requirement(self, requirement: &Requirement) -> Result<(), Refusal> {
        self.requirement_of(self.record.role.opposite(), requirement)
    }

    pub(crate) fn requirement_of(self, side: Role, requirement: &Requirement) -> Result<(), Refusal> {
        let Requirement { kind, name, revisions, definition } = requirement;
        let among = |names: &Option<BTreeSet<String>>| match names {
            Some(names) if names.contains(name.as_ref()) => Ok(()),
            _ => Err(Refusal::new(*kind, name, Reason::NotAdvertised)),
        };
        match (kind, definition) {
            (ItemKind::Tool, Some(pin)) => self.pinned_tool(name, pin),
            (ItemKind::Tool, None) => self.tool(name),
            (ItemKind::Prompt, _) => self.prompt(name).and_then(|()| among(&self.record.listed.prompts)),
            (ItemKind::Resource, _) => {
                self.resource(name).and_then(|()| among(&self.record.listed.resources))
            }
            _ => {
                if let (Some(_), Some(revision)) = (revisions, self.decision.revision) {
                    in_revision(name, *revisions, revision)?;
                }
                self.capability(side, name)
            }
        }
    }

    /// The requirements that the peer does not meet.
    pub(crate) fn unmet(self, requirements: &[Requirement]) -> Vec<Refusal> {
        self.unmet_by(self.record.role.opposite(), requirements)
    }

    /// The requirements that `side` does not meet, each once, in order of kind and name.
    pub(super) fn unmet_by(self, side: Role, requirements: &[Requirement]) -> Vec<Refusal> {
        let mut unmet: Vec<_> = requirements
            .iter()
            .filter_map(|requirement| self.requirement_of(side, requirement).err())
            .collect();
        unmet.sort_by(|a, b| (a.kind, &a.name).cmp(&(b.kind, &b.name)));
        unmet.dedup_by(|a, b| (a.kind, &a.name) == (b.kind, &b.name));
        unmet
    }

    /// A method of the specification: `sender` can send it in the agreed revision, and its capability is effective.
    pub(crate) fn method(self, method: Method, sender: Role) -> Result<(), Refusal> {
        let agreed = self.decision.revision.unwrap_or(Revision::NEWEST);
        let Some(rule) = method.rule(sender, agreed) else {
            let refusal = Refusal::new(ItemKind::Method, method.name(), Reason::NotInRevision);
            return Err(refusal.because(format_args!("a {sender} cannot send it in {agreed}")));
        };
        rule.capability.map_or(Ok(()), |(side, name)| self.capability(side, name))
    }

    /// Every policy must allow the capability `name`. It need not have been advertised.
    pub(crate) fn allowed_by_policy(self, side: Role, name: &str) -> Result<(), Refusal> {
        let allowed = self.policies().all(|policy| policy.allows_capability(side, name));
        if allowed { Ok(()) } else { Err(Refusal::new(ItemKind::Capability, name, Reason::NotAllowed)) }
    }

    /// A method that nothing is known about. It might do anything, so a policy that restricts anything refuses it.
    pub(super) fn unknown_method(self, name: &str) -> Result<(), Refusal> {
        if self.policies().all(Policy::allows_everything) {
            return Ok(());
        }
        let refusal = Refusal::new(ItemKind::Method, name, Reason::NotAllowed);
        Err(refusal.because("a policy cannot judge an unknown method; declare it as an extension's request"))
    }
}

/// The revisions in which `side` can advertise `name`, by the rules under which `record` was made.
pub(super) fn revisions_of(record: &Record, side: Role, name: &str) -> Option<RevisionRange> {
    let mut revisions = path::revisions(side, name)?;
    if !record.handshake_extensions && path::is_extension(name) {
        revisions.oldest = Revision::from_common(EXTENSIONS_IN_SCHEMA);
    }
    Some(revisions)
}

pub(super) fn in_revision(
    name: &str,
    revisions: Option<RevisionRange>,
    agreed: Revision,
) -> Result<(), Refusal> {
    let refusal = || Refusal::new(ItemKind::Capability, name, Reason::NotInRevision);
    match revisions {
        Some(revisions) if revisions.contains(agreed) => Ok(()),
        Some(revisions) => {
            Err(refusal().because(format_args!("it exists in {revisions}, and {agreed} was agreed")))
        }
        None => Err(refusal().because("no revision defines it")),
    }
}

fn unchanged(name: &str, pin: &Definition, live: &Definition) -> Result<(), Refusal> {
    if pin == live {
        return Ok(());
    }
    Err(Refusal {
        differences: pin.differences(live),
        ..Refusal::new(ItemKind::Tool, name, Reason::ChangedSinceApproval)
    })
}
