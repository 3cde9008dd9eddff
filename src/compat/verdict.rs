//! How much a change matters, and how much change an owner accepts.

use std::fmt;

use serde::{Deserialize, Serialize};

/// How much a change of a definition matters. The variants are in order, mildest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Verdict {
    /// The meaning is the same: the order of a set, the spelling of a number, a default written out.
    None,
    /// Only what a model or a person reads or sees has changed.
    Wording,
    /// Every approved call is still accepted, and every result still reads as the approved type.
    Compatible,
    /// The lock has not heard of the item. It is withheld under every setting.
    New,
    /// A hint moved towards danger, a `default` changed, or a field that we do not understand changed.
    Sensitive,
    /// Compatibility could not be proven or disproven. It is treated as breaking.
    Unknown,
    /// An approved call or result no longer fits, or an item or an argument is gone.
    Breaking,
}

/// Which changes of an approved definition leave it usable.
///
/// The application still sees the approved definition, whatever is accepted.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Default, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Accept {
    /// No change of meaning.
    #[default]
    Exact,
    /// Changes whose verdict is [`Wording`](Verdict::Wording). This needs the feature `contract` or `validation`.
    Wording,
    /// Those, and [`Compatible`](Verdict::Compatible) ones. Each call is then checked against the
    /// approved schema, which needs the feature `validation`.
    Compatible,
}

impl Verdict {
    /// Its name in JSON and on the command line.
    pub const fn as_str(self) -> &'static str {
        match self {
            Verdict::None => "none",
            Verdict::Wording => "wording",
            Verdict::Compatible => "compatible",
            Verdict::New => "new",
            Verdict::Sensitive => "sensitive",
            Verdict::Unknown => "unknown",
            Verdict::Breaking => "breaking",
        }
    }
}

impl Accept {
    /// Whether a change with this verdict is accepted.
    pub fn accepts(self, verdict: Verdict) -> bool {
        verdict <= self.worst()
    }

    fn worst(self) -> Verdict {
        match self {
            Accept::Exact => Verdict::None,
            Accept::Wording => Verdict::Wording,
            Accept::Compatible => Verdict::Compatible,
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl fmt::Display for Accept {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(if *self == Accept::Exact { "exact" } else { self.worst().as_str() })
    }
}
