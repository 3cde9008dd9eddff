//! Reads the pages of a list.

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use crate::Limits;
use crate::client::request::{Sender, single_param};
use crate::client::session::Session;
use crate::error::Error;
use crate::json::Measure;
use crate::negotiation::{ItemKind, Message};
use crate::protocol::digest_check::{IF_MATCH, take_flag};
use crate::protocol::method::Method;
use crate::protocol::{
    ListPromptsResult, ListResourceTemplatesResult, ListResourcesResult, ListToolsResult, Prompt, RawJson,
    Resource, ResourceTemplate, RpcError, TaskState, Tool, from_peer,
};
use crate::sync::BorrowingFuture;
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
        sender
            .session
            .digest_check
            .note_listing(sender.session.is_stateless() && take_flag(&mut text, IF_MATCH));
    }
    Ok(text)
}

fn parse_page<P: Page>(session: &Session, text: &str) -> Result<P, Error> {
    let mut page: P = serde_json::from_str(text).or_else(|_| parse_item_by_item(session, text))?;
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
    version: &(dyn Fn() -> u64 + Sync),
    known: &[(Option<String>, String)],
) -> Result<Option<Listing<P::Item>>, Error> {
    let mut items = Items::<P> { all: Vec::new(), names: HashSet::new(), named: 0 };
    let pages = read_pages(sender, P::METHOD, &mut items, version, known).await?;
    Ok(pages.map(|Pager { ttl, texts, .. }| Listing { items: items.all, ttl, texts }))
}

/// The part of [`read_list`] that is the same for every kind of item, and so is compiled once. It is boxed, so
/// that the futures that await it stay small.
fn read_pages<'a>(
    sender: &'a mut Sender,
    method: Method,
    items: &'a mut dyn Collect,
    version: &'a (dyn Fn() -> u64 + Sync),
    known: &'a [(Option<String>, String)],
) -> BorrowingFuture<'a, Result<Option<Pager>, Error>> {
    // A handle's call has a timeout of its own. The session's own work gets the default one.
    let after = if sender.is_for_handle() { Duration::MAX } else { sender.session.config.timeout };
    let reading = async move {
        let mut restarts = 0;
        loop {
            let (mut pager, version_at_start) = (Pager::new(method), version());
            if restarts == 0 && pager.reads_again(sender, known).await {
                return Ok(None);
            }
            let outcome = pager.read_all(sender, items).await;
            let was_interrupted = match &outcome {
                Ok(()) => pager.texts.len() > 1 && version() != version_at_start,
                Err(Error::Rpc(error)) => !pager.texts.is_empty() && error.code == RpcError::INVALID_PARAMS,
                Err(_) => false,
            };
            if !was_interrupted || restarts == MAX_RESTARTS {
                return outcome.map(|()| Some(pager));
            }
            items.clear();
            restarts += 1;
        }
    };
    let timed_out = move |_| Error::Timeout { method: method.name().to_owned(), after };
    Box::pin(async move { tokio::time::timeout(after, reading).await.map_err(timed_out)? })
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
struct Pager {
    method: Method,
    /// The shortest time to live of any page.
    ttl: Option<Duration>,
    /// The pages that have been read.
    texts: PageTexts,
    /// The first replies, which have arrived and are still to be parsed.
    unparsed: VecDeque<Result<String, Error>>,
}

impl Pager {
    fn new(method: Method) -> Self {
        Pager { method, ttl: None, texts: Vec::new(), unparsed: VecDeque::new() }
    }

    /// Requests pages for as long as they are the `known` ones. Returns whether all were.
    async fn reads_again(&mut self, sender: &mut Sender, known: &[(Option<String>, String)]) -> bool {
        for (cursor, text) in known {
            let reply = request_page(sender, self.method, cursor.as_deref()).await;
            let is_same = reply.as_ref().is_ok_and(|reply| reply == text);
            self.unparsed.push_back(reply);
            if !is_same {
                return false;
            }
        }
        !known.is_empty()
    }

