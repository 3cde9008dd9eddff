//! How a listing of tools, prompts or resource templates is stored in the record.

use std::collections::{BTreeSet, HashSet};

use crate::negotiation::Record;
use crate::policy::Listable;

/// How much of a list the record holds.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Detail {
    /// Only prompts are ever recorded by name alone.
    Names,
    Definitions,
}

impl Detail {
    /// Whether `record` holds exactly these items already.
    pub(super) fn is_in<T: Listable>(self, items: &[T], record: &Record) -> bool {
        let listed = &record.listed;
        if self == Detail::Names {
            return listed.prompts == Some(names_of(items));
        }
        let mut names = HashSet::with_capacity(items.len());
        listed.ambiguous(T::KIND).is_empty()
            && listed.definitions(T::KIND).is_some_and(|definitions| definitions.len() == items.len())
            && items.iter().all(|item| listed.get(item.key()) == Some(item) && names.insert(item.key()))
    }

    pub(super) fn store<T: Listable>(self, items: &[T], record: &mut Record) {
        if self == Detail::Names {
            return record.listed.set_prompt_names(names_of(items));
        }
        let mut warnings = Vec::new();
        record.listed.set_items(T::KIND, &mut items.iter().map(|item| item.clone().into()), &mut warnings);
        record.warn_all(warnings);
        record.listed.pin_named_items(&mut record.policy);
    }
}

fn names_of<T: Listable>(items: &[T]) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for item in items {
        names.insert(item.key().to_owned());
    }
    names
}
