//! Entries whose definitions come from a lock file.
//!
//! The server that was locked may have broken a rule that ours keep, such as by listing a field that its
//! revision lacks. So in the lock's revision these are listed as they are, and nothing is checked or added.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use serde::de::DeserializeOwned;

use super::Catalog;
use super::entry::{Entry, TemplateDefinition, resource_encoder};
use super::template::UriTemplate;
use crate::caps::TasksExtension;
use crate::protocol::{
    CallToolResult, GetPromptResult, Object, Prompt, RawJson, ResourceTemplate, TaskSupport, Tool,
};
use crate::revision::Revision;
use crate::server::error::HandlerError;
use crate::server::handler::{Context, Handler, IntoResource, Subject, arguments};
use crate::text::Escaped;
use crate::{Capability, CapabilitySet, Lock};

/// The items of one lock, as they get their handlers. One that gets none is not served.
pub(crate) struct LockedItems {
    revision: Revision,
    /// Whether the lock approves the tasks extension, with which any tool may answer with a task.
    has_tasks_extension: bool,
    tools: Section<Tool, Tool>,
    prompts: Section<Prompt, Prompt>,
    templates: Section<ResourceTemplate, TemplateDefinition>,
    /// An error for each template that cannot be matched.
    unmatchable: Vec<String>,
}

struct Section<L, D> {
    /// The definitions that have no handler yet, by name.
    waiting: BTreeMap<String, L>,
    entries: Vec<Arc<Entry<D>>>,
}

impl LockedItems {
    pub(crate) fn new(lock: &Lock) -> Self {
        LockedItems {
            revision: lock.revision(),
            has_tasks_extension: lock.capabilities().any(|name| name == TasksExtension::NAME),
            tools: Section::new(lock.tools(), |tool| &tool.name),
            prompts: Section::new(lock.prompts(), |prompt| &prompt.name),
            templates: Section::new(lock.resource_templates(), |template| &template.uri_template),
            unmatchable: Vec::new(),
        }
    }

    pub(crate) fn tool<S, A, F>(
        &mut self,
        name: &str,
        handler: impl Fn(Context<S>, A) -> F + Send + Sync + 'static,
    ) where
        S: CapabilitySet,
        A: DeserializeOwned,
        F: Future<Output = Result<CallToolResult, HandlerError>> + Send + 'static,
    {
        let Some(mut tool) = self.tools.waiting.remove(name) else { return };
        let (json, handler) = (RawJson::of(&tool), Entry::tool_handler(&Arc::new(()), &tool, handler));
        if self.has_tasks_extension {
            tool.execution.get_or_insert_default().task_support.get_or_insert(TaskSupport::Optional);
        }
        self.tools.entries.push(Entry::foreign(tool, handler).listed_as(self.revision, &json));
    }

    /// Each argument is read as a string.
    pub(crate) fn prompt<S, A, F>(
        &mut self,
        name: &str,
        handler: impl Fn(Context<S>, A) -> F + Send + Sync + 'static,
    ) where
        S: CapabilitySet,
        A: DeserializeOwned,
        F: Future<Output = Result<GetPromptResult, HandlerError>> + Send + 'static,
    {
        let Some(prompt) = self.prompts.waiting.remove(name) else { return };
        let own = Entry::prompt(&Arc::new(()), Prompt::new(name), Object::new(), handler);
        let json = RawJson::of(&prompt);
        self.prompts
            .entries
            .push(Entry::foreign(prompt, Arc::clone(&own.handler)).listed_as(self.revision, &json));
    }

    /// Each variable is read as a string.
    pub(crate) fn template<S, A, R, F>(
        &mut self,
        uri_template: &str,
        handler: impl Fn(Context<S>, A) -> F + Send + Sync + 'static,
    ) where
        S: CapabilitySet,
        A: DeserializeOwned,
        R: IntoResource + 'static,
        F: Future<Output = Result<R, HandlerError>> + Send + 'static,
    {
        let Some(listed) = self.templates.waiting.remove(uri_template) else { return };
        let matcher = UriTemplate::parse(uri_template).map_err(|error| {
            let name = Escaped::new(uri_template);
            self.unmatchable
                .push(format!("the URI template `{name}` {error}; change or decline it in the lock"));
        });
        let finish = resource_encoder(listed.mime_type.as_deref());
        let handler = Handler::new(&Arc::new(()), |json| arguments::parse(json), handler, finish)
            .with_subject(Subject::Resource(uri_template.to_owned()));
        let json = RawJson::of(&listed);
        let entry = Entry::foreign(TemplateDefinition { listed, matcher: matcher.ok() }, handler);
        self.templates.entries.push(entry.listed_as(self.revision, &json));
    }

    /// The tools for which the lock leaves it to the server whether a call becomes a task.
    pub(crate) fn tools_that_may_start_tasks(&self) -> impl Iterator<Item = String> {
        self.tools
            .entries
            .iter()
            .filter(|_| self.has_tasks_extension)
            .map(|tool| tool.definition.name.clone())
    }

    /// Adds the items for the builder, and returns what is wrong with them.
    pub(crate) fn add_to(self, catalog: &Catalog) -> Vec<String> {
        let mut errors = self.unmatchable;
        errors.extend(self.tools.entries.into_iter().filter_map(|tool| catalog.add_new(tool).err()));
        errors.extend(self.prompts.entries.into_iter().filter_map(|prompt| catalog.add_new(prompt).err()));
        catalog.items().templates.extend(most_specific_first(self.templates.entries));
        errors
    }

    /// Makes these the only tools, prompts and templates, all at once. A template that cannot be matched is
    /// only listed.
    pub(crate) fn replace_in(self, catalog: &Catalog) {
        let mut items = catalog.items();
        items.tools =
            self.tools.entries.into_iter().map(|tool| (tool.definition.name.clone(), tool)).collect();
        items.prompts =
            self.prompts.entries.into_iter().map(|prompt| (prompt.definition.name.clone(), prompt)).collect();
        items.templates = most_specific_first(self.templates.entries);
    }
}

impl<L: Clone, D> Section<L, D> {
    fn new<'a>(definitions: impl Iterator<Item = &'a L>, key: fn(&L) -> &String) -> Self
    where
        L: 'a,
    {
        let waiting = definitions.map(|definition| (key(definition).clone(), definition.clone())).collect();
        Section { waiting, entries: Vec::new() }
    }
}

/// The first template that matches a URI is used, and a lock does not keep their order.
fn most_specific_first(
    mut templates: Vec<Arc<Entry<TemplateDefinition>>>,
) -> Vec<Arc<Entry<TemplateDefinition>>> {
    templates.sort_by_key(|entry| Reverse(entry.definition.matcher.as_ref().map(UriTemplate::specificity)));
    templates
}
