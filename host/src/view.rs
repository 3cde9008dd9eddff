//! One server's tools or prompts, as the host offers them.

use std::collections::{BTreeMap, HashMap};

use mcp_typestate::Lock;
use mcp_typestate::protocol::{Prompt, Tool};

use crate::names;

/// A tool or a prompt.
pub(crate) trait Item: Clone + PartialEq + 'static {
    fn name(&self) -> &str;
    fn rename(&mut self, name: String);
    fn approved_in(lock: &Lock) -> impl Iterator<Item = &Self>;
}

/// The items that can be asked for, by the host's name for them. That includes an approved item that is
/// withheld, so that a call to it gets the gate's reason.
#[derive(PartialEq)]
pub(crate) struct View<T>(BTreeMap<String, Route<T>>);

#[derive(PartialEq)]
struct Route<T> {
    /// The server's own name for it.
    name: String,
    listing: Listing<T>,
}

/// Nearly every item is listed as the lock has it, and so needs no copy.
#[derive(PartialEq)]
enum Listing<T> {
    Hidden,
    AsLocked,
    Other(Box<T>),
}

impl<T: Item> View<T> {
    /// `usable` is what the server's client lists. With `None` the server has not been asked yet, and all that
    /// the lock approves is listed. Items for which `is_kept` is false are left out.
    pub(crate) fn new(
        prefix: &str,
        lock: &Lock,
        usable: Option<Vec<T>>,
        is_kept: impl Fn(&str) -> bool,
    ) -> Self {
        let unless_usable = |item: &T| {
            (item.name().to_owned(), if usable.is_some() { Listing::Hidden } else { Listing::AsLocked })
        };
        let mut listings: BTreeMap<_, _> = T::approved_in(lock).map(unless_usable).collect();
        let locked = by_name::<T>(lock);
        for item in usable.into_iter().flatten() {
            let (name, is_as_locked) = (item.name().to_owned(), locked.get(item.name()) == Some(&&item));
            listings.insert(name, if is_as_locked { Listing::AsLocked } else { Listing::Other(item.into()) });
        }
        let mut routes = BTreeMap::new();
        for (name, listing) in listings.into_iter().filter(|(name, _)| is_kept(name)) {
            // If two of one server's hashes collide, the name goes to the first item.
            routes.entry(names::qualified(prefix, &name)).or_insert(Route { name, listing });
        }
        View(routes)
    }

    /// The definitions, under the host's names. `lock` is the one that this view was made with.
    pub(crate) fn listed(&self, lock: &Lock, is_allowed: impl Fn(&str) -> bool) -> Vec<T> {
        let locked = by_name::<T>(lock);
        let listed = self.0.iter().filter(|(name, _)| is_allowed(name)).filter_map(|(name, route)| {
            let mut item = match &route.listing {
                Listing::Hidden => return None,
                Listing::AsLocked => T::clone(locked.get(route.name.as_str())?),
                Listing::Other(item) => T::clone(item),
            };
            item.rename(name.clone());
            Some(item)
        });
        listed.collect()
    }

    pub(crate) fn hide_all(&mut self) -> bool {
        let replaced =
            self.0.values_mut().map(|route| std::mem::replace(&mut route.listing, Listing::Hidden));
        replaced.filter(|listing| *listing != Listing::Hidden).count() > 0
    }

    /// The server's own name for an item.
    pub(crate) fn original(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(|route| route.name.as_str())
    }
}

impl<T> Default for View<T> {
    fn default() -> Self {
        View(BTreeMap::new())
    }
}

fn by_name<T: Item>(lock: &Lock) -> HashMap<&str, &T> {
    T::approved_in(lock).map(|item| (item.name(), item)).collect()
}

impl Item for Tool {
    fn name(&self) -> &str {
        &self.name
    }

    fn rename(&mut self, name: String) {
        self.name = name;
    }

    fn approved_in(lock: &Lock) -> impl Iterator<Item = &Self> {
        lock.tools().filter(|_| lock.capabilities().any(|path| path == "tools"))
    }
}

impl Item for Prompt {
    fn name(&self) -> &str {
        &self.name
    }

    fn rename(&mut self, name: String) {
        self.name = name;
    }

    fn approved_in(lock: &Lock) -> impl Iterator<Item = &Self> {
        lock.prompts().filter(|_| lock.capabilities().any(|path| path == "prompts"))
    }
}
