//! The handle to a running host.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use mcp_typestate::caps::{Prompts, Tools};
use mcp_typestate::client::{Call, CallArguments};
use mcp_typestate::negotiation::Record;
use mcp_typestate::policy::Allowlist;
use mcp_typestate::protocol::{CallToolResult, GetPromptResult, Prompt, ResourceTemplate, Tool};
use mcp_typestate::revision::DefaultRevisions;
use mcp_typestate::{Client, Contract, Lock, Policy, ProjectLock, Provable, ServerSide};
use tokio::sync::{broadcast, watch};

use crate::error::HostError;
use crate::events::{Event, Status};
use crate::names;
use crate::slot::{Slot, State};
use crate::stream::Events;
use crate::view::{Item, View};

/// Several servers under one lock, with one list of tools and prompts.
///
/// Clone it freely, and call it from any number of tasks at once. Its servers end at [`close`](Self::close),
/// or when the last clone and the last client that it handed out are dropped.
#[derive(Clone)]
pub struct Host {
    servers: Arc<Servers>,
    /// The names that were given to `restrict`.
    allowed: Option<Arc<BTreeSet<String>>>,
}

/// What all the clones of a host share.
pub(crate) struct Servers {
    pub by_prefix: BTreeMap<String, Arc<Slot>>,
    pub events: broadcast::Sender<Event>,
    /// Set by `close`. Each server's task holds a receiver until it has ended.
    pub stop: watch::Sender<bool>,
    /// Each server's task holds a sender until it has ended.
    pub running: watch::Receiver<()>,
}

impl Host {
    /// The tools of all servers in the approved view, each called `SERVER__TOOL`. Nothing is sent.
    pub fn tools(&self) -> Vec<Tool> {
        self.slots().flat_map(|slot| self.listed(slot, |state| &state.tools)).collect()
    }

    /// The prompts of all servers, as [`tools`](Self::tools) gives the tools.
    pub fn prompts(&self) -> Vec<Prompt> {
        self.slots().flat_map(|slot| self.listed(slot, |state| &state.prompts)).collect()
    }

    /// The part of [`tools`](Self::tools) that one server has.
    pub fn tools_of(&self, server: &str) -> Vec<Tool> {
        self.slot(server).map(|slot| self.listed(slot, |state| &state.tools)).unwrap_or_default()
    }

    /// The part of [`prompts`](Self::prompts) that one server has.
    pub fn prompts_of(&self, server: &str) -> Vec<Prompt> {
        self.slot(server).map(|slot| self.listed(slot, |state| &state.prompts)).unwrap_or_default()
    }

    /// One server's resource templates in the approved view. Read them through its [`client`](Self::client).
    pub fn resource_templates_of(&self, server: &str) -> Vec<ResourceTemplate> {
        let slot = self.slot(server).ok().filter(|_| self.allowed.is_none());
        slot.map(|slot| slot.state.borrow().templates.clone()).unwrap_or_default()
    }

    /// The server of a tool or a prompt, and that server's own name for it.
    pub fn origin(&self, name: &str) -> Option<(&str, String)> {
        let found =
            self.route(name, |state| &state.tools).or_else(|_| self.route(name, |state| &state.prompts));
        found.ok().map(|(slot, original)| (slot.name.as_str(), original))
    }

    /// Calls a tool by the name that [`tools`](Self::tools) gives it. If its server is being started, the call
    /// waits for that.
    ///
    /// # Errors
    ///
    /// If no approved tool has that name, its server does not start, or [`Client::tools_call`] fails.
    pub async fn tools_call(
        &self,
        name: &str,
        arguments: impl CallArguments,
    ) -> Result<CallToolResult, HostError> {
        self.tools_call_with(name, arguments, |call| call).await
    }

    /// As [`tools_call`](Self::tools_call), where `adjust` can give the call a timeout, `_meta` or a handler
    /// for progress.
    ///
    /// # Errors
    ///
    /// As for [`tools_call`](Self::tools_call).
    pub async fn tools_call_with(
        &self,
        name: &str,
        arguments: impl CallArguments,
        adjust: impl FnOnce(Call<CallToolResult>) -> Call<CallToolResult>,
    ) -> Result<CallToolResult, HostError> {
        let (slot, tool) = self.route(name, |state| &state.tools)?;
        call(slot, |client: Client<Tools>| adjust(client.tools_call(tool, arguments))).await
    }

