//! A server's handlers, by what each one answers, and the clients that want to know of changes.

mod catalog;
mod cursor;
pub(super) mod digest_check;
mod entry;
mod lists;
mod locked;
mod relayed;
mod snapshots;
mod subscribers;
mod template;

use std::collections::HashMap;
use std::sync::Arc;

pub(crate) use catalog::{Catalog, Item, Items};
pub(crate) use cursor::Cursor;
pub(crate) use entry::{Entry, resource_encoder};
pub(crate) use lists::Lists;
pub(crate) use locked::LockedItems;
pub(crate) use subscribers::{Subscriber, Subscription};

use super::handler::{Handler, Subject, why_unreachable};
use super::request::Hook;
use super::tasks::TaskSettings;
use crate::capability::revision::RevisionRange;
use crate::connection::Listener;
use crate::negotiation::Requirement;
use snapshots::Snapshots;

/// Every handler of one server. Only the catalog can change once the server is built.
#[derive(Default)]
pub(crate) struct Registry {
    pub catalog: Arc<Catalog>,
    /// Taken when the server is built.
    pub tasks: TaskSettings,
    pub hook: Option<Arc<Hook>>,
    /// The revisions of the hook's `Context`.
    pub hook_revisions: Option<RevisionRange>,
    completions: Option<Arc<Handler>>,
    /// The handlers of `list_resources`.
    resource_listers: Vec<Arc<Handler>>,
    snapshots: Snapshots,
    /// The handlers of extensions' requests, by method.
    requests: HashMap<&'static str, ExtensionHandler>,
    /// The handlers of extensions' notifications, by method.
    listeners: HashMap<&'static str, Listener>,
}

pub(crate) struct ExtensionHandler {
    /// The extension that the server must advertise in the client's revision.
    pub extension: Vec<Requirement>,
    pub handler: Arc<Handler>,
}

impl Registry {
    pub(crate) fn completions(&self) -> Option<&Arc<Handler>> {
        self.completions.as_ref()
    }

    pub(crate) fn extension_request(&self, method: &str) -> Option<&ExtensionHandler> {
        self.requests.get(method)
    }

    pub(crate) fn listener(&self, method: &str) -> Option<&Listener> {
        self.listeners.get(method)
    }

    pub(crate) fn set_completions(&mut self, handler: Handler) -> Result<(), String> {
        match self.completions.replace(Arc::new(handler)) {
            Some(_) => {
                Err("`completions` is given twice; tell the references apart in one handler".to_owned())
            }
            None => Ok(()),
        }
    }

    pub(crate) fn has_resource_listers(&self) -> bool {
        !self.resource_listers.is_empty()
    }

    pub(crate) fn add_resource_lister(&mut self, handler: Handler) {
        self.resource_listers.push(Arc::new(handler));
    }

    pub(crate) fn add_request(
        &mut self,
        method: &'static str,
        extension: Vec<Requirement>,
        handler: Handler,
    ) -> Result<(), String> {
        let handler = Arc::new(handler.with_subject(Subject::Extension(method)));
        let replaced = self.requests.insert(method, ExtensionHandler { extension, handler });
        replaced.map_or(Ok(()), |_| Err(duplicate_handler(method)))
    }

    /// Logs each handler that can run in none of `spoken`. It is no error, because released programs may have one.
    pub(crate) fn warn_of_unreachable(&self, spoken: RevisionRange) {
        self.catalog.warn_of_unreachable(spoken);
        let completions = self.completions.iter().map(|handler| ("completions", handler));
        let listers = self.resource_listers.iter().map(|handler| ("list_resources", handler));
        let requests = self.requests.iter().map(|(method, request)| (*method, &request.handler));
        for (name, handler) in completions.chain(listers).chain(requests) {
            handler.warn_if_unreachable(format_args!("`{name}`"), spoken);
        }
        if let Some(cause) = self.hook_revisions.and_then(|hook| why_unreachable(hook, &[], spoken)) {
            tracing::warn!("the hook can never run, and so no handler can: {cause}");
        }
    }

    pub(crate) fn add_listener(&mut self, method: &'static str, listener: Listener) -> Result<(), String> {
        self.listeners.insert(method, listener).map_or(Ok(()), |_| Err(duplicate_handler(method)))
    }
}

fn duplicate_handler(method: &str) -> String {
    format!("there are two handlers for `{method}`")
}
