//! Wire paths of capabilities as text, such as `resources.subscribe`.

pub(crate) use mcp_typestate_common::path::{ancestors, is_map, keys, map_entry};

use super::caps;
use super::marker::CapabilityInfo;
use super::revision::RevisionRange;
use super::side::Role;

/// The specification's capability with exactly this path.
pub(crate) fn core(side: Role, path: &str) -> Option<&'static CapabilityInfo> {
    caps::ALL.iter().find(|info| info.role() == side && info.name() == path)
}

/// Whether `path` is `extensions`, or one of its entries.
pub(crate) fn is_extension(path: &str) -> bool {
    keys(path).next() == Some("extensions")
}

/// The revisions in which `side` can advertise `path`, if any.
pub(crate) fn revisions(side: Role, path: &str) -> Option<RevisionRange> {
    core(side, path).or_else(|| core(side, map_entry(path)?.0)).map(CapabilityInfo::revisions)
}
