//! Reads the pages of a list.

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use crate::Limits;
use crate::client::request::{Sender, single_param};
use crate::client::session::{Era, Session};
use crate::error::Error;
use crate::json::{Measure, escape_controls};
use crate::negotiation::{ItemKind, Message};
use crate::protocol::digest_check::{IF_MATCH, take_flag};
use crate::protocol::method::Method;
use crate::protocol::{
    ListPromptsResult, ListResourceTemplatesResult, ListResourcesResult, ListToolsResult, Prompt, RawJson,
    Resource, ResourceTemplate, RpcError, TaskState, Tool, from_peer,
};
use crate::text::Escaped;

/// How often a listing starts again from its first page, because the list changed while it was being read.
const MAX_RESTARTS: usize = 3;

/// The result of a list method.
pub(crate) trait Page: DeserializeOwned + Send {
    type Item: DeserializeOwned + PartialEq + Send + Sync;
    const METHOD: Method;
    /// The member that holds the items.
    const KEY: &str;
    /// The name, URI or id by which an item is used.
    fn name(item: &Self::Item) -> &str;
    fn items(&mut self) -> &mut Vec<Self::Item>;
    fn next_cursor(&self) -> Option<&str>;
    fn ttl_ms(&self) -> Option<i64>;
    /// The page's tools, if it is a page of tools.
    fn tools(&mut self) -> Option<&mut Vec<Tool>> {
        None
    }
}

/// One page of `tasks/list`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ListTasksResult {
    #[serde(default)]
    tasks: Vec<TaskState>,
    next_cursor: Option<String>,
    #[serde(default, deserialize_with = "crate::protocol::milliseconds")]
    ttl_ms: Option<i64>,
}

macro_rules! pages {
    ($($page:ty: $method:ident, $key:literal, $items:ident of $item:ty, by $name:ident $({ $($more:item)* })?;)*) => {$(
        impl Page for $page {
            type Item = $item;
            const METHOD: Method = Method::$method;
            const KEY: &str = $key;

            fn name(item: &$item) -> &str {
                &item.$name
            }

            fn items(&mut self) -> &mut Vec<$item> {
                &mut self.$items
            }

            fn next_cursor(&self) -> Option<&str> {
                self.next_cursor.as_deref()
            }

            fn ttl_ms(&self) -> Option<i64> {
                self.ttl_ms
            }

            $($($more)*)?
        }
    )*};
}

pages! {
    ListToolsResult: ToolsList, "tools", tools of Tool, by name {
        fn tools(&mut self) -> Option<&mut Vec<Tool>> {
            Some(&mut self.tools)
        }
    };
    ListPromptsResult: PromptsList, "prompts", prompts of Prompt, by name;
    ListResourcesResult: ResourcesList, "resources", resources of Resource, by uri;
    ListResourceTemplatesResult: TemplatesList, "resourceTemplates", resource_templates of ResourceTemplate, by uri_template;
    ListTasksResult: TasksList, "tasks", tasks of TaskState, by task_id;
}

/// All pages of a list, before the policy is applied.
pub(crate) struct Listing<T> {
    pub items: Vec<T>,
    /// The shortest time to live of any page.
    pub ttl: Option<Duration>,
    pub(super) texts: PageTexts,
}

impl<T> Default for Listing<T> {
    fn default() -> Self {
        Listing { items: Vec::new(), ttl: None, texts: Vec::new() }
    }
}

/// The text of each page of a listing, with the cursor that asked for it. A later listing with the same
/// text need not be parsed.
pub(super) type PageTexts = Vec<(Option<String>, String)>;

/// Requests one page.
pub(crate) async fn read_page<P: Page>(sender: &mut Sender, cursor: Option<&str>) -> Result<P, Error> {
    let text = request_page(sender, P::METHOD, cursor).await?;
    parse_page(&sender.session, &text)
}

async fn request_page(sender: &mut Sender, method: Method, cursor: Option<&str>) -> Result<String, Error> {
    let params = cursor.map(|cursor| single_param("cursor", &cursor)).unwrap_or_default();
    let mut text = sender.request(Message::Plain(method), &params).await?;
    if matches!(method, Method::ToolsList | Method::PromptsList) {
        let is_stateless = matches!(sender.session.state().era, Era::Stateless { .. });
        sender.session.digest_check.note_listing(is_stateless && take_flag(&mut text, IF_MATCH));
    }
    Ok(text)
}

