//! The names under which a host offers its servers' tools and prompts: `SERVER__ITEM`.
//!
//! Model APIs take at most 64 letters, digits, `_` and `-`. A part that does not fit is rewritten, and ends
//! in a hash of the original. So a name depends on nothing but its server and its item.

use sha2::{Digest, Sha256};

const SEPARATOR: &str = "__";
const MAX_NAME_BYTES: usize = 64;
const MAX_PREFIX_BYTES: usize = 32;
/// `-` and eight hex digits.
const SUFFIX_BYTES: usize = 9;

/// The first part of all of a server's names. It neither holds `__` nor ends in `_`, so the first `__` of a
/// name is always the separator, and no item's name can reach into another server's.
pub(crate) fn prefix(server: &str) -> String {
    if is_plain(server, MAX_PREFIX_BYTES) && !server.contains(SEPARATOR) && !server.ends_with('_') {
        return server.to_owned();
    }
    rewritten(server, MAX_PREFIX_BYTES, '-')
}

pub(crate) fn qualified(prefix: &str, item: &str) -> String {
    let room = MAX_NAME_BYTES - prefix.len() - SEPARATOR.len();
    if is_plain(item, room) {
        format!("{prefix}{SEPARATOR}{item}")
    } else {
        format!("{prefix}{SEPARATOR}{}", rewritten(item, room, '_'))
    }
}

pub(crate) fn prefix_of(qualified: &str) -> Option<&str> {
    qualified.split_once(SEPARATOR).map(|(prefix, _)| prefix)
}

/// A part that looks rewritten is not plain, or it could take the name of the part that it imitates.
fn is_plain(part: &str, max_bytes: usize) -> bool {
    let is_hash = |(_, end): (&str, &str)| {
        end.len() == SUFFIX_BYTES - 1 && end.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
    };
    (1..=max_bytes).contains(&part.len())
        && part.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-')
        && !part.rsplit_once('-').is_some_and(is_hash)
}

/// `filler` replaces each character that is not a letter, a digit or `-`.
fn rewritten(part: &str, max_bytes: usize, filler: char) -> String {
    let kept = part.chars().map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { filler });
    let hash = Sha256::digest(part);
    let hash = u32::from_be_bytes([hash[0], hash[1], hash[2], hash[3]]);
    format!("{}-{hash:08x}", kept.take(max_bytes - SUFFIX_BYTES).collect::<String>())
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    fn name(server: &str, item: &str) -> String {
        qualified(&prefix(server), item)
    }

    /// Users store these names in their hosts' permissions.
    #[test]
    fn names_never_change() {
        assert_eq!(name("git", "git_status"), "git__git_status");
        assert_eq!(name("git", "a.b"), "git__a_b-2e7336dc");
        assert_eq!(name("a.b", "get-sum"), "a-b-2e7336dc__get-sum");
    }

    #[test]
    fn every_name_is_valid_and_leads_back_to_its_own_server_and_item() {
        let (long, longer) = ("x".repeat(70), "x".repeat(71));
        let parts = ["", "_", "__", "a", "a_", "_b", "b", "a__b", "b__c", "c", "a.b", "a_b", "a b", "é", "ü"];
        let imitations = ["a_b-2e7336dc", "a-b-2e7336dc", &long, &longer, &long[..32], &long[..30]];
        let parts = [&parts[..], &imitations].concat();
        let mut seen = HashSet::new();
        for (server, item) in parts.iter().flat_map(|server| parts.iter().map(move |item| (server, item))) {
            let name = name(server, item);
            assert!(name.len() <= 64, "{name}");
            assert!(name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c)), "{name}");
            assert_eq!(prefix_of(&name), Some(&*prefix(server)));
            assert!(seen.insert(name), "{server:?} and {item:?}");
        }
    }
}
