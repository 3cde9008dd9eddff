//! One list of names.

use std::collections::{BTreeSet, btree_set};

use serde::{Deserialize, Serialize};

/// Which names of one kind are allowed, required or declined.
///
/// | Entry | The peer offers it | The peer lacks it |
/// |---|---|---|
/// | optional | usable | a warning |
/// | required | usable | the connection is refused |
/// | declined | withheld | nothing |
/// | none | withheld, and reported as new | nothing |
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[must_use]
pub struct Allowlist {
    allow: Allowed,
    #[serde(rename = "require", default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) required: BTreeSet<String>,
    #[serde(rename = "decline", default, skip_serializing_if = "BTreeSet::is_empty")]
    declined: BTreeSet<String>,
}

/// Stored as `"all"` or as an array. It has no default, so that a missing key is never allow-all.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(expecting = "\"all\" or an array of names")]
enum Allowed {
    #[serde(rename = "all")]
    All,
    #[serde(untagged)]
    Only(BTreeSet<String>),
}

impl Allowlist {
    /// Allows every name, including those that appear later.
    pub fn all() -> Self {
        Allowlist { allow: Allowed::All, required: BTreeSet::new(), declined: BTreeSet::new() }
    }

    /// Allows nothing.
    pub fn none() -> Self {
        Allowlist { allow: Allowed::Only(BTreeSet::new()), ..Allowlist::all() }
    }

    /// Allows these names, as optional entries.
    pub fn of(names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Allowlist { allow: Allowed::Only(names.into_iter().map(Into::into).collect()), ..Allowlist::all() }
    }

    /// Allows these names too, and refuses a peer that lacks one.
    pub fn require(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        for name in names.into_iter().map(Into::into) {
            self.required.insert(name.clone());
            self.allow(name);
        }
        self
    }

    /// Withholds these names without reporting them as new.
    pub fn decline(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.declined.extend(names.into_iter().map(Into::into));
        self
    }

    pub(crate) fn allow(&mut self, name: String) {
        self.declined.remove(&name);
        if let Allowed::Only(names) = &mut self.allow {
            names.insert(name);
        }
    }

    pub(crate) fn add_declined(&mut self, name: String) {
        self.declined.insert(name);
    }

    pub(crate) fn decline_unless_allowed<'a>(&mut self, names: impl Iterator<Item = &'a String>) {
        for name in names {
            if !self.allows(name) {
                self.declined.insert(name.clone());
            }
        }
    }

    pub(crate) fn allows(&self, name: &str) -> bool {
        !self.declines(name) && (self.allow == Allowed::All || self.has_entry(name))
    }

    pub(crate) fn has_entry(&self, name: &str) -> bool {
        matches!(&self.allow, Allowed::Only(names) if names.contains(name))
    }

    pub(crate) fn declines(&self, name: &str) -> bool {
        self.declined.contains(name)
    }

    pub(crate) fn allows_everything(&self) -> bool {
        self.allow == Allowed::All && self.declined.is_empty()
    }

    /// The names that are allowed one by one.
    pub(crate) fn entries(&self) -> impl Iterator<Item = &str> {
        let names = match &self.allow {
            Allowed::All => btree_set::Iter::default(),
            Allowed::Only(names) => names.iter(),
        };
        names.map(String::as_str)
    }

    /// Every name that the list mentions, once.
    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        let others = self.required.iter().chain(&self.declined).map(String::as_str);
        self.entries().chain(others).collect::<BTreeSet<_>>().into_iter()
    }
}

impl<T: Into<String>, const N: usize> From<[T; N]> for Allowlist {
    fn from(names: [T; N]) -> Self {
        Allowlist::of(names)
    }
}

impl<T: Into<String>> From<Vec<T>> for Allowlist {
    fn from(names: Vec<T>) -> Self {
        Allowlist::of(names)
    }
}
