//! The tools, prompts and resources, which can change while the server runs.

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::Value;

use super::entry::{Entry, TemplateDefinition};
use super::subscribers::Subscribers;
use super::template::{decode_literals, has_parent_segment};
use crate::capability::revision::RevisionRange;
use crate::protocol::method::Method;
use crate::protocol::{Prompt, RawJson, Resource, RpcError, Tool};
use crate::server::handler::Handler;
use crate::sync::lock;
use crate::text::Escaped;

/// The items of a server, and the clients that are notified when they change.
#[derive(Default)]
pub(crate) struct Catalog {
    items: Mutex<Items>,
    pub subscribers: Arc<Subscribers>,
}

/// Sorted by name or URI, so that every replica lists its items in the same order.
type ItemMap<D> = BTreeMap<String, Arc<Entry<D>>>;

#[derive(Default)]
pub(crate) struct Items {
    /// The server's `portable` setting. It is unknown until the server is built.
    is_portable: Option<bool>,
    /// The revisions that the server speaks, which are also unknown until then.
    spoken: Option<RevisionRange>,
    #[cfg(feature = "validation")]
    validates_schemas: bool,
    pub tools: ItemMap<Tool>,
    pub prompts: ItemMap<Prompt>,
    pub resources: ItemMap<Resource>,
    /// In the order in which they are tried.
    pub templates: Vec<Arc<Entry<TemplateDefinition>>>,
    /// Reads the URIs that no resource or template matches.
    pub fallback_reader: Option<Arc<Handler>>,
    /// The templates whose variables may have `..` segments.
    allowing_parent_segments: HashSet<String>,
}

/// The definition of a tool, a prompt or a resource.
pub(crate) trait Item: Sized {
    /// What error messages call it.
    const NOUN: &str;
    const LIST_CHANGED: Method;

    /// Its name or its URI.
    fn key(&self) -> &str;
    fn map(items: &mut Items) -> &mut ItemMap<Self>;

    /// `entry` as it goes into `items` through a handle.
    fn prepare(entry: &Arc<Entry<Self>>, _: &Items) -> Arc<Entry<Self>> {
        Arc::clone(entry)
    }
}

