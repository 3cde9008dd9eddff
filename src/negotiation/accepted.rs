//! What a record says about a change that was accepted.

use serde::{Deserialize, Serialize};

use super::{Effective, ItemKind, Record};
use crate::policy::{Difference, Digest, Verdict};

/// A definition that is not the approved one, and that the policy accepts.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct AcceptedChange {
    /// What kind of thing changed.
    pub kind: ItemKind,
    /// Its name.
    pub name: String,
    /// The definition that the application sees.
    pub approved: Digest,
    /// The definition that the server has.
    pub live: Digest,
    /// The worst verdict among the differences.
    pub verdict: Verdict,
    /// The path, the rule and the verdict of each difference. The values are left out, so that no text
    /// that has not been reviewed reaches a log.
    pub differences: Vec<Difference>,
}

impl AcceptedChange {
    /// Those of the policy's pins and of the session's type. A stored record has only digests, and so
    /// replays from these.
    pub(super) fn all_in(record: &Record) -> Vec<Self> {
        let of_type = record
            .required
            .iter()
            .filter_map(|need| Some((need.kind, &*need.name, need.definition.as_ref()?)));
        let accepted = record.policy.all_pins().chain(of_type).filter_map(|(kind, name, pin)| {
            let live = record.listed.definition(kind, name).filter(|live| *live != pin)?;
            let found = Effective::of(record).pins(kind, name, None).judge(&record.policy, pin, live).ok()?;
            let without_values = |found: &Difference| Difference {
                before: None,
                after: None,
                example: None,
                pointer: None,
                ..found.clone()
            };
            Some(AcceptedChange {
                kind,
                name: name.to_owned(),
                approved: pin.digest,
                live: live.digest,
                verdict: found.iter().map(|found| found.verdict).max().unwrap_or(Verdict::None),
                differences: found.iter().map(without_values).collect(),
            })
        });
        let mut accepted: Vec<_> = accepted.collect();
        accepted.sort_by(|a, b| (a.kind, &a.name).cmp(&(b.kind, &b.name)));
        accepted.dedup();
        accepted
    }

    /// The differences that `record` has stored for this pair of definitions.
    pub(super) fn find<'a>(
        record: &'a Record,
        kind: ItemKind,
        name: &str,
        digests: [Digest; 2],
    ) -> Option<&'a [Difference]> {
        let all = &record.accepted_changes;
        let from_item = &all[all.partition_point(|change| (change.kind, &*change.name) < (kind, name))..];
        let mut of_item = from_item.iter().take_while(|change| change.kind == kind && change.name == name);
        of_item.find(|change| [change.approved, change.live] == digests).map(|change| &*change.differences)
    }
}