    /// Fetches a prompt by the name that [`prompts`](Self::prompts) gives it.
    ///
    /// # Errors
    ///
    /// If no approved prompt has that name, its server does not start, or [`Client::prompts_get`] fails.
    pub async fn prompts_get(
        &self,
        name: &str,
        arguments: impl CallArguments,
    ) -> Result<GetPromptResult, HostError> {
        self.prompts_get_with(name, arguments, |call| call).await
    }

    pub(crate) async fn prompts_get_with(
        &self,
        name: &str,
        arguments: impl CallArguments,
        adjust: impl FnOnce(Call<GetPromptResult>) -> Call<GetPromptResult>,
    ) -> Result<GetPromptResult, HostError> {
        let (slot, prompt) = self.route(name, |state| &state.prompts)?;
        call(slot, |client: Client<Prompts>| adjust(client.prompts_get(prompt, arguments))).await
    }

    /// Makes any call at `server`. A restriction of this host does not apply to it.
    #[cfg(feature = "proxy")]
    pub(crate) async fn call_at<S: Provable<ServerSide, DefaultRevisions>, T>(
        &self,
        server: &str,
        start: impl FnOnce(Client<S>) -> Call<T>,
    ) -> Result<T, HostError> {
        call(self.slot(server)?, start).await
    }
}

#[rustfmt::skip] // A `where` on its own line adds three lines to each error that quotes it.
impl Host {
    /// A client of one server, which is proven to have `S`. It uses the server's own names, and is held to the
    /// lock. It outlasts restarts, and is closed if that server's lock is [replaced](Self::replace_lock).
    ///
    /// # Errors
    ///
    /// If there is no such server, it does not start, or `S` is not effective.
    pub async fn client<S: Provable<ServerSide, DefaultRevisions>>(&self, server: &str) -> Result<Client<S>, HostError> {
        let (slot, client) = self.unproven_client(server).await?;
        client.try_as().map_err(|error| slot.error(error))
    }

    /// As [`client`](Self::client), for the typed calls of a contract: `host.contract::<git::Contract>("git")`.
    ///
    /// # Errors
    ///
    /// If there is no such server, it does not start, or it does not keep to the contract.
    pub async fn contract<C: Contract>(&self, server: &str) -> Result<Client<C, C::Revision>, HostError> {
        let (slot, client) = self.unproven_client(server).await?;
        client.try_revision().and_then(|client| client.try_as()).map_err(|error| slot.error(error))
    }
}

impl Host {
    /// A host that offers only these of this one's tools and prompts, as for one task. The clients that it hands
    /// out can use nothing else, and no resource. Nothing that is derived from it can use more.
    ///
    /// # Errors
    ///
    /// If one of the names is not that of an approved tool or prompt of this host.
    pub fn restrict(&self, names: impl IntoIterator<Item = impl Into<String>>) -> Result<Host, HostError> {
        let names: BTreeSet<String> = names.into_iter().map(Into::into).collect();
        match names.iter().find(|name| self.origin(name).is_none()) {
            Some(unknown) => Err(HostError::UnknownName(unknown.clone())),
            None => Ok(Host { servers: Arc::clone(&self.servers), allowed: Some(Arc::new(names)) }),
        }
    }

    /// Each server's name and present status.
    pub fn servers(&self) -> impl Iterator<Item = (&str, Status)> {
        self.slots().map(|slot| (slot.name.as_str(), slot.state.borrow().status.clone()))
    }

    /// A server's negotiation as it stands now, or as it failed. `None` if there has been none under its lock.
    pub fn record(&self, server: &str) -> Option<Arc<Record>> {
        let state = self.slot(server).ok()?.state.borrow();
        state.connection.as_ref().map(|open| open.client.record()).or_else(|| state.failed_record.clone())
    }

    /// The lock that a server is held to.
    pub fn lock(&self, server: &str) -> Option<Arc<Lock>> {
        self.slot(server).ok()?.state.borrow().lock.clone()
    }

