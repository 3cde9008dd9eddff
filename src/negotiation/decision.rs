//! The one function that decides a negotiation.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::effective::{in_revision, revisions_of};
use super::{Effective, ItemKind, Reason, Record, Refusal, Requirement, capabilities};
use crate::capability::path;
use crate::caps::Extensions;
use crate::policy::{Allowlist, OnNew};
use crate::revision::Revision;
use crate::text::{Escaped, quoted_list};
use crate::{Capability, Role};

/// The outcome of a negotiation.
#[derive(Debug, Clone, PartialEq, Eq, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Decision {
    /// The agreed revision, if there is one.
    pub revision: Option<Revision>,
    /// The peer's capabilities that are advertised, in the agreed revision, and allowed.
    pub effective: BTreeSet<String>,
    /// The peer's capabilities that are advertised but not effective.
    pub excluded: Vec<Refusal>,
    /// Our own capabilities that are effective, which the peer may use.
    pub provided: BTreeSet<String>,
    /// The listed tools.
    pub tools: Verdicts,
    /// The listed prompts. They are listed only for a policy that names prompts.
    pub prompts: Verdicts,
    /// The listed resource templates. They are listed only for a policy or a type that pins them.
    #[serde(default, skip_serializing_if = "Verdicts::is_empty")]
    pub templates: Verdicts,
    /// Why the server's instructions are withheld, if they are.
    #[serde(default, skip_serializing_if = "Option::is_none", rename = "withheldInstructions")]
    pub withheld_instructions: Option<Refusal>,
    /// What is required but not effective. Anything here refuses the peer.
    pub missing: Vec<Refusal>,
    /// What is new or changed under [`OnNew::Refuse`]. Anything here refuses the peer.
    pub unexpected: Vec<Refusal>,
}

/// Which of the listed items of one kind may be used.
#[derive(Debug, Clone, PartialEq, Eq, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Verdicts {
    /// The names that may.
    pub allowed: BTreeSet<String>,
    /// The others, in order of name.
    pub withheld: Vec<Refusal>,
}

impl Decision {
    /// Whether an item of the peer's may be used. For a revision, whether one was agreed.
    pub(crate) fn allows(&self, kind: ItemKind, name: &str) -> bool {
        match kind {
            ItemKind::Tool => self.tools.allowed.contains(name),
            ItemKind::Prompt => self.prompts.allowed.contains(name),
            ItemKind::Template => self.templates.allowed.contains(name),
            ItemKind::Instructions => self.withheld_instructions.is_none(),
            ItemKind::Capability => self.effective.contains(name),
            _ => self.revision.is_some(),
        }
    }
}

impl Verdicts {
    fn of(kind: ItemKind, record: &Record, effective: Effective<'_>) -> Self {
        let mut verdicts = Verdicts::default();
        for name in record.listed.names(kind) {
            match effective.item(kind, name, None) {
                Ok(()) => _ = verdicts.allowed.insert(name.clone()),
                Err(refusal) if refusal.kind != kind => {
                    verdicts.withheld.push(Refusal::new(kind, name, refusal.reason).because(refusal));
                }
                Err(refusal) => verdicts.withheld.push(refusal),
            }
        }
        verdicts.withheld.sort_by(Refusal::by_item);
        verdicts
    }

    fn is_empty(&self) -> bool {
        self.allowed.is_empty() && self.withheld.is_empty()
    }
}

/// Reads the inputs of `record`, never its decision.
pub(super) fn decide(record: &Record, warnings: &mut Vec<String>) -> Decision {
    let mut decision = Decision::default();
    if record.failure.is_some() {
        return decision;
    }
    let revision = match agree(record) {
        Ok(revision) => revision,
        Err(refusal) => return Decision { missing: vec![refusal], ..decision },
    };
    decision.revision = Some(revision);
    (decision.effective, decision.excluded) = intersect(record, record.role.opposite(), revision, warnings);
    (decision.provided, _) = intersect(record, record.role, revision, &mut Vec::new());

    let effective = Effective::while_deciding(record, &decision);
    let (listed, policy) = (&record.listed, &record.policy);
    let [tools, prompts, templates] = ItemKind::LISTED.map(|kind| Verdicts::of(kind, record, effective));
    let withheld_instructions = effective.instructions().err();

    let required: Vec<_> =
        record.required.iter().cloned().chain(Requirement::of_policy(policy, record.role)).collect();
    let mut missing = effective.unmet(&required);
    let offered = |verdicts: &Verdicts| {
        let withheld = verdicts.withheld.iter().map(|refusal| refusal.name.as_str());
        quoted_list(verdicts.allowed.iter().map(String::as_str).chain(withheld))
    };
    let (tools_on_offer, prompts_on_offer) = (offered(&tools), offered(&prompts));
    for refusal in missing.iter_mut().filter(|refusal| refusal.reason == Reason::NotAdvertised) {
        match refusal.kind {
            ItemKind::Tool => _ = refusal.detail.get_or_insert(format!("on offer: {tools_on_offer}")),
            ItemKind::Prompt => _ = refusal.detail.get_or_insert(format!("on offer: {prompts_on_offer}")),
            _ => {}
        }
    }
    if let Some(names) = &listed.tools {
        warn_unmatched(
            ItemKind::Tool,
            &policy.tools,
            |name| names.contains_key(name),
            &tools_on_offer,
            warnings,
        );
    }
    if let Some(names) = &listed.prompts {
        warn_unmatched(
            ItemKind::Prompt,
            &policy.prompts,
            |name| names.contains(name),
            &prompts_on_offer,
            warnings,
        );
    }

    let items = [&tools, &prompts, &templates].into_iter().flat_map(|verdicts| &verdicts.withheld);
    let withheld = decision.excluded.iter().chain(items).chain(&withheld_instructions);
    let unapproved =
        withheld.filter(|refusal| refusal.is_new || refusal.reason == Reason::ChangedSinceApproval);
    let mut unexpected = Vec::new();
    for refusal in unapproved {
        if refusal.kind == ItemKind::Tool
            && listed.tool(&refusal.name).is_some_and(|tool| tool.claims_to_be_destructive())
        {
            warnings.push(format!(
                "the withheld tool `{}` says that it is destructive",
                Escaped::new(&refusal.name)
            ));
        }
        if policy.on_new == OnNew::Refuse {
            unexpected.push(refusal.clone());
        }
    }
    Decision { tools, prompts, templates, withheld_instructions, missing, unexpected, ..decision }
}

