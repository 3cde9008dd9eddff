//! Serves a lock file: its definitions as they are written there, with handlers from elsewhere.

mod capabilities;
#[cfg(feature = "contract")]
pub(crate) mod methods;
mod output;

use std::collections::BTreeSet;
use std::fmt;

pub(super) use capabilities::{approved_capabilities, approves_tasks};
pub use output::ResourceOutput;
pub(super) use output::{ErasedResource, tool_result};

use super::config::Settings;
use super::registry::{LockedItems, Registry};
use crate::Lock;
use crate::capability::revision::RevisionRange;
use crate::text::Escaped;

/// A lock file with a handler for each of its items, for [`ServerBuilder::service`](super::ServerBuilder::service).
///
/// The function `service` of a module from `contract!(.., service)` makes one.
#[must_use]
pub struct ContractService(Result<(Lock, LockedItems), String>);

impl ContractService {
    /// Adds the items to a server that is being built, and returns what is wrong with them.
    pub(super) fn install(self, settings: &mut Settings, registry: &mut Registry) -> Vec<String> {
        match self.0 {
            Ok((lock, items)) => {
                registry.tasks.is_hosting |= approves_tasks(&lock);
                registry.tasks.deferred.extend(items.tools_that_may_start_tasks());
                settings.locks.push(lock);
                items.add_to(&registry.catalog)
            }
            Err(error) => vec![error],
        }
    }
}

impl fmt::Debug for ContractService {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ContractService").finish_non_exhaustive()
    }
}

/// Gives a server the capabilities and the instructions of the locks that it serves, once all its handlers
/// are known. Returns each way in which the server would still fall short of one of those locks.
pub(super) fn finish(settings: &mut Settings, registry: &Registry, revisions: RevisionRange) -> Vec<String> {
    let mut errors = Vec::new();
    for lock in std::mem::take(&mut settings.locks) {
        if !revisions.contains(lock.revision()) {
            errors.push(format!(
                "a service's lock pins {}, and the server speaks only {revisions}; give `revision` a range that has both",
                lock.revision()
            ));
            continue;
        }
        errors.extend(capabilities::advertise(&lock, settings, registry));
        errors.extend(set_instructions(&lock, settings).err());
        errors.extend(repeated_templates(&lock, registry));
    }
    errors
}

fn set_instructions(lock: &Lock, settings: &mut Settings) -> Result<(), String> {
    let Some(locked) = lock.instructions() else { return Ok(()) };
    let actual = settings.instructions.get_or_insert_with(|| locked.to_owned());
    if actual == locked || lock.exemptions().any(|path| path == "instructions") {
        return Ok(());
    }
    Err("the server's instructions are not those of a service's lock; remove the call to `instructions`, \
         or add `instructions` to the lock's `exempt`"
        .to_owned())
}

/// The builder allows a template to be added twice, but a client withholds one that has two definitions.
fn repeated_templates(lock: &Lock, registry: &Registry) -> Vec<String> {
    let locked: BTreeSet<_> =
        lock.resource_templates().map(|template| template.uri_template.as_str()).collect();
    let (items, mut seen) = (registry.catalog.items(), BTreeSet::new());
    let listed = items.templates.iter().map(|entry| entry.definition.listed.uri_template.as_str());
    let repeated = listed.filter(|name| locked.contains(name) && !seen.insert(*name));
    repeated.map(|name| format!("the resource template `{}` is added twice", Escaped::new(name))).collect()
}