    async fn read_all(&mut self, sender: &mut Sender, items: &mut dyn Collect) -> Result<(), Error> {
        let limits = sender.session.peer.limits;
        let (mut cursor, mut seen_cursors, mut size) = (None::<String>, HashSet::new(), ListSize::default());
        while self.texts.len() < limits.pages {
            let text = match self.unparsed.pop_front() {
                Some(reply) => reply?,
                None => request_page(sender, self.method, cursor.as_deref()).await?,
            };
            let PageEnd { next_cursor, ttl_ms, is_loop } =
                items.add(&sender.session, &text, &seen_cursors)?;
            self.texts.push((std::mem::replace(&mut cursor, next_cursor), text));
            size.update(&self.texts, &limits)?;
            let ttl = ttl_ms.map(|ms| Duration::from_millis(ms.try_into().unwrap_or(0)));
            self.ttl = self.ttl.into_iter().chain(ttl).min();
            if is_loop {
                sender
                    .session
                    .warn(format!("`{}` repeated a cursor, so the list ends there", self.method.name()));
            }
            match &cursor {
                Some(cursor) if !is_loop => seen_cursors.insert(cursor.clone()),
                _ => return Ok(()),
            };
        }
        Err(Error::LimitExceeded { limit: "pages", most: limits.pages })
    }
}

/// The [`Items`] of any kind of list.
trait Collect: Send {
    /// Parses a page, and appends its items.
    fn add(
        &mut self,
        session: &Session,
        text: &str,
        seen_cursors: &HashSet<String>,
    ) -> Result<PageEnd, Error>;

    fn clear(&mut self);
}

/// What a page says besides its items.
struct PageEnd {
    next_cursor: Option<String>,
    ttl_ms: Option<i64>,
    /// Whether following the cursor would never end.
    is_loop: bool,
}

/// The items of the pages that have been read.
struct Items<P: Page> {
    all: Vec<P::Item>,
    /// The names of the first `named` items. It is filled only for a server that repeats a cursor.
    names: HashSet<String>,
    named: usize,
}

impl<P: Page> Items<P> {
    fn has_new_item(&mut self, page: &[P::Item]) -> bool {
        for item in &self.all[std::mem::replace(&mut self.named, self.all.len())..] {
            self.names.insert(P::name(item).to_owned());
        }
        page.iter().any(|item| !self.names.contains(P::name(item)))
    }
}

impl<P: Page> Collect for Items<P> {
    fn add(
        &mut self,
        session: &Session,
        text: &str,
        seen_cursors: &HashSet<String>,
    ) -> Result<PageEnd, Error> {
        let mut page: P = parse_page(session, text)?;
        // Some servers keep the position themselves and send the same cursor with every page. So
        // a repeated cursor means a loop only if the page brings nothing new.
        let is_repeat = page.next_cursor().is_some_and(|cursor| seen_cursors.contains(cursor));
        let is_loop = is_repeat && !self.has_new_item(page.items());
        let items = page.items();
        if self.all.is_empty() {
            self.all = std::mem::take(items);
        // A server that loops has started again at its first page, or stays on its last.
        } else if !(is_loop && (self.all.starts_with(items) || self.all.ends_with(items))) {
            self.all.append(items);
        }
        Ok(PageEnd { next_cursor: page.next_cursor().map(str::to_owned), ttl_ms: page.ttl_ms(), is_loop })
    }

    fn clear(&mut self) {
        self.all.clear();
        self.names.clear();
        self.named = 0;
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
    let (items, rest) = split_page(reply, P::KEY).map_err(Error::invalid_reply)?;
    let mut page: P = from_peer(rest.as_str()).map_err(Error::invalid_reply)?;
    for item in items {
        match from_peer(item.get()) {
            Ok(item) => page.items().push(item),
            Err(error) => warn_of_skipped(session, P::METHOD, item, &error),
        }
    }
    Ok(page)
}

/// The items under `key`, and the page without them.
fn split_page<'a>(reply: &'a str, key: &str) -> serde_json::Result<(Vec<&'a RawValue>, RawJson)> {
    let mut members: BTreeMap<String, &RawValue> = match reply {
        "[]" => BTreeMap::new(),
        _ => serde_json::from_str(reply)?,
    };
    let items: Option<_> = serde_json::from_str(members.remove(key).map_or("null", RawValue::get))?;
    Ok((items.unwrap_or_default(), RawJson::of(&members)))
}

fn warn_of_skipped(session: &Session, method: Method, item: &RawValue, error: &serde_json::Error) {
    #[derive(Deserialize)]
    struct Named {
        name: String,
    }
    let name = serde_json::from_str(item.get()).map(|Named { name }| format!(" `{}`", Escaped::new(&name)));
    let (name, method, cause) = (name.unwrap_or_default(), method.name(), without_value(error));
    session.warn(format!("the item{name} of `{method}` is skipped: {}", Escaped::new(&cause)));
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