    /// The status and the drift of every server: first as they are now, and then each change.
    pub fn events(&self) -> Events {
        let Servers { events, running, .. } = &*self.servers;
        Events::new(self.slots().cloned().collect(), events.subscribe(), running.clone())
    }

    /// Holds the servers to another lock, from the next call on.
    ///
    /// A server whose entry is the same is not disturbed. Any other gets 10 s to answer the calls that it has, is
    /// closed, and is started again if `lock` has it.
    ///
    /// # Errors
    ///
    /// If this host is [restricted](Self::restrict).
    pub fn replace_lock(&self, mut lock: ProjectLock) -> Result<(), HostError> {
        if self.allowed.is_some() {
            return Err(HostError::Restricted);
        }
        self.slots().for_each(|slot| slot.set_lock(lock.remove(&slot.name)));
        Ok(())
    }

    /// Ends every server, for every clone and every client, and waits until those that had started are gone.
    pub async fn close(self) {
        self.begin_closing();
        self.servers.stop.closed().await;
    }

    pub(crate) fn begin_closing(&self) {
        self.servers.stop.send_replace(true);
    }

    pub(crate) fn from_servers(servers: Servers) -> Self {
        Host { servers: Arc::new(servers), allowed: None }
    }

    pub(crate) fn slots(&self) -> impl Iterator<Item = &Arc<Slot>> {
        self.servers.by_prefix.values()
    }

    pub(crate) fn slot(&self, server: &str) -> Result<&Slot, HostError> {
        let found = self.servers.by_prefix.get(&names::prefix(server)).filter(|slot| slot.name == server);
        found.map(Arc::as_ref).ok_or_else(|| HostError::UnknownServer(server.to_owned()))
    }

    fn allows(&self, name: &str) -> bool {
        self.allowed.as_ref().is_none_or(|allowed| allowed.contains(name))
    }

    fn listed<T: Item>(&self, slot: &Slot, view: fn(&State) -> &View<T>) -> Vec<T> {
        let state = slot.state.borrow();
        state
            .lock
            .as_ref()
            .map(|lock| view(&state).listed(lock, |name| self.allows(name)))
            .unwrap_or_default()
    }

    /// The server of the item `name`, and its own name for it.
    fn route<T: Item>(&self, name: &str, view: fn(&State) -> &View<T>) -> Result<(&Slot, String), HostError> {
        let find = || {
            let slot = self.servers.by_prefix.get(names::prefix_of(name)?).filter(|_| self.allows(name))?;
            let original = view(&slot.state.borrow()).original(name)?.to_owned();
            Some((&**slot, original))
        };
        find().ok_or_else(|| HostError::UnknownName(name.to_owned()))
    }

    /// A server's client, within this host's restriction.
    async fn unproven_client(&self, server: &str) -> Result<(&Slot, Client<()>), HostError> {
        let slot = self.slot(server)?;
        let client = slot.connection().await?.client;
        let Some(allowed) = &self.allowed else { return Ok((slot, client)) };
        let policy = {
            let state = slot.state.borrow();
            Policy::allow_tools(allowed.iter().filter_map(|name| state.tools.original(name)))
                .prompts(Allowlist::of(allowed.iter().filter_map(|name| state.prompts.original(name))))
                .resources(Allowlist::none())
        };
        Ok((slot, client.restrict(policy).map_err(|error| slot.error(error))?))
    }
}

/// Makes a call at the server of `slot`. A new lock waits for it before closing that server.
async fn call<S: Provable<ServerSide, DefaultRevisions>, T>(
    slot: &Slot,
    start: impl FnOnce(Client<S>) -> Call<T>,
) -> Result<T, HostError> {
    let connection = slot.connection().await?;
    let _running = connection.calls.subscribe();
    let client = connection.client.try_as().map_err(|error| slot.error(error))?;
    start(client).await.map_err(|error| slot.error(error))
}

impl fmt::Debug for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let servers: Vec<_> = self.slots().map(|slot| &slot.name).collect();
        f.debug_struct("Host").field("servers", &servers).finish_non_exhaustive()
    }
}
