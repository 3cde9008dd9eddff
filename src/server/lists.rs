//! The four lists, as one client is shown them.

use std::sync::Arc;

use serde_json::value::RawValue;

use super::builder::Core;
use super::entry::Entry;
use super::request::Request;
use super::session::ClientView;
use crate::protocol::RpcError;
use crate::protocol::method::Method;

impl ClientView {
    fn is_shown<D>(&self, entry: &Entry<D>) -> bool {
        !self.hides(&entry.handler.unmet(self.gate()))
    }
}

impl Core {
    /// A page of tools, prompts or templates.
    pub(super) fn list(&self, client: &ClientView, method: Method, start: usize) -> Result<String, RpcError> {
        let (catalog, revision) = (self.shared.catalog(), client.revision);
        match method {
            Method::ToolsList => {
                let shown = catalog.tools.values().filter(|entry| client.is_shown(entry));
                self.page(client, "tools", shown.map(|entry| entry.json(revision, |tool| tool)), start)
            }
            Method::PromptsList => {
                let shown = catalog.prompts.values().filter(|entry| client.is_shown(entry));
                self.page(client, "prompts", shown.map(|entry| entry.json(revision, |prompt| prompt)), start)
            }
            _ => {
                let shown = catalog.templates.iter().filter(|entry| client.is_shown(entry));
                self.page(
                    client,
                    "resourceTemplates",
                    shown.map(|entry| entry.json(revision, |pattern| &pattern.listed)),
                    start,
                )
            }
        }
    }

    /// `items` are JSON text.
    fn page<'a>(
        &self,
        client: &ClientView,
        key: &str,
        items: impl Iterator<Item = &'a str>,
        start: usize,
    ) -> Result<String, RpcError> {
        let mut rest = items.skip(start);
        let page: Vec<_> = rest.by_ref().take(self.settings.page_size).collect();
        if page.is_empty() && start > 0 {
            return Err(bad_cursor());
        }
        let bytes = page.iter().map(|item| item.len() + 1).sum();
        Ok(self.result(client.revision, Some(self.settings.cache), bytes, |result| {
            result.array(key, &page);
            if rest.next().is_some() {
                result.value("nextCursor", &(start + page.len()).to_string());
            }
        }))
    }
}

impl Request {
    /// The fixed resources, and then those that each `list_resources` handler gives.
    pub(super) async fn list_resources(self: &Arc<Self>, start: usize) -> Result<String, RpcError> {
        let (core, client) = (&self.core, &self.client);
        let mut arrays = Vec::new();
        for lister in core.settings.resource_listers.iter().filter(|lister| client.is_shown(lister)) {
            match lister.handler.run(self, "").await {
                Ok(array) => arrays.push(array),
                Err(error) => return self.failure(error.0),
            }
        }
        let listed =
            arrays.iter().flat_map(|array| serde_json::from_str::<Vec<&RawValue>>(array).unwrap_or_default());
        let catalog = core.shared.catalog();
        let fixed = catalog.resources.values().filter(|entry| client.is_shown(entry));
        let fixed = fixed.map(|entry| entry.json(client.revision, |resource| resource));
        core.page(client, "resources", fixed.chain(listed.map(RawValue::get)), start)
    }
}

pub(super) fn bad_cursor() -> RpcError {
    RpcError::invalid_params("this is not a cursor of the list as it is now; list again from the start")
}
