//! The texts that a lock lets differ from one machine to another.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{Lock, LockError};
use crate::negotiation::ItemKind;
use crate::policy::{Definition, Difference, Item, is_exempt};
use crate::text::Escaped;

/// How the path of an exemption begins, for each kind of item. These are the keys of the file.
const PREFIXES: [(ItemKind, &str); 3] =
    [(ItemKind::Tool, "tools."), (ItemKind::Prompt, "prompts."), (ItemKind::Template, "resourceTemplates.")];

/// The keys that can be exempt even if the approved definition lacks them, since another machine's may not.
const OPTIONAL_KEYS: [&str; 5] = ["default", "description", "examples", "icons", "title"];

impl Lock {
    /// The paths whose text may differ at the server.
    pub fn exemptions(&self) -> impl Iterator<Item = &str> {
        self.additions.iter().flat_map(|additions| &additions.exempt).map(String::as_str)
    }

    /// Replaces the paths whose text may differ at the server, as it does where it names the machine's time
    /// zone. The application sees such text as the server gives it.
    ///
    /// A path is `instructions`, or `tools.NAME.`, `prompts.NAME.` or `resourceTemplates.URI.` followed by a
    /// [`Difference::path`]. It covers a change of wording or of a `default` there, and nothing else.
    ///
    /// # Errors
    ///
    /// If a new path is not in an approved item, or the lock has [version](Self::version) 1.
    pub fn set_exemptions(
        &mut self,
        paths: impl IntoIterator<Item = impl Into<String>>,
    ) -> Result<(), LockError> {
        let paths: BTreeSet<String> = paths.into_iter().map(Into::into).collect();
        let known = self.additions_mut("exempt")?.exempt.clone();
        if let Some(path) = paths.difference(&known).find(|path| !self.has_path(path)) {
            return Err(LockError::of_change(format_args!(
                "`{}` is not in anything that the lock approves; write a path such as \
                 `tools.NAME.description`, `prompts.NAME.description` or `instructions`",
                Escaped::long(path)
            )));
        }
        self.additions_mut("exempt")?.exempt = paths;
        Ok(())
    }

    /// Whether an exemption covers this difference of an item.
    pub fn exempts(&self, kind: ItemKind, name: &str, difference: &Difference) -> bool {
        self.additions.as_ref().is_some_and(|additions| is_exempt(&additions.exempt, kind, name, difference))
    }

    /// An exemption ends with its item's approval, so that approving the item again does not revive it.
    #[inline]
    pub(super) fn drop_unused_exemptions(&mut self) {
        let is_used = |path: &&str| match *path {
            Item::INSTRUCTIONS => self.instructions().is_some(),
            _ => self.readings(path).next().is_some(),
        };
        let used = self.exemptions().filter(is_used).map(str::to_owned).collect();
        if let Some(additions) = &mut self.additions {
            additions.exempt = used;
        }
    }

    fn has_path(&self, path: &str) -> bool {
        let has_it =
            |(item, rest): (&Definition, _)| item.canonical().is_some_and(|item| has_path(&item, rest));
        self.readings(path).any(has_it) || (path == Item::INSTRUCTIONS && self.instructions().is_some())
    }

    /// Each approved item that `path` may be in, with the rest of the path. A name may have dots of its own.
    fn readings<'a>(&'a self, path: &'a str) -> impl Iterator<Item = (&'a Definition, &'a str)> {
        let section =
            PREFIXES.into_iter().find_map(|(kind, prefix)| path.strip_prefix(prefix).zip(self.section(kind)));
        section.into_iter().flat_map(|(rest, (approved, _))| {
            rest.match_indices('.')
                .filter_map(move |(dot, _)| Some((approved.get(&rest[..dot])?, &rest[dot + 1..])))
        })
    }
}

/// A step of `path` is a key, an index, or the name of a prompt's argument.
fn has_path(value: &Value, path: &str) -> bool {
    let leads_through = |step: &str, child| match path.strip_prefix(step) {
        Some("") => true,
        rest => rest.and_then(|rest| rest.strip_prefix('.')).is_some_and(|rest| has_path(child, rest)),
    };
    match value {
        Value::Object(members) => {
            OPTIONAL_KEYS.contains(&path) || members.iter().any(|(key, member)| leads_through(key, member))
        }
        Value::Array(items) => items.iter().enumerate().any(|(index, item)| match item["name"].as_str() {
            Some(name) => leads_through(name, item),
            None => leads_through(&index.to_string(), item),
        }),
        _ => false,
    }
}
