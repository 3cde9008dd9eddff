//! The four lists, as one client sees them.

use std::ops::{Bound, ControlFlow};
use std::sync::Arc;

use serde::Serialize;

use super::cursor::{Cursor, ListedCursor};
use super::snapshots::Snapshot;
use super::{Item, Registry};
use crate::negotiation::ReceivePermit;
use crate::protocol::digest_check::{IF_MATCH, add_flag};
use crate::protocol::method::Method;
use crate::protocol::{Prompt, Resource, RpcError, Shape, Tool};
use crate::server::config::Settings;
use crate::server::error::HandlerError;
use crate::server::request::{Era, NegotiatedClient, Reply, Request};

/// Answers one client's list request. The cost of a page does not depend on the length of the list.
pub(crate) struct Lists<'a> {
    registry: &'a Registry,
    settings: &'a Settings,
    client: &'a NegotiatedClient,
}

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
    pub(crate) fn catalog_page(&self, method: Method, cursor: Option<&Cursor>) -> Result<String, RpcError> {
        match method {
            Method::ToolsList => {
                self.with_items::<Tool, _>(cursor, |page, next| self.write_checkable("tools", page, next))
            }
            Method::PromptsList => {
                self.with_items::<Prompt, _>(cursor, |page, next| self.write_checkable("prompts", page, next))
            }
            _ => self.templates_page(cursor),
        }
    }

    /// A page of the catalog's resources, followed by those that the `list_resources` handlers return.
    pub(crate) async fn resources_page(
        &self,
        request: &Arc<Request>,
        cursor: Option<&Cursor>,
    ) -> Result<String, RpcError> {
        let (fixed, listed_cursor) = match cursor {
            Some(Cursor::Listed(cursor)) => (Vec::new(), Some(cursor)),
            // The catalog's last page is copied, because its lock cannot be held while a handler runs.
            _ => match self.with_items::<Resource, _>(cursor, |page, next| match next {
                Some(_) => ControlFlow::Break(self.write("resources", page, next)),
                None => ControlFlow::Continue(page.iter().map(|json| (*json).to_owned()).collect()),
            })? {
                ControlFlow::Continue(last_of_catalog) => (last_of_catalog, None),
                ControlFlow::Break(full_page) => return Ok(full_page),
            },
        };
        let snapshots = &self.registry.snapshots;
        let cached = listed_cursor
            .and_then(|cursor| Some((cursor.snapshot, snapshots.find(cursor.snapshot, request)?)));
        let (id, snapshot) = match cached {
            Some((id, snapshot)) => (Some(id), snapshot),
            None => match self.run_listers(request).await {
                Ok(snapshot) => (None, Arc::new(snapshot)),
                Err(error) => return Reply(request).failure(error),
            },
        };
        let start =
            listed_cursor.map_or(Some(0), |cursor| snapshot.offset_of(cursor)).ok_or_else(Cursor::invalid)?;
        let end = start.saturating_add(self.settings.page_size - fixed.len()).min(snapshot.len());
        let next = (end < snapshot.len()).then(|| {
            Cursor::Listed(ListedCursor {
                snapshot: id.or_else(|| snapshots.insert(&snapshot, request)).unwrap_or_default(),
                offset: end,
                last_uri: end.checked_sub(1).and_then(|last| snapshot.uri(last)).unwrap_or_default(),
            })
        });
        if let (Some(id), None) = (id, &next) {
            snapshots.remove(id);
        }
        let listed = (start..end).filter_map(|index| snapshot.get(index));
        Ok(self.write("resources", &fixed.iter().map(String::as_str).chain(listed).collect::<Vec<_>>(), next))
    }

    async fn run_listers(&self, request: &Arc<Request>) -> Result<Snapshot, HandlerError> {
        let mut snapshot = Snapshot::default();
        for lister in self.registry.resource_listers.iter().filter(|lister| lister.is_listed_for(self.client))
        {
            snapshot.extend(&lister.run_once(request, "").await?);
        }
        Ok(snapshot)
    }

    /// Calls `use_page`, under the catalog's lock, with the JSON of one page and the cursor of the next.
    fn with_items<D: Item + Clone + Shape + Serialize, R>(
        &self,
        cursor: Option<&Cursor>,
        use_page: impl FnOnce(&[&str], Option<Cursor>) -> R,
    ) -> Result<R, RpcError> {
        let start = match cursor {
            None => Bound::Unbounded,
            Some(Cursor::After(key)) => Bound::Excluded(key.as_str()),
            Some(_) => return Err(Cursor::invalid()),
        };
        let mut items = self.registry.catalog.items();
        let rest = D::map(&mut items).range::<str, _>((start, Bound::Unbounded));
        let mut shown = rest.filter(|(_, entry)| entry.handler.is_listed_for(self.client));
        let (mut page, mut last_key) = (Vec::new(), "");
        for (key, entry) in shown.by_ref().take(self.settings.page_size) {
            page.push(entry.json(self.client.revision, |definition| definition));
            last_key = key;
        }
        Ok(use_page(&page, shown.next().map(|_| Cursor::After(last_key.to_owned()))))
    }

    fn templates_page(&self, cursor: Option<&Cursor>) -> Result<String, RpcError> {
        let items = self.registry.catalog.items();
        let start = match cursor {
            None => 0,
            Some(Cursor::Template(index)) if *index < items.templates.len() => *index,
            Some(_) => return Err(Cursor::invalid()),
        };
        let rest = items.templates.iter().enumerate().skip(start);
        let mut shown = rest.filter(|(_, entry)| entry.handler.is_listed_for(self.client));
        let page = shown.by_ref().take(self.settings.page_size);
        let page: Vec<_> =
            page.map(|(_, entry)| entry.json(self.client.revision, |template| &template.listed)).collect();
        Ok(self.write("resourceTemplates", &page, shown.next().map(|(index, _)| Cursor::Template(index))))
    }

    /// As [`write`](Self::write), for items whose calls can carry digests. The result announces that.
    fn write_checkable(&self, key: &str, page: &[&str], next: Option<Cursor>) -> String {
        let mut result = self.write(key, page, next);
        if let Era::Stateless { .. } = self.client.era {
            add_flag(&mut result, IF_MATCH);
        }
        result
    }

    /// Writes the result. Each item of `page` is JSON text.
    fn write(&self, key: &str, page: &[&str], next: Option<Cursor>) -> String {
        let bytes = page.iter().map(|item| item.len() + 1).sum();
        self.client.era.write_result(Some(self.settings.list_cache), bytes, |result| {
            result.array(key, page);
            if let Some(next) = next {
                result.value("nextCursor", &next.to_string());
            }
        })
    }
}