impl Catalog {
    pub(crate) fn items(&self) -> MutexGuard<'_, Items> {
        lock(&self.items)
    }

    /// The tool or the prompt `name`.
    pub(crate) fn entry<D: Item>(&self, name: &str) -> Result<Arc<Entry<D>>, RpcError> {
        let entry = D::map(&mut self.items()).get(name).cloned();
        entry.ok_or_else(|| {
            let (noun, name) = (D::NOUN, Escaped::new(name));
            RpcError::invalid_params(format_args!(
                "there is no {noun} `{name}`; list the {noun}s to see their names"
            ))
        })
    }

    /// The handler that reads `uri`, and its arguments as JSON text: the variables, if it is a template's.
    pub(crate) fn resource_handler(&self, uri: &str) -> Result<(Arc<Handler>, String), RpcError> {
        let (decoded, items) = (decode_literals(uri), self.items());
        if let Some(entry) = items.resources.get(uri).or_else(|| items.resources.get(&*decoded)) {
            return Ok((Arc::clone(&entry.handler), String::new()));
        }
        let matched = items
            .templates
            .iter()
            .find_map(|entry| Some((entry, entry.definition.matcher.as_ref()?.matches(&decoded)?)));
        let Some((entry, variables)) = matched else {
            let reader = items.fallback_reader.clone().ok_or_else(|| RpcError::resource_not_found(uri))?;
            return Ok((reader, String::new()));
        };
        let handler = Arc::clone(&entry.handler);
        let may_climb = items.allowing_parent_segments.contains(&entry.definition.listed.uri_template);
        drop(items);
        let climbs = |value: &Value| !may_climb && value.as_str().is_some_and(has_parent_segment);
        if let Some((name, _)) = variables.iter().find(|(_, value)| climbs(value)) {
            return Err(RpcError::invalid_params(format_args!(
                "the variable `{name}` of this URI has a `..` segment; write the URI without one"
            )));
        }
        Ok((handler, RawJson::from(variables).to_string()))
    }

    /// Adds an item for the builder. Fails if there is one with the same key.
    pub(crate) fn add_new<D: Item>(&self, entry: Arc<Entry<D>>) -> Result<(), String> {
        let (mut items, key) = (self.items(), entry.definition.key());
        if D::map(&mut items).contains_key(key) {
            return Err(format!("the {} `{}` is added twice", D::NOUN, Escaped::new(key)));
        }
        D::map(&mut items).insert(key.to_owned(), entry);
        Ok(())
    }

    pub(crate) fn add_template(&self, entry: Arc<Entry<TemplateDefinition>>) {
        self.items().templates.push(entry);
    }

    /// Replaces the templates that are only listed, and notifies the subscribers.
    pub(crate) fn set_listed_templates(&self, listed: Vec<Arc<Entry<TemplateDefinition>>>) {
        let mut items = self.items();
        items.templates.retain(|entry| entry.definition.matcher.is_some());
        items.templates.extend(listed);
        drop(items);
        self.subscribers.list_changed(Method::ResourcesChanged);
    }

    /// Fails if there is one already.
    pub(crate) fn set_fallback_reader(&self, handler: Handler) -> Result<(), String> {
        let replaced = self.items().fallback_reader.replace(Arc::new(handler));
        replaced.map_or(Ok(()), |_| {
            Err("`read_resources` is given twice; tell the URIs apart in one handler".into())
        })
    }

    /// Fails unless `uri_template` has been added.
    pub(crate) fn allow_parent_segments(&self, uri_template: &str) -> Result<(), String> {
        let mut items = self.items();
        if !items.templates.iter().any(|entry| entry.definition.listed.uri_template == uri_template) {
            let template = Escaped::new(uri_template);
            return Err(format!("`allow_parent_segments` names `{template}`; add that template before it"));
        }
        items.allowing_parent_segments.insert(uri_template.to_owned());
        Ok(())
    }

    /// Adds an item or replaces the one with the same key, and notifies the subscribers.
    pub(crate) fn replace<D: Item>(&self, entry: Arc<Entry<D>>) {
        let spoken = self.items().spoken;
        spoken.inspect(|spoken| warn_if_unreachable(&entry, *spoken));
        // The old entry is dropped after the lock is released, because a handler's `Drop` is user code.
        let _replaced = {
            let mut items = self.items();
            let prepared = D::prepare(&entry, &items);
            D::map(&mut items).insert(entry.definition.key().to_owned(), prepared)
        };
        self.subscribers.list_changed(D::LIST_CHANGED);
    }

    /// Applies the server's `portable` setting to the tools that are here, and to those that come later.
    pub(crate) fn finish_tools(&self, is_portable: bool) {
        let mut items = self.items();
        items.is_portable = Some(is_portable);
        items.tools.values_mut().for_each(|entry| *entry = entry.finished(is_portable));
    }

    /// Logs each handler that can run in none of `spoken`: those that are here, and those that come later.
    pub(crate) fn warn_of_unreachable(&self, spoken: RevisionRange) {
        let mut items = self.items();
        items.spoken = Some(spoken);
        items.tools.values().for_each(|entry| warn_if_unreachable(entry, spoken));
        items.prompts.values().for_each(|entry| warn_if_unreachable(entry, spoken));
        items.resources.values().for_each(|entry| warn_if_unreachable(entry, spoken));
        for entry in &items.templates {
            let template = Escaped::new(&entry.definition.listed.uri_template);
            entry.handler.warn_if_unreachable(format_args!("the template `{template}`"), spoken);
        }
        if let Some(reader) = &items.fallback_reader {
            reader.warn_if_unreachable(format_args!("`read_resources`"), spoken);
        }
    }

    /// Compiles the schemas of the tools that are here, and returns the errors.
    #[cfg(feature = "validation")]
    pub(crate) fn compile_schemas(&self) -> Vec<String> {
        let mut items = self.items();
        items.validates_schemas = true;
        items.tools.values().filter_map(|entry| entry.handler.compile_schemas().err()).collect()
    }

    /// Whether the server has been built, and validates against its tools' schemas.
    #[cfg(feature = "validation")]
    pub(crate) fn validates_schemas(&self) -> bool {
        self.items().validates_schemas
    }

    /// Removes an item and notifies the subscribers. Returns whether there was such an item.
    pub(crate) fn remove<D: Item>(&self, key: &str) -> bool {
        // As in `replace`, the entry outlives the lock.
        let removed = D::map(&mut self.items()).remove(key);
        removed.inspect(|_| self.subscribers.list_changed(D::LIST_CHANGED)).is_some()
    }
}

fn warn_if_unreachable<D: Item>(entry: &Entry<D>, spoken: RevisionRange) {
    let key = Escaped::new(entry.definition.key());
    entry.handler.warn_if_unreachable(format_args!("the {} `{key}`", D::NOUN), spoken);
}

impl Item for Tool {
    const NOUN: &str = "tool";
    const LIST_CHANGED: Method = Method::ToolsChanged;

    fn key(&self) -> &str {
        &self.name
    }

    fn map(items: &mut Items) -> &mut ItemMap<Self> {
        &mut items.tools
    }

    fn prepare(entry: &Arc<Entry<Self>>, items: &Items) -> Arc<Entry<Self>> {
        items.is_portable.map_or_else(|| Arc::clone(entry), |is_portable| entry.finished(is_portable))
    }
}

impl Item for Prompt {
    const NOUN: &str = "prompt";
    const LIST_CHANGED: Method = Method::PromptsChanged;

    fn key(&self) -> &str {
        &self.name
    }

    fn map(items: &mut Items) -> &mut ItemMap<Self> {
        &mut items.prompts
    }
}

impl Item for Resource {
    const NOUN: &str = "resource";
    const LIST_CHANGED: Method = Method::ResourcesChanged;

    fn key(&self) -> &str {
        &self.uri
    }

    fn map(items: &mut Items) -> &mut ItemMap<Self> {
        &mut items.resources
    }
}
