//! A revision as a lock file writes it: by its date.

use std::fmt;

use serde::de::Visitor;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::revision::Revision;

impl Serialize for Revision {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.date())
    }
}

impl<'de> Deserialize<'de> for Revision {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_str(RevisionVisitor)
    }
}

/// An error from within a visitor has the position of the value, and not that of the next token.
struct RevisionVisitor;

impl Visitor<'_> for RevisionVisitor {
    type Value = Revision;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the date of a protocol revision")
    }

    fn visit_str<E: serde::de::Error>(self, date: &str) -> Result<Revision, E> {
        Revision::ALL.iter().copied().find(|known| known.date() == date).ok_or_else(|| {
            let dates: Vec<_> = Revision::ALL.iter().map(|known| known.date()).collect();
            E::custom(format!("unknown revision `{date}`, expected one of `{}`", dates.join("`, `")))
        })
    }
}
