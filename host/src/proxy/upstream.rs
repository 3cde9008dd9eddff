//! What the proxy keeps for each server, besides what the host does.

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, Mutex};

use super::questions::Questions;

/// One of the servers behind the proxy.
pub(super) struct Upstream {
    pub name: String,
    pub questions: Arc<Questions>,
    /// The URIs that it listed last. `None` if it must be asked again.
    pub resources: Mutex<Option<HashSet<String>>>,
}

/// All of them, by name.
#[derive(Clone)]
pub(super) struct Upstreams(Arc<BTreeMap<String, Arc<Upstream>>>);

impl Upstreams {
    pub(super) fn new<'a>(names: impl Iterator<Item = &'a str>) -> Self {
        let new = |name: &str| Upstream {
            name: name.to_owned(),
            questions: Arc::default(),
            resources: Mutex::default(),
        };
        Upstreams(Arc::new(names.map(|name| (name.to_owned(), Arc::new(new(name)))).collect()))
    }

    pub(super) fn get(&self, name: &str) -> Option<&Arc<Upstream>> {
        self.0.get(name)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Arc<Upstream>> {
        self.0.values()
    }
}
