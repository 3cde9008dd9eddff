//! Wire paths as text, such as `resources.subscribe`.
//!
//! The keys of `extensions` and `experimental` may hold dots themselves, so all that follows either
//! word is one key.

use super::caps;
use super::marker::CapabilityInfo;
use super::revision::RevisionRange;
use super::side::Role;

/// Whether the keys under `path` are free names.
pub(crate) fn is_map(path: &str) -> bool {
    matches!(path, "extensions" | "experimental")
}

/// The map and the key, if `path` is an entry of one.
pub(crate) fn map_entry(path: &str) -> Option<(&str, &str)> {
    path.split_once('.').filter(|(map, _)| is_map(map))
}

/// The keys that lead to `path` in an advertisement.
pub(crate) fn keys(path: &str) -> impl Iterator<Item = &str> {
    path.splitn(if map_entry(path).is_some() { 2 } else { usize::MAX }, '.')
}

/// The paths above `path`, outermost first.
pub(crate) fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    let most = if map_entry(path).is_some() { 1 } else { usize::MAX };
    path.match_indices('.').take(most).map(|(end, _)| &path[..end])
}

pub(crate) fn core(side: Role, path: &str) -> Option<&'static CapabilityInfo> {
    caps::ALL.iter().find(|info| info.role() == side && info.name() == path)
}

/// The revisions in which `side` can advertise `path`, if any.
pub(crate) fn revisions(side: Role, path: &str) -> Option<RevisionRange> {
    core(side, path).or_else(|| core(side, map_entry(path)?.0)).map(CapabilityInfo::revisions)
}
