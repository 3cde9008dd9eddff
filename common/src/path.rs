//! Wire paths of capabilities, such as `resources.subscribe`.
//!
//! The keys of `extensions` and `experimental` may contain dots themselves, so everything after either
//! word is one key.

/// Whether `path` is a map whose keys anyone may choose.
pub fn is_map(path: &str) -> bool {
    matches!(path, "extensions" | "experimental")
}

/// The map and the key, if `path` is an entry of `extensions` or `experimental`.
pub fn map_entry(path: &str) -> Option<(&str, &str)> {
    path.split_once('.').filter(|(map, _)| is_map(map))
}

/// The JSON keys that lead to `path` in a `capabilities` object.
pub fn keys(path: &str) -> impl Iterator<Item = &str> {
    path.splitn(if map_entry(path).is_some() { 2 } else { usize::MAX }, '.')
}

/// The paths above `path`, outermost first.
pub fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    let count = if map_entry(path).is_some() { 1 } else { usize::MAX };
    path.match_indices('.').take(count).map(|(end, _)| &path[..end])
}
