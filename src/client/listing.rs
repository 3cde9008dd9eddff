//! Reads the pages of a list.

use std::collections::HashSet;
use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use super::operation::{Operation, Subject};
use super::session::Session;
use crate::Error;
use crate::connection::Members;
use crate::protocol::measure::Measure;
use crate::protocol::method::Method;
use crate::protocol::{
    ListPromptsResult, ListResourceTemplatesResult, ListResourcesResult, ListToolsResult, Prompt, RawJson,
    Resource, ResourceTemplate, TaskState, Tool, from_peer,
};
use crate::text::Escaped;

/// The result of a list method.
pub(super) trait Page: DeserializeOwned + Send {
    type Item: DeserializeOwned + Send;
    const METHOD: Method;
    /// The member that holds the items.
    const KEY: &str;
    fn items(&mut self) -> &mut Vec<Self::Item>;
    fn next_cursor(&self) -> Option<&str>;
    fn ttl_ms(&self) -> Option<i64>;
    /// Drops the items that the transport rules out.
    fn sift(&mut self, _session: &Session) {}
}

/// One page of `tasks/list`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ListTasksResult {
    #[serde(default)]
    tasks: Vec<TaskState>,
    next_cursor: Option<String>,
    ttl_ms: Option<i64>,
}

macro_rules! pages {
    ($($page:ty: $method:ident, $key:literal, $items:ident of $item:ty $(, sifted by $sift:ident)?;)*) => {$(
        impl Page for $page {
            type Item = $item;
            const METHOD: Method = Method::$method;
            const KEY: &str = $key;

            fn items(&mut self) -> &mut Vec<$item> {
                &mut self.$items
            }

            fn next_cursor(&self) -> Option<&str> {
                self.next_cursor.as_deref()
            }

            fn ttl_ms(&self) -> Option<i64> {
                self.ttl_ms
            }

            $(#[cfg(feature = "http-client")]
            fn sift(&mut self, session: &Session) {
                session.$sift(&mut self.$items);
            })?
        }
    )*};
}

pages! {
    ListToolsResult: ToolsList, "tools", tools of Tool, sifted by drop_unmirrorable;
    ListPromptsResult: PromptsList, "prompts", prompts of Prompt;
    ListResourcesResult: ResourcesList, "resources", resources of Resource;
    ListResourceTemplatesResult: TemplatesList, "resourceTemplates", resource_templates of ResourceTemplate;
    ListTasksResult: TasksList, "tasks", tasks of TaskState;
}

/// All pages of a list, before the policy is applied.
pub(super) struct Listing<T> {
    pub items: Vec<T>,
    /// The shortest time to live of any page.
    pub ttl: Option<Duration>,
}

impl Operation {
    /// One page, and its text.
    pub(super) async fn page<P: Page>(&mut self, cursor: Option<&str>) -> Result<(P, String), Error> {
        let params = Members::text(32, |params| {
            cursor.into_iter().for_each(|cursor| _ = params.value("cursor", cursor))
        });
        let (_, reply) = self.call_for_text(Subject::Method(P::METHOD), &params).await?;
        let mut page: P = serde_json::from_str(&reply).or_else(|_| self.salvage(&reply))?;
        page.sift(&self.session);
        Ok((page, reply))
    }

    /// Reads item by item, so that an odd one does not take the others with it.
    fn salvage<P: Page>(&self, reply: &str) -> Result<P, Error> {
        let mut members: std::collections::BTreeMap<String, &RawValue> = match reply {
            "[]" => Default::default(),
            _ => serde_json::from_str(reply).map_err(Error::invalid_reply)?,
        };
        let items = members.remove(P::KEY).map_or("null", RawValue::get);
        let items: Option<Vec<&RawValue>> = serde_json::from_str(items).map_err(Error::invalid_reply)?;
        let mut page: P = from_peer(RawJson::of(&members).as_str()).map_err(Error::invalid_reply)?;
        for item in items.into_iter().flatten() {
            match from_peer(item.get()) {
                Ok(item) => page.items().push(item),
                Err(error) => {
                    #[derive(Deserialize)]
                    struct Named {
                        name: String,
                    }
                    let name = serde_json::from_str(item.get())
                        .map(|Named { name }| format!(" `{}`", Escaped::new(&name)));
                    let (name, cause) = (name.unwrap_or_default(), without_value(&error));
                    self.session.warn(format!(
                        "the item{name} of `{}` is skipped: {}",
                        P::METHOD.name(),
                        Escaped::new(&cause)
                    ));
                }
            }
        }
        Ok(page)
    }

    /// A user's call has a timeout of its own. The session's own listing is given the default one.
    pub(super) async fn listing_in_time<P: Page<Item: PartialEq>>(
        &mut self,
    ) -> Result<Listing<P::Item>, Error> {
        let after = if self.link.is_some() { Duration::MAX } else { self.session.config.timeout };
        let timed_out = |_| Error::Timeout { method: P::METHOD.name().to_owned(), after };
        tokio::time::timeout(after, self.listing::<P>()).await.map_err(timed_out)?
    }

    pub(super) async fn listing<P: Page<Item: PartialEq>>(&mut self) -> Result<Listing<P::Item>, Error> {
        let limits = self.session.peer.limits;
        let mut listing = Listing { items: Vec::new(), ttl: None };
        let (mut cursor, mut seen, mut bytes) = (None::<String>, HashSet::new(), 0);
        let (mut uncounted, mut values) = (Vec::new(), 0);
        for _ in 0..limits.pages {
            let (mut page, text) = self.page::<P>(cursor.as_deref()).await?;
            bytes += text.len();
            if bytes > limits.message_bytes {
                return Err(Error::LimitExceeded { limit: "message_bytes", most: limits.message_bytes });
            }
            // A list of fewer bytes cannot have too many values, so its pages are never scanned.
            uncounted.push(text);
            if bytes >= limits.values {
                values += uncounted.drain(..).map(|text| Measure::of(text.as_bytes()).values).sum::<usize>();
            }
            if values > limits.values {
                return Err(Error::LimitExceeded { limit: "values", most: limits.values });
            }
            let ttl = page.ttl_ms().map(|ms| Duration::from_millis(ms.try_into().unwrap_or(0)));
            listing.ttl = listing.ttl.into_iter().chain(ttl).min();
            cursor = page.next_cursor().map(str::to_owned);
            let goes_round = cursor.as_ref().is_some_and(|cursor| !seen.insert(cursor.clone()));
            // A server that has gone round starts again at its first page, or stays on its last.
            if listing.items.is_empty() {
                listing.items = std::mem::take(page.items());
            } else if !(goes_round
                && (listing.items.starts_with(page.items()) || listing.items.ends_with(page.items())))
            {
                listing.items.append(page.items());
            }
            if goes_round {
                self.session
                    .warn(format!("`{}` repeated a cursor, so the list ends there", P::METHOD.name()));
            }
            if goes_round || cursor.is_none() {
                return Ok(listing);
            }
        }
        Err(Error::LimitExceeded { limit: "pages", most: limits.pages })
    }
}

/// serde quotes the value that it could not read, which may be a secret.
fn without_value(error: &serde_json::Error) -> String {
    let message = error.to_string();
    match message.rsplit_once(", expected ") {
        Some((_, expected)) => format!("expected {expected}"),
        None => message,
    }
}
