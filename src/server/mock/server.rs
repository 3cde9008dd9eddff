//! Builds the server behind a mock.

use std::future::ready;
use std::sync::Arc;

use super::script::Script;
use crate::Lock;
use crate::capability::revision::RevisionRange;
use crate::protocol::{CompleteResult, Implementation, Object, Prompt, Resource};
use crate::server::builder::ServerBuilder;
use crate::server::config::Settings;
use crate::server::handler::{Context, Handler};
use crate::server::registry::{Catalog, Entry, LockedItems, Registry, resource_encoder};
use crate::server::request::{Request, encode};
use crate::server::serve::Server;
use crate::server::service::{ErasedResource, approved_capabilities, approves_tasks};

/// The user's changes to each server of a mock.
pub(super) type Configure = Box<dyn Fn(ServerBuilder) -> ServerBuilder + Send>;

/// A server that advertises just what `lock` approves, and whose items are in `catalog`.
#[track_caller]
pub(super) fn server(lock: &Lock, catalog: &Arc<Catalog>, configure: &Configure) -> Server {
    let revision = lock.revision();
    let mut settings = Settings::new(Implementation::new("mock", "0"));
    settings.instructions = lock.instructions().map(str::to_owned);
    let approved = approved_capabilities(lock).into_iter();
    settings.locked_capabilities.extend(approved.map(|name| (revision, name.to_owned())));

    let mut registry = Registry::default();
    registry.catalog = Arc::clone(catalog);
    registry.tasks.is_hosting = approves_tasks(lock);
    // The gate lets a request through to this only if the lock has `completions`.
    let finish = |(), request: &Request| Ok(encode(CompleteResult::new(Vec::new()), request.client.revision));
    let no_values = Handler::new(&Arc::new(()), |_| Ok(()), |_: Context, ()| ready(Ok(())), finish);
    registry.set_completions(no_values).expect("a new registry has no handler for completions");

    let builder = configure(ServerBuilder::new(settings, registry));
    match builder.build_for(RevisionRange { oldest: revision, newest: revision }) {
        Ok(server) => server,
        Err(error) => panic!("{error}"),
    }
}

/// Each item of `lock`, with a handler that asks `script`.
pub(super) fn items(lock: &Lock, script: &Arc<Script>) -> LockedItems {
    let mut items = LockedItems::new(lock);
    for tool in lock.tools() {
        let (script, name) = (Arc::clone(script), tool.name.clone());
        items.tool(&tool.name, move |_: Context, arguments| {
            ready(script.answer(&script.tools, &name, arguments))
        });
    }
    for prompt in lock.prompts() {
        let (script, name) = (Arc::clone(script), prompt.name.clone());
        items.prompt(&prompt.name, move |_: Context, arguments| {
            ready(script.answer(&script.prompts, &name, arguments))
        });
    }
    for template in lock.resource_templates() {
        let (script, name) = (Arc::clone(script), template.uri_template.clone());
        items.template(&template.uri_template, move |_: Context, variables| {
            ready(script.answer(&script.templates, &name, variables).map(ErasedResource))
        });
    }
    items
}

/// A prompt of which only the name is known.
pub(super) fn prompt(name: &str, script: &Arc<Script>) -> Arc<Entry<Prompt>> {
    let (script, prompt, name) = (Arc::clone(script), Prompt::new(name), name.to_owned());
    Entry::prompt(&Arc::new(()), prompt, Object::new(), move |_: Context, arguments| {
        ready(script.answer(&script.prompts, &name, arguments))
    })
}

pub(super) fn resource(uri: &str, script: &Arc<Script>) -> Arc<Entry<Resource>> {
    let (script, resource, uri) = (Arc::clone(script), Resource::new(uri, uri), uri.to_owned());
    Entry::resource(&Arc::new(()), resource, move |_: Context| {
        ready(script.answer(&script.resources, &uri, Object::new()).map(ErasedResource))
    })
}

/// Reads the URIs that have no reply, so that they are recorded as unexpected.
pub(super) fn fallback_reader(script: &Arc<Script>) -> Handler {
    let script = Arc::clone(script);
    let read = move |cx: Context, ()| {
        ready(script.answer(&script.resources, &cx.request().item(), Object::new()).map(ErasedResource))
    };
    Handler::new(&Arc::new(()), |_| Ok(()), read, resource_encoder(None))
}