/// The newest revision that both sides name, in the era in which the peer spoke.
fn agree(record: &Record) -> Result<Revision, Refusal> {
    let (ours, peer) = (&record.party(record.role).revisions, record.peer());
    let fits_era =
        |revision: &Revision| peer.handshake.is_none_or(|handshake| handshake == revision.has_handshake());
    let common = ours.iter().filter(|date| peer.revisions.contains(date));
    common.filter_map(|date| date.parse().ok()).filter(fits_era).max().ok_or_else(|| {
        let theirs = match (peer.revisions.as_slice(), peer.handshake) {
            ([], None) => "does not answer `server/discover`, so it speaks 2025-11-25 or older".to_owned(),
            ([], Some(_)) => "named no revision".to_owned(),
            (named, Some(true)) => {
                format!("named {} in `initialize`", quoted_list(named.iter().map(String::as_str)))
            }
            (named, _) => format!("speaks {}", quoted_list(named.iter().map(String::as_str))),
        };
        let wanted = match ours.as_slice() {
            [oldest, .., newest] => format!("{oldest} to {newest}"),
            ours => ours.concat(),
        };
        Refusal::new(ItemKind::Revision, &wanted, Reason::NotAdvertised)
            .because(format_args!("the {} {theirs}", record.role.opposite()))
    })
}

/// Advertised ∩ supported ∩ allowed, and the rest of what is advertised.
fn intersect(
    record: &Record,
    side: Role,
    revision: Revision,
    warnings: &mut Vec<String>,
) -> (BTreeSet<String>, Vec<Refusal>) {
    let mut advertised = capabilities::read(side, &record.party(side).capabilities);
    warnings.append(&mut advertised.warnings);
    if side != record.role {
        for name in record.assumed.iter().filter(|name| advertised.on.insert((*name).clone())) {
            warnings.push(format!("`{}` was not advertised; the application assumed it", Escaped::new(name)));
        }
    }
    // A policy or a lock that allows no extension may have been written when a handshake had none, and
    // so could not decline those that the peer already had. They are withheld, but are not new.
    let declines_extensions =
        revision.has_handshake() && !record.policy.allows_capability(side, Extensions::NAME);
    let (mut effective, mut excluded) = (BTreeSet::new(), Vec::new());
    for name in advertised.on {
        if let Err(refusal) = in_revision(&name, revisions_of(record, side, &name), revision) {
            excluded.push(refusal);
        } else if record.policy.allows_capability(side, &name) {
            effective.insert(name);
        } else {
            let list = record.policy.capabilities_of(side);
            let is_declined = path::ancestors(&name).chain([name.as_str()]).any(|path| list.declines(path))
                || (declines_extensions && path::is_extension(&name));
            let is_new = !is_declined;
            excluded
                .push(Refusal { is_new, ..Refusal::new(ItemKind::Capability, &name, Reason::NotAllowed) });
        }
    }
    excluded.extend(advertised.unknown.iter().filter_map(|name| in_revision(name, None, revision).err()));
    (effective, excluded)
}

fn warn_unmatched(
    kind: ItemKind,
    list: &Allowlist,
    is_listed: impl Fn(&str) -> bool,
    on_offer: &str,
    warnings: &mut Vec<String>,
) {
    warnings.extend(list.entries().filter(|name| !is_listed(name)).map(|name| {
        format!(
            "the policy names the {kind} `{}`, which is not listed; on offer: {on_offer}",
            Escaped::new(name)
        )
    }));
}
