//! The capabilities of a lock that is served.
//!
//! Advertised equals implemented, so a service advertises only what it implements without help. Each
//! other capability of its lock must come from the builder, as it would without a lock.

use std::collections::BTreeSet;

use crate::capability::path;
use crate::capability::set::members_of;
use crate::caps::{TasksCancel, TasksExtension, TasksList, TasksRequestsToolsCall};
use crate::server::config::Settings;
use crate::server::registry::Registry;
use crate::text::Escaped;
use crate::{CapabilityInfo, Lock, Role};

/// Both task systems.
type TaskHosting = (TasksRequestsToolsCall, TasksList, TasksCancel, TasksExtension);

/// The lock's capabilities, with their parents.
pub(crate) fn approved_capabilities(lock: &Lock) -> BTreeSet<&str> {
    lock.capabilities().flat_map(|name| path::ancestors(name).chain([name])).collect()
}

/// Whether a server of `lock` hosts tasks.
pub(crate) fn approves_tasks(lock: &Lock) -> bool {
    lock.capabilities().any(is_about_tasks)
}

fn is_about_tasks(name: &str) -> bool {
    // The map `extensions` is a parent of the tasks extension, and of every other.
    !path::is_map(name) && members_of::<TaskHosting>().iter().any(|member| member.name() == name)
}

/// Advertises those of the lock's capabilities that need no more code. Returns an error for each of the
/// others that the server lacks.
pub(super) fn advertise(lock: &Lock, settings: &mut Settings, registry: &Registry) -> Vec<String> {
    let (revision, mut errors) = (lock.revision(), Vec::new());
    if approves_tasks(lock) {
        // The lock says nothing of the task system that its revision lacks. Without that one, a tool that
        // requires a task could not be called in the server's other revisions.
        let others =
            members_of::<TaskHosting>().into_iter().filter(|info| !info.revisions().contains(revision));
        others.for_each(|info| add(&info, settings));
    }
    for name in approved_capabilities(lock) {
        let is_advertised = settings.advertised.get(name).is_some_and(|within| within.contains(&revision));
        match path::core(Role::Server, name) {
            // Without an entry it promises nothing. The Python SDK always sends `"experimental": {}`.
            _ if path::is_map(name) => _ = settings.locked_capabilities.insert((revision, name.to_owned())),
            _ if is_advertised => {}
            Some(info) if needs_no_code(name, registry) => add(info, settings),
            _ => errors.push(format!(
                "a service's lock approves `{}`, which the server does not implement in {revision}; {}, or decline it in the lock",
                Escaped::new(name),
                remedy(name)
            )),
        }
    }
    errors
}

fn add(capability: &CapabilityInfo, settings: &mut Settings) {
    settings.advertised.entry(capability.name()).or_default().extend(capability.revisions().iter());
}

/// A list may be empty, and changes only through a `ServerHandle`, which notifies the clients. The
/// exception is what `list_resources` returns, whose changes only the application knows of.
fn needs_no_code(name: &str, registry: &Registry) -> bool {
    match name {
        "tools" | "tools.listChanged" | "prompts" | "prompts.listChanged" | "resources" => true,
        "resources.listChanged" => !registry.has_resource_listers(),
        _ => is_about_tasks(name),
    }
}

fn remedy(name: &str) -> &'static str {
    match name {
        "logging" => "take a `handle::<Logging>()` from the builder",
        "resources.subscribe" => "take a `handle::<ResourcesSubscribe>()` from the builder",
        "resources.listChanged" => "take a `handle::<ResourcesListChanged>()` from the builder",
        "completions" => "add a handler with `completions`",
        _ => "add it with `extension` or `on_request`",
    }
}
