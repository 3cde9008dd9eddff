//! What a session's type or its policy requires of the peer, as a value.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::ItemKind;
use crate::capability::path;
use crate::capability::revision::RevisionRange;
use crate::capability::set::members_of;
use crate::policy::Definition;
use crate::{CapabilityInfo, CapabilitySet, Policy, Role};

/// One capability, tool, prompt, resource or template that must be effective.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Requirement {
    pub kind: ItemKind,
    pub name: Cow<'static, str>,
    /// The revisions of a user's marker, which may be fewer than those of its parent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) revisions: Option<RevisionRange>,
    /// The definition from which a contract's type was generated.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) definition: Option<Definition>,
}

impl Requirement {
    pub(crate) fn of<S: CapabilitySet>() -> Vec<Self> {
        members_of::<S>().iter().map(Requirement::of_member).collect()
    }

    /// A capability of the specification, by its wire path.
    pub(crate) const fn capability(path: &'static str) -> Self {
        Requirement {
            kind: ItemKind::Capability,
            name: Cow::Borrowed(path),
            revisions: None,
            definition: None,
        }
    }

    fn of_member(member: &CapabilityInfo) -> Self {
        let name = member.name().into();
        match member.pinned_tool() {
            Some(pinned) => {
                let definition = Some(pinned.definition().clone());
                Requirement { kind: pinned.item_kind(), name, revisions: None, definition }
            }
            None => {
                let usual = path::revisions(member.role(), member.name());
                let revisions = Some(member.revisions()).filter(|own| Some(*own) != usual);
                Requirement { kind: ItemKind::Capability, name, revisions, definition: None }
            }
        }
    }

    /// Why a peer on `side` can meet all of `requirements` in none of `revisions`, if that is so.
    pub(crate) fn conflict(requirements: &[Self], side: Role, revisions: RevisionRange) -> Option<String> {
        let capabilities = requirements.iter().filter(|wanted| wanted.kind == ItemKind::Capability);
        let ranges = capabilities.filter_map(|wanted| {
            Some((&wanted.name, wanted.revisions.or_else(|| path::revisions(side, &wanted.name))?))
        });
        let (late, added) = ranges.clone().max_by_key(|(_, range)| range.oldest)?;
        let (early, removed) = ranges.min_by_key(|(_, range)| range.newest)?;
        if added.oldest > removed.newest {
            return Some(format!(
                "no revision has both `{early}` ({removed}) and `{late}` ({added}); require one, and check for the other with `try_as`"
            ));
        }
        let (name, range) = [(late, added), (early, removed)]
            .into_iter()
            .find(|(_, range)| range.intersection(revisions).is_none())?;
        Some(format!(
            "`{name}` exists in {range}, and not in {revisions}; remove it, or choose a revision that has it"
        ))
    }

    /// The requirements of a client's type. If no server could meet them, that is logged.
    pub(crate) fn of_server<S: CapabilitySet>() -> Vec<Self> {
        let requirements = Requirement::of::<S>();
        warn_of_conflict(&requirements);
        requirements
    }

    pub(super) fn needs_record_version_2(&self) -> bool {
        self.definition.is_some() && self.kind != ItemKind::Tool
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

fn warn_of_conflict(requirements: &[Requirement]) {
    if let Some(cause) = Requirement::conflict(requirements, Role::Server, RevisionRange::ALL) {
        tracing::warn!("no server can have this client's set: {cause}");
    }
}
