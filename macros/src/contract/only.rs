//! The option `only`.

use std::cmp::Reverse;
use std::collections::HashSet;

use syn::{Error, LitStr};

use super::approved::{Approved, Entry};
use super::docs;
use super::lock::Lock;

const MAX_SUGGESTED: usize = 10;

/// Keeps the items that have one of these `names`. A template goes by its `name` and by its `uriTemplate`.
pub(super) fn retain(approved: &mut Approved<'_>, lock: &Lock, names: &[LitStr]) -> syn::Result<()> {
    let known: HashSet<_> = approved.all().flat_map(|entry| [entry.name, entry.label()]).collect();
    if let Some(unknown) = names.iter().find(|name| !known.contains(name.value().as_str())) {
        return Err(Error::new(unknown.span(), refusal(&unknown.value(), approved, lock)));
    }
    let names: HashSet<_> = names.iter().map(LitStr::value).collect();
    for entries in [&mut approved.tools, &mut approved.prompts, &mut approved.templates] {
        entries.retain(|entry| names.contains(entry.name) || names.contains(entry.label()));
    }
    Ok(())
}

fn refusal(name: &str, approved: &Approved<'_>, lock: &Lock) -> String {
    let quoted = |name: &str| format!("`{}`", docs::escape_controls(name));
    let added = lock.additions.iter().flat_map(|additions| [&additions.prompts, &additions.templates]);
    if added.chain([&lock.tools]).any(|section| section.declined.contains(name)) {
        let name = quoted(name);
        return format!(
            "the lock file declines {name}: remove it from `only`, or approve it with `mcp-typestate lock`"
        );
    }
    let mut known: Vec<_> = approved.all().map(Entry::label).collect();
    if known.is_empty() {
        return "the lock file approves no item: remove `only`".to_owned();
    }
    // The names that begin most like it come first.
    known.sort_by_key(|known| {
        Reverse(known.bytes().zip(name.bytes()).take_while(|(a, b)| a.eq_ignore_ascii_case(b)).count())
    });
    let more = if known.len() > MAX_SUGGESTED { ", …" } else { "" };
    let list: Vec<_> = known.into_iter().take(MAX_SUGGESTED).map(quoted).collect();
    format!("the lock file approves nothing called {}: write one of {}{more}", quoted(name), list.join(", "))
}
