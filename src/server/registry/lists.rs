//! The four lists, as one client sees them.

use std::sync::Arc;

use serde_json::value::RawValue;

use super::Registry;
use crate::negotiation::ReceivePermit;
use crate::protocol::RpcError;
use crate::protocol::method::Method;
use crate::server::config::Settings;
use crate::server::request::{NegotiatedClient, Reply, Request, required_string};

/// Answers one client's list request.
pub(crate) struct Lists<'a> {
    registry: &'a Registry,
    settings: &'a Settings,
    client: &'a NegotiatedClient,
}

/// The position of a page's first item.
#[derive(Clone, Copy)]
pub(crate) struct PageStart(usize);

impl<'a> Lists<'a> {
    pub(crate) fn new(
        _: &ReceivePermit,
        registry: &'a Registry,
        settings: &'a Settings,
        client: &'a NegotiatedClient,
    ) -> Self {
        Lists { registry, settings, client }
    }

    /// A page of tools, prompts or templates.
    pub(crate) fn catalog_page(&self, method: Method, start: PageStart) -> Result<String, RpcError> {
        let (items, client) = (self.registry.catalog.items(), self.client);
        match method {
            Method::ToolsList => {
                let shown = items.tools.values().filter(|entry| entry.handler.is_listed_for(client));
                self.page("tools", shown.map(|entry| entry.json(client.revision, |tool| tool)), start)
            }
            Method::PromptsList => {
                let shown = items.prompts.values().filter(|entry| entry.handler.is_listed_for(client));
                self.page("prompts", shown.map(|entry| entry.json(client.revision, |prompt| prompt)), start)
            }
            _ => {
                let shown = items.templates.iter().filter(|entry| entry.handler.is_listed_for(client));
                let shown = shown.map(|entry| entry.json(client.revision, |template| &template.listed));
                self.page("resourceTemplates", shown, start)
            }
        }
    }

    /// A page of the catalog's resources, followed by those that each `list_resources` handler returns.
    pub(crate) async fn resources_page(
        &self,
        request: &Arc<Request>,
        start: PageStart,
    ) -> Result<String, RpcError> {
        let (mut arrays, client) = (Vec::new(), self.client);
        for lister in self.registry.resource_listers.iter().filter(|lister| lister.is_listed_for(client)) {
            match lister.run_once(request, "").await {
                Ok(array) => arrays.push(array),
                Err(error) => return Reply(request).failure(error),
            }
        }
        let listed =
            arrays.iter().flat_map(|array| serde_json::from_str::<Vec<&RawValue>>(array).unwrap_or_default());
        let items = self.registry.catalog.items();
        let fixed = items.resources.values().filter(|entry| entry.handler.is_listed_for(client));
        let fixed = fixed.map(|entry| entry.json(client.revision, |resource| resource));
        self.page("resources", fixed.chain(listed.map(RawValue::get)), start)
    }

    /// `items` is the whole list, with each item as JSON text.
    fn page<'i>(
        &self,
        key: &str,
        items: impl Iterator<Item = &'i str>,
        PageStart(start): PageStart,
    ) -> Result<String, RpcError> {
        let mut rest = items.skip(start);
        let page: Vec<_> = rest.by_ref().take(self.settings.page_size).collect();
        if page.is_empty() && start > 0 {
            return Err(bad_cursor());
        }
        let bytes = page.iter().map(|item| item.len() + 1).sum();
        Ok(self.client.era.write_result(Some(self.settings.list_cache), bytes, |result| {
            result.array(key, &page);
            if rest.next().is_some() {
                result.value("nextCursor", &(start + page.len()).to_string());
            }
        }))
    }
}

impl PageStart {
    /// `cursor` is the request's parameter, as JSON text.
    pub(crate) fn parse(cursor: Option<&str>) -> Result<Self, RpcError> {
        if cursor.is_none() {
            return Ok(PageStart(0));
        }
        required_string(cursor, "cursor")?.parse().map(PageStart).map_err(|_| bad_cursor())
    }
}

fn bad_cursor() -> RpcError {
    RpcError::invalid_params("this is not a cursor of the list as it is now; list again from the start")
}