fn parse_page<P: Page>(session: &Session, text: &str) -> Result<P, Error> {
    let mut page: P =
        serde_json::from_str(text).or_else(|_| parse_item_by_item(session, &escape_controls(text)))?;
    if let Some(tools) = page.tools() {
        drop_unsendable(session, tools);
    }
    Ok(page)
}

/// Requests every page of a list. `version` counts the server's announcements that the list has changed.
/// Returns `None` if there are `known` pages, and the server sends just those again.
///
/// Pages from before and after a change may skip an item that was there all along. So if the list
/// changes between two pages, or the server rejects its own cursor, the listing starts again.
pub(super) async fn read_list<P: Page>(
    sender: &mut Sender,
    version: impl Fn() -> u64,
    known: &[(Option<String>, String)],
) -> Result<Option<Listing<P::Item>>, Error> {
    // A handle's call has a timeout of its own. The session's own work gets the default one.
    let after = if sender.is_for_handle() { Duration::MAX } else { sender.session.config.timeout };
    let reading = async {
        let mut restarts = 0;
        loop {
            let (mut pager, version_at_start) = (Pager::<P>::new(), version());
            if restarts == 0 && pager.reads_again(sender, known).await {
                return Ok(None);
            }
            let outcome = pager.read_all(sender).await;
            let was_interrupted = match &outcome {
                Ok(()) => pager.pages > 1 && version() != version_at_start,
                Err(Error::Rpc(error)) => pager.pages > 0 && error.code == RpcError::INVALID_PARAMS,
                Err(_) => false,
            };
            if !was_interrupted || restarts == MAX_RESTARTS {
                return outcome.map(|()| Some(pager.listing));
            }
            restarts += 1;
        }
    };
    let timed_out = |_| Error::Timeout { method: P::METHOD.name().to_owned(), after };
    tokio::time::timeout(after, reading).await.map_err(timed_out)?
}

/// A server that cannot list one kind of item may still be usable for another. So if `error` is only about
/// this list, it becomes a warning.
pub(crate) fn warning_for(kind: ItemKind, error: Error) -> Result<String, Error> {
    let cause = match error {
        Error::Rpc(error) if error.code == RpcError::MISSING_CLIENT_CAPABILITY => return Err(error.into()),
        Error::Rpc(error) | Error::NotImplemented { answer: error, .. } => format!("error {}", error.code),
        Error::InvalidReply(_) => "a malformed answer".to_owned(),
        error => return Err(error),
    };
    Ok(format!("the server advertises {kind}s, but listing them gave {cause}"))
}

/// One pass over the pages of a list.
struct Pager<P: Page> {
    listing: Listing<P::Item>,
    /// The first replies, which have arrived and are still to be parsed.
    unparsed: VecDeque<Result<String, Error>>,
    /// How many pages have been read.
    pages: usize,
    /// The names of the first `named` items. It is filled only for a server that repeats a cursor.
    names: HashSet<String>,
    named: usize,
}

impl<P: Page> Pager<P> {
    fn new() -> Self {
        Pager {
            listing: Listing::default(),
            unparsed: VecDeque::new(),
            pages: 0,
            names: HashSet::new(),
            named: 0,
        }
    }

    /// Requests pages for as long as they are the `known` ones. Returns whether all were.
    async fn reads_again(&mut self, sender: &mut Sender, known: &[(Option<String>, String)]) -> bool {
        for (cursor, text) in known {
            let reply = request_page(sender, P::METHOD, cursor.as_deref()).await;
            let is_same = reply.as_ref().is_ok_and(|reply| reply == text);
            self.unparsed.push_back(reply);
            if !is_same {
                return false;
            }
        }
        !known.is_empty()
    }

