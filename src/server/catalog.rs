//! The part of a server that can change while it runs.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};

use super::entry::{Entry, Pattern};
use super::subscribers::Subscribers;
use crate::connection::lock;
use crate::protocol::{Prompt, Resource, Tool};
use crate::text::Escaped;

#[derive(Default)]
pub(super) struct Shared {
    catalog: Mutex<Catalog>,
    pub subscribers: Subscribers,
}

/// In order of name, so that a list is the same whenever and wherever it is asked for.
pub(super) type Shelf<D> = BTreeMap<String, Arc<Entry<D>>>;

#[derive(Default)]
pub(super) struct Catalog {
    pub tools: Shelf<Tool>,
    pub prompts: Shelf<Prompt>,
    pub resources: Shelf<Resource>,
    /// In the order in which they are tried.
    pub templates: Vec<Arc<Entry<Pattern>>>,
}

/// A definition that is looked up by one of its fields.
pub(super) trait Keyed {
    fn key(&self) -> &str;
}

impl Keyed for Tool {
    fn key(&self) -> &str {
        &self.name
    }
}

impl Keyed for Prompt {
    fn key(&self) -> &str {
        &self.name
    }
}

impl Keyed for Resource {
    fn key(&self) -> &str {
        &self.uri
    }
}

impl Shared {
    pub(super) fn catalog(&self) -> MutexGuard<'_, Catalog> {
        lock(&self.catalog)
    }
}

pub(super) fn add_new<D: Keyed>(
    shelf: &mut Shelf<D>,
    kind: &str,
    entry: Arc<Entry<D>>,
) -> Result<(), String> {
    let key = entry.definition.key();
    if shelf.contains_key(key) {
        return Err(format!("the {kind} `{}` is added twice", Escaped::new(key)));
    }
    shelf.insert(key.to_owned(), entry);
    Ok(())
}
