//! The one gate that every message passes.

use std::borrow::Cow;
use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::{Decision, ItemKind, Reason, Record, Refusal};
use crate::capability::path;
use crate::capability::revision::RevisionRange;
use crate::capability::set::members_of;
use crate::caps::{Prompts, Resources, Tools};
use crate::policy::Definition;
use crate::revision::Revision;
use crate::{Capability, CapabilityInfo, CapabilitySet, Policy, Role};

/// Something that a session's type or its policy insists on.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Requirement {
    pub kind: ItemKind,
    pub name: Cow<'static, str>,
    /// The revisions of a user's marker, which may be fewer than those of its parent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    revisions: Option<RevisionRange>,
    /// The definition from which a tool's type was generated.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    definition: Option<Definition>,
}

impl Requirement {
    pub(crate) fn of<S: CapabilitySet>() -> Vec<Self> {
        members_of::<S>().iter().map(Requirement::of_member).collect()
    }

    fn of_member(member: &CapabilityInfo) -> Self {
        let name = member.name().into();
        match member.pinned_tool() {
            Some(pinned) => {
                let definition = Some(pinned.definition());
                Requirement { kind: ItemKind::Tool, name, revisions: None, definition }
            }
            None => {
                let usual = path::revisions(member.role(), member.name());
                let revisions = Some(member.revisions()).filter(|own| Some(*own) != usual);
                Requirement { kind: ItemKind::Capability, name, revisions, definition: None }
            }
        }
    }

    /// What `policy` requires of the peer of `role`.
    pub(crate) fn of_policy(policy: &Policy, role: Role) -> impl Iterator<Item = Self> {
        let lists = [
            (ItemKind::Capability, policy.capabilities_of(role.opposite())),
            (ItemKind::Tool, &policy.tools),
            (ItemKind::Prompt, &policy.prompts),
            (ItemKind::Resource, &policy.resources),
        ];
        lists.into_iter().flat_map(|(kind, list)| {
            let required = list.required.iter();
            required.map(move |name| Requirement {
                kind,
                name: name.clone().into(),
                revisions: None,
                definition: None,
            })
        })
    }
}

/// Answers "may this be used?" from a decided record, and the smaller policies of one handle.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Gate<'a> {
    record: &'a Record,
    decision: &'a Decision,
    restrictions: &'a [Policy],
}

impl<'a> Gate<'a> {
    pub(crate) fn new(record: &'a Record, restrictions: &'a [Policy]) -> Self {
        Gate { record, decision: &record.decision, restrictions }
    }

    /// For the second half of a decision, once the revision and the capabilities are settled.
    pub(super) fn deciding(record: &'a Record, decision: &'a Decision) -> Self {
        Gate { record, decision, restrictions: &[] }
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
            in_revision(name, path::revisions(side, name), revision)?;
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

    pub(crate) fn template(self, template: &str) -> Result<(), Refusal> {
        self.uri(template, Policy::allows_template)
    }

    fn uri(self, uri: &str, allows: fn(&Policy, &str) -> bool) -> Result<(), Refusal> {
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
        let among = |names: &Option<std::collections::BTreeSet<String>>| match names {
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

    /// Each refusal once, in order of kind and name.
    pub(crate) fn unmet(self, requirements: impl IntoIterator<Item = Requirement>) -> Vec<Refusal> {
        let mut seen = HashSet::new();
        let mut unmet: Vec<_> = (requirements.into_iter())
            .filter_map(|requirement| self.requirement(&requirement).err())
            .filter(|refusal| seen.insert((refusal.kind, refusal.name.clone())))
            .collect();
        unmet.sort_by(|a, b| (a.kind, &a.name).cmp(&(b.kind, &b.name)));
        unmet
    }
}

impl Gate<'_> {
    /// A method of the specification, in either direction.
    pub(crate) fn method(self, method: crate::protocol::method::Method, sender: Role) -> Result<(), Refusal> {
        let agreed = self.decision.revision.unwrap_or(Revision::NEWEST);
        let Some(gate) = method.gate(sender, agreed) else {
            let refusal = Refusal::new(ItemKind::Method, method.name(), Reason::NotInRevision);
            return Err(refusal.because(format_args!("a {sender} cannot send it in {agreed}")));
        };
        gate.capability.map_or(Ok(()), |(side, name)| self.capability(side, name))
    }

    /// Whether every policy allows `name`, advertised or not.
    pub(crate) fn allows(self, side: Role, name: &str) -> Result<(), Refusal> {
        let allowed = self.policies().all(|policy| policy.allows_capability(side, name));
        if allowed { Ok(()) } else { Err(Refusal::new(ItemKind::Capability, name, Reason::NotAllowed)) }
    }

    /// A method that nothing is known about. It might do anything, so any list rules it out.
    pub(crate) fn unknown_method(self, name: &str) -> Result<(), Refusal> {
        if self.policies().all(Policy::allows_everything) {
            return Ok(());
        }
        let refusal = Refusal::new(ItemKind::Method, name, Reason::NotAllowed);
        Err(refusal.because("a policy cannot judge an unknown method; declare it as an extension's request"))
    }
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
