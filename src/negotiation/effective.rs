//! Whether one capability or item is effective: advertised, in the agreed revision, and allowed.

use std::collections::BTreeSet;

use mcp_typestate_common::capability::EXTENSIONS_IN_SCHEMA;

use super::{Decision, ItemKind, Pins, Reason, Record, Refusal, Requirement};
use crate::capability::path;
use crate::capability::revision::RevisionRange;
use crate::caps::{Completions, Prompts, Resources, Tools};
use crate::policy::{Definition, Item, Reading};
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

    /// A tool, a prompt or a resource template. `of_type` is the definition from which a contract's type
    /// was generated.
    pub(crate) fn item(
        self,
        kind: ItemKind,
        name: &str,
        of_type: Option<&Definition>,
    ) -> Result<(), Refusal> {
        match kind {
            ItemKind::Tool => self.capability(Role::Server, Tools::NAME),
            ItemKind::Prompt => self.capability(Role::Server, Prompts::NAME),
            _ => self.uri(name, Policy::allows_template),
        }?;
        let refuse = |reason| Refusal::new(kind, name, reason);
        let (listed, pins) = (&self.record.listed, self.pins(kind, name, of_type));
        if let Some(policy) = self.policies().find(|policy| !policy.list(kind).allows(name)) {
            let is_new = listed.has(kind, name) && !policy.list(kind).declines(name);
            return Err(Refusal { is_new, ..refuse(Reason::NotAllowed) });
        }
        match (listed.definition(kind, name), kind) {
            (Some(live), _) => pins.check(live),
            (None, ItemKind::Prompt) if listed.prompts.is_some() && !listed.has(kind, name) => {
                Err(refuse(Reason::NotAdvertised))
            }
            // Only a tool must have been listed even if nothing pins it.
            (None, ItemKind::Prompt | ItemKind::Template) if pins.is_empty() => Ok(()),
            _ if listed.definitions(kind).is_none() => Err(refuse(Reason::NotAdvertised)
                .because(format_args!("the server's {kind}s have not been listed"))),
            _ if listed.ambiguous(kind).contains(name) => {
                let is_pinned = !self.pins(kind, name, None).is_empty();
                Err(refuse(if is_pinned { Reason::ChangedSinceApproval } else { Reason::NotAdvertised })
                    .because("it is listed twice, with different definitions"))
            }
            _ => Err(refuse(Reason::NotAdvertised)),
        }
    }

    pub(crate) fn pins<'p>(self, kind: ItemKind, name: &'p str, of_type: Option<&'p Definition>) -> Pins<'p>
    where
        'a: 'p,
    {
        Pins { record: self.record, restrictions: self.restrictions, kind, name, of_type }
    }

    /// The instructions that the record has, if it has any.
    pub(crate) fn instructions(self) -> Result<(), Refusal> {
        let Some(live) = &self.record.listed.instructions else { return Ok(()) };
        self.pins(ItemKind::Instructions, Item::INSTRUCTIONS, None).check(live).map_err(|refusal| {
            if self.record.policy.instructions != Some(Definition::of_instructions(None)) {
                return refusal;
            }
            let is_new = !self.record.policy.declines_instructions;
            Refusal { is_new, ..Refusal::new(refusal.kind, &refusal.name, Reason::NotAllowed) }
        })
    }

    /// A URI. One that only a withheld template makes is withheld with it, unless the policy names it.
    pub(crate) fn resource(self, uri: &str) -> Result<(), Refusal> {
        self.uri(uri, Policy::allows_resource)?;
        if !self.policies().any(|policy| policy.restricts_templates() && !policy.resources.has_entry(uri)) {
            return Ok(());
        }
        let mut withheld = None;
        let templates = self.record.listed.names(ItemKind::Template);
        for template in templates.filter(|template| Reading::Loose.matches(template, uri)) {
            match self.item(ItemKind::Template, template, None) {
                Ok(()) if Reading::Strict.matches(template, uri) => return Ok(()),
                Ok(()) => {}
                Err(refusal) => withheld = Some(refusal),
            }
        }
        withheld
            .map_or(Ok(()), |cause| Err(Refusal::new(ItemKind::Resource, uri, cause.reason).because(cause)))
    }

    /// The prompt or the template of a completion request, with the values that have been typed so far.
    pub(super) fn completion(self, params: &CompleteParams) -> Result<(), Refusal> {
        // 2024-11-05 has no capability for completions, but a policy can still rule them out.
        self.allowed_by_policy(Role::Server, Completions::NAME)?;
        match &params.reference {
            Reference::Prompt { name } => {
                self.item(ItemKind::Prompt, name, None)?;
                let context = || params.context.iter().flat_map(|context| &context.arguments).flatten();
                let names = || context().map(|(name, _)| name).chain([&params.argument.name]);
                self.pins(ItemKind::Prompt, name, None).check_arguments(|rules| rules.check_names(names()))
            }
            Reference::Resource { uri } => {
                // The reference may also be a plain URI.
                if uri.contains('{') {
                    self.item(ItemKind::Template, uri, None)
                } else {
                    self.resource(uri)
                }?;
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
            (ItemKind::Prompt, None) => {
                self.item(*kind, name, None).and_then(|()| among(&self.record.listed.prompts))
            }
            (ItemKind::Tool | ItemKind::Prompt | ItemKind::Template, _) => {
                self.item(*kind, name, definition.as_ref())
            }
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
        unmet.sort_by(Refusal::by_item);
        unmet.dedup_by(|a, b| a.by_item(b).is_eq());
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