    async fn read_all(&mut self, sender: &mut Sender) -> Result<(), Error> {
        let limits = sender.session.peer.limits;
        let (mut cursor, mut seen_cursors, mut size) = (None::<String>, HashSet::new(), ListSize::default());
        while self.pages < limits.pages {
            let text = match self.unparsed.pop_front() {
                Some(reply) => reply?,
                None => request_page(sender, P::METHOD, cursor.as_deref()).await?,
            };
            let mut page: P = parse_page(&sender.session, &text)?;
            self.pages += 1;
            self.listing.texts.push((cursor.take(), text));
            size.update(&self.listing.texts, &limits)?;
            let ttl = page.ttl_ms().map(|ms| Duration::from_millis(ms.try_into().unwrap_or(0)));
            self.listing.ttl = self.listing.ttl.into_iter().chain(ttl).min();
            cursor = page.next_cursor().map(str::to_owned);
            // Some servers keep the position themselves and send the same cursor with every page. So
            // a repeated cursor means a loop only if the page brings nothing new.
            let is_repeat = cursor.as_ref().is_some_and(|cursor| !seen_cursors.insert(cursor.clone()));
            let is_loop = is_repeat && !self.has_new_item(page.items());
            let (items, page) = (&mut self.listing.items, page.items());
            if items.is_empty() {
                *items = std::mem::take(page);
            // A server that loops has started again at its first page, or stays on its last.
            } else if !(is_loop && (items.starts_with(page) || items.ends_with(page))) {
                items.append(page);
            }
            if is_loop {
                sender
                    .session
                    .warn(format!("`{}` repeated a cursor, so the list ends there", P::METHOD.name()));
            }
            if is_loop || cursor.is_none() {
                return Ok(());
            }
        }
        Err(Error::LimitExceeded { limit: "pages", most: limits.pages })
    }

    fn has_new_item(&mut self, page: &[P::Item]) -> bool {
        let unnamed = &self.listing.items[std::mem::replace(&mut self.named, self.listing.items.len())..];
        self.names.extend(unnamed.iter().map(|item| P::name(item).to_owned()));
        page.iter().any(|item| !self.names.contains(P::name(item)))
    }
}

/// Holds all the pages of one list to the limits of one message.
#[derive(Default)]
struct ListSize {
    bytes: usize,
    values: usize,
    /// How many pages' values have been counted.
    counted: usize,
}

impl ListSize {
    /// Adds the last of `pages`.
    fn update(&mut self, pages: &PageTexts, limits: &Limits) -> Result<(), Error> {
        self.bytes += pages.last().map_or(0, |(_, text)| text.len());
        if self.bytes > limits.message_bytes {
            return Err(Error::LimitExceeded { limit: "message_bytes", most: limits.message_bytes });
        }
        // Each JSON value takes at least one byte, so counting can wait until the bytes reach `limits.values`.
        if self.bytes >= limits.values {
            let uncounted = &pages[std::mem::replace(&mut self.counted, pages.len())..];
            self.values +=
                uncounted.iter().map(|(_, text)| Measure::of(text.as_bytes()).values).sum::<usize>();
        }
        if self.values > limits.values {
            return Err(Error::LimitExceeded { limit: "values", most: limits.values });
        }
        Ok(())
    }
}

/// The slow way to parse a page, in which a malformed item is skipped and the others are kept.
fn parse_item_by_item<P: Page>(session: &Session, reply: &str) -> Result<P, Error> {
    #[derive(Deserialize)]
    struct Named {
        name: String,
    }
    let mut members: BTreeMap<String, &RawValue> = match reply {
        "[]" => BTreeMap::new(),
        _ => serde_json::from_str(reply).map_err(Error::invalid_reply)?,
    };
    let items = members.remove(P::KEY).map_or("null", RawValue::get);
    let items: Option<Vec<&RawValue>> = serde_json::from_str(items).map_err(Error::invalid_reply)?;
    let mut page: P = from_peer(RawJson::of(&members).as_str()).map_err(Error::invalid_reply)?;
    for item in items.into_iter().flatten() {
        match from_peer(item.get()) {
            Ok(item) => page.items().push(item),
            Err(error) => {
                let name = serde_json::from_str(item.get())
                    .map(|Named { name }| format!(" `{}`", Escaped::new(&name)));
                let (name, method, cause) =
                    (name.unwrap_or_default(), P::METHOD.name(), without_value(&error));
                session.warn(format!("the item{name} of `{method}` is skipped: {}", Escaped::new(&cause)));
            }
        }
    }
    Ok(page)
}

/// Drops the tools that must not be called over the session's transport.
fn drop_unsendable(session: &Session, tools: &mut Vec<Tool>) {
    let revision = session.state().revision;
    tools.retain(|tool| {
        let warn = |cause: &String| {
            session.warn(format!("the tool `{}` is skipped: {cause}", Escaped::new(&tool.name)))
        };
        session.transport.check_tool(tool, revision).inspect_err(warn).is_ok()
    });
}

/// The error's text without the value that serde quotes in it, which may be a secret.
fn without_value(error: &serde_json::Error) -> String {
    let message = error.to_string();
    match message.rsplit_once(", expected ") {
        Some((_, expected)) => format!("expected {expected}"),
        None => message,
    }
}
