//! Keeps the order of a generated `new`'s arguments when a definition is approved again.
//!
//! `contract!` takes that order from a schema's `required` and from a prompt's `arguments`. It means
//! nothing to a server, which may change it at any time. If the lock followed, `Create::new(title, body)`
//! would still compile, and would send the two swapped.

mod schema;

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use crate::policy::{Definition, Item};
use crate::protocol::{Prompt, Tool};
use crate::text::Escaped;

/// `live`, with each argument that `approved` has too in its approved position.
pub(super) fn keep_order(name: &str, approved: &Definition, live: &Definition) -> Definition {
    let (Some(old), Some(mut new)) = (approved.canonical(), live.canonical()) else { return live.clone() };
    let mut is_kept = true;
    let reordered = match live.item() {
        Some(Item::Tool(_)) => {
            for key in ["inputSchema", "outputSchema"] {
                if let (Some(old), Some(new)) = (old.get(key), new.get_mut(key)) {
                    is_kept &= schema::keep_order(old, new);
                }
            }
            serde_json::from_str::<Tool>(&new.to_string()).and_then(Definition::of)
        }
        Some(Item::Prompt(_)) => {
            if let (Some(Value::Array(old)), Some(Value::Array(new))) =
                (old.get("arguments"), new.get_mut("arguments"))
            {
                keep_order_of_prompt(old, new);
            }
            serde_json::from_str::<Prompt>(&new.to_string()).and_then(Definition::of)
        }
        // The order of a template's variables is part of its `uriTemplate`, which is its name.
        _ => return live.clone(),
    };
    // The lock must match the server, so the comparison has to agree that only the order differs.
    let reordered = reordered.ok().filter(|found| found == live || found.differences(live).is_empty());
    if !is_kept || reordered.is_none() {
        tracing::warn!(
            "the order of the required arguments of `{}` could not be kept; review each call of a `new` \
             that was generated for it",
            Escaped::new(name)
        );
    }
    reordered.unwrap_or_else(|| live.clone())
}

fn keep_order_of_prompt(old: &[Value], new: &mut [Value]) {
    fn names(arguments: &[Value], only_required: bool) -> Vec<&str> {
        let wanted = arguments.iter().filter(|argument| !only_required || argument["required"] == true);
        wanted.filter_map(|argument| argument["name"].as_str()).collect()
    }
    // First the whole list, and then the required arguments among themselves, since `new` takes only those.
    for only_required in [false, true] {
        let current = new.to_vec();
        let order = arrange(&names(old, only_required), &names(&current, only_required));
        sort_by_order(new, &order, |argument| argument["name"].as_str());
    }
}

/// The names of `new`, each once. One that is in `old` keeps its position there, and the others fill
/// the vacated positions and then follow at the end. A position that nothing fills is closed up.
fn arrange<'a>(old: &[&'a str], new: &[&'a str]) -> Vec<&'a str> {
    let (in_old, in_new): (HashSet<_>, HashSet<_>) = (old.iter().collect(), new.iter().collect());
    let mut added = unique(new).into_iter().filter(|name| !in_old.contains(name));
    let slots = unique(old).into_iter();
    let mut arranged: Vec<_> =
        slots.filter_map(|name| if in_new.contains(&name) { Some(name) } else { added.next() }).collect();
    arranged.extend(added);
    arranged
}

fn unique<'a>(names: &[&'a str]) -> Vec<&'a str> {
    let mut seen = HashSet::new();
    names.iter().copied().filter(|name| seen.insert(*name)).collect()
}

/// Sorts the entries whose names are in `order` among themselves. The other entries do not move.
fn sort_by_order(list: &mut [Value], order: &[&str], name_of: fn(&Value) -> Option<&str>) {
    let ranks: HashMap<_, _> = order.iter().copied().zip(0_usize..).collect();
    let rank = |entry: &Value| ranks.get(name_of(entry)?).copied();
    let mut slots: Vec<_> = list.iter_mut().filter(|entry| rank(entry).is_some()).collect();
    let mut entries: Vec<_> = slots.iter_mut().map(|slot| slot.take()).collect();
    entries.sort_by_key(rank);
    slots.into_iter().zip(entries).for_each(|(slot, entry)| *slot = entry);
}

#[cfg(test)]
mod tests {
    use super::arrange;

    #[test]
    fn a_surviving_name_moves_only_to_close_a_gap() {
        for (old, new, expected) in [
            ("a b", "b a", "a b"),
            ("a b", "x b a", "a b x"),
            ("a b c", "c x a", "a x c"),
            ("a b c", "y c x", "y x c"),
            ("a b c d", "x d a", "a x d"),
            ("a b c", "c b", "b c"),
            ("a a b", "b b a", "a b"),
        ] {
            let names = |text: &'static str| text.split(' ').collect::<Vec<_>>();
            assert_eq!(arrange(&names(old), &names(new)), names(expected), "{old} to {new}");
        }
    }
}
