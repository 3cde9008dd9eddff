//! Why something cannot be used.

use std::cmp::Ordering;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::policy::{Difference, ItemKind};
use crate::text::Escaped;

/// One thing that cannot be used, and why.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Refusal {
    /// What kind of thing it is.
    pub kind: ItemKind,
    /// Its wire path, name or URI.
    pub name: String,
    /// Why it cannot be used.
    pub reason: Reason,
    /// Whether the policy has not heard of it: it is neither allowed nor declined.
    #[serde(rename = "new", default, skip_serializing_if = "std::ops::Not::not")]
    pub is_new: bool,
    /// More about the reason, for people.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    /// How a changed item differs from the approved one. A stored record does not keep this.
    #[serde(skip)]
    pub differences: Vec<Difference>,
}

/// Which condition of use is not met.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Reason {
    /// The peer does not offer it.
    NotAdvertised,
    /// The agreed revision does not have it.
    NotInRevision,
    /// The policy does not allow it.
    NotAllowed,
    /// Its definition differs from the approved one by more than the policy accepts.
    ChangedSinceApproval,
    /// The approved definition does not allow the call's arguments.
    ArgumentsNotApproved,
}

impl Refusal {
    pub(crate) fn new(kind: ItemKind, name: &str, reason: Reason) -> Self {
        Refusal { kind, name: name.to_owned(), reason, is_new: false, detail: None, differences: Vec::new() }
    }

    pub(crate) fn because(mut self, detail: impl fmt::Display) -> Self {
        self.detail = Some(detail.to_string());
        self
    }

    /// Orders by kind, and then by name.
    pub(super) fn by_item(&self, other: &Self) -> Ordering {
        (self.kind, &self.name).cmp(&(other.kind, &other.name))
    }
}

/// The explanations, `detail` and `differences`, are left out: their wording may change between releases.
impl PartialEq for Refusal {
    fn eq(&self, other: &Self) -> bool {
        (self.kind, &self.name, self.reason, self.is_new)
            == (other.kind, &other.name, other.reason, other.is_new)
    }
}

impl Eq for Refusal {}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the {} `{}` ", self.kind, Escaped::new(&self.name))?;
        match (self.kind, self.reason) {
            (ItemKind::Revision, Reason::NotAdvertised) => f.write_str("was not agreed"),
            (_, Reason::ChangedSinceApproval) => write!(f, "has {}", self.reason),
            _ => write!(f, "is {}", self.reason),
        }?;
        if let Some(detail) = &self.detail {
            write!(f, " ({})", Escaped::long(detail))?;
        }
        // The first of the worst. `max_by_key` gives the last of several.
        let Some(worst) = self.differences.iter().rev().max_by_key(|difference| difference.verdict) else {
            return Ok(());
        };
        write!(f, ": {}", Escaped::long(&worst.to_string()))?;
        if let Some(example) = &worst.example {
            write!(f, " (for example, {})", Escaped::long(&example.to_string()))?;
        }
        match self.differences.len() - 1 {
            0 => Ok(()),
            others => write!(f, ", and {others} more"),
        }
    }
}

impl std::error::Error for Refusal {}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Reason::NotAdvertised => "not advertised",
            Reason::NotInRevision => "not in this revision",
            Reason::NotAllowed => "not allowed",
            Reason::ChangedSinceApproval => "changed since approval",
            Reason::ArgumentsNotApproved => "not approved for these arguments",
        })
    }
}
