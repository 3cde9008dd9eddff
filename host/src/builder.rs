//! The choices that are made before a host connects.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use mcp_typestate::client::ClientBuilder;
use mcp_typestate::transport::Target;
use mcp_typestate::{Client, Lock, ProjectLock};
use mcp_typestate_common::escape::Escaped;
use tokio::sync::{broadcast, watch};

use crate::config::{Config, ConfigError, Entry};
use crate::error::HostError;
use crate::events::Status;
use crate::handle::{Host, Servers};
use crate::runner::{Configure, Runner};
use crate::slot::Slot;
use crate::source::{Cause, Source};
use crate::stream::Events;

/// Sets up a [`Host`]: its servers, and which of them it cannot do without.
#[must_use]
pub struct HostBuilder {
    configure: Arc<Configure>,
    sources: BTreeMap<String, Source>,
    required: BTreeSet<String>,
    lazy: BTreeSet<String>,
    startup_timeout: Duration,
}

// This constructor is here so that `handle` need not import the builder.
impl Host {
    /// Begins a host that introduces itself to its servers by `name` and `version`.
    pub fn builder(name: impl Into<String>, version: impl Into<String>) -> HostBuilder {
        let client = Client::builder(name, version);
        HostBuilder {
            configure: Arc::new(move |_, _| client.clone()),
            sources: BTreeMap::new(),
            required: BTreeSet::new(),
            lazy: BTreeSet::new(),
            startup_timeout: Duration::MAX,
        }
    }
}

impl HostBuilder {
    /// Adds each of the config's [`servers`](Config::servers). One whose entry is broken gets the status
    /// [`Failed`](Status::Failed), and the others run.
    ///
    /// # Errors
    ///
    /// If the file has no table of servers, or too many.
    #[rustfmt::skip] // An error quotes the next line, with its comment.
    pub fn config(mut self, config: &Config) -> Result<Self, ConfigError> { // from `Config::read(path)?`
        for name in config.servers()? {
            match config.entry(name) {
                Ok(entry) => self = self.entry(name, entry),
                Err(error) => {
                    let cause: Cause = Arc::new(error);
                    self.sources.insert(name.to_owned(), Source::new(move || Err(Arc::clone(&cause))));
                }
            }
        }
        Ok(self)
    }

    /// Adds one entry of a config, or replaces the server of that name. Its warnings go to `tracing`.
    pub fn entry(mut self, name: impl Into<String>, entry: Entry) -> Self {
        let name = name.into();
        for warning in &entry.warnings {
            tracing::warn!("for the server `{}`, {warning}", Escaped::new(&name));
        }
        self.sources.insert(name, Source::of_entry(entry));
        self
    }

    /// Adds a server that no config has, or replaces the one of that name. `target` is called for each
    /// attempt to connect, and gives a `Command`, an `Http` or a `Stream`.
    pub fn server<T: Into<Target>>(
        mut self,
        name: impl Into<String>,
        target: impl Fn() -> T + Send + Sync + 'static,
    ) -> Self {
        self.sources.insert(name.into(), Source::new(move || Ok(target().into())));
        self
    }

    /// Sets up each server's client: its timeouts, its limits, and the handlers for that server's questions.
    /// `configure` gets the server's name and its lock, which has the last word on the client's capabilities.
    pub fn configure(
        mut self,
        configure: impl Fn(&str, &Lock, ClientBuilder) -> ClientBuilder + Send + Sync + 'static,
    ) -> Self {
        let earlier = self.configure;
        self.configure = Arc::new(move |server, lock| configure(server, lock, earlier(server, lock)));
        self
    }

    /// Makes connecting fail unless these servers start. The others are optional.
    #[rustfmt::skip] // An error quotes the next line, with its comment.
    pub fn require(mut self, servers: impl IntoIterator<Item = impl Into<String>>) -> Self { // for one, pass `["git"]`
        self.required.extend(servers.into_iter().map(Into::into));
        self
    }

    /// Starts these servers only at their first call, unless they are required. Until then the host offers
    /// what their locks approve.
    #[rustfmt::skip] // An error quotes the next line, with its comment.
    pub fn lazy(mut self, servers: impl IntoIterator<Item = impl Into<String>>) -> Self { // for one, pass `["git"]`
        self.lazy.extend(servers.into_iter().map(Into::into));
        self
    }

    /// How long connecting waits for optional servers. One that takes longer goes on starting, and is offered
    /// as a lazy one is. By default connecting waits until each has started or failed.
    pub fn startup_timeout(mut self, timeout: Duration) -> Self {
        self.startup_timeout = timeout;
        self
    }

    /// Starts the servers that `lock` has, all at once, and holds each against its lock.
    ///
    /// # Errors
    ///
    /// If a server that is named as required or lazy was not added, or if required ones do not start. The error
    /// lists all of those, and the others have been closed.
    #[rustfmt::skip] // An error quotes the next line, with its comment.
    pub async fn connect(self, lock: ProjectLock) -> Result<Host, HostError> { // from `ProjectLock::read`, since a `Lock` is for one server
        let (required, deadline) = (self.required.clone(), tokio::time::sleep(self.startup_timeout));
        let host = self.start(lock)?;
        let mut missing = Vec::new();
        for name in required {
            match host.slot(&name)?.settled().await {
                Status::Ready | Status::Restarting(_) => {}
                status => missing.push((name, status)),
            }
        }
        if !missing.is_empty() {
            host.close().await;
            return Err(HostError::NotRunning(missing));
        }
        let all_settled = async {
            for slot in host.slots() {
                slot.settled().await;
            }
        };
        tokio::select! {
            () = all_settled => {}
            () = deadline => {}
        }
        Ok(host)
    }

    #[cfg(feature = "proxy")]
    pub(crate) fn server_names(&self) -> impl Iterator<Item = &str> {
        self.sources.keys().map(String::as_str)
    }

    fn start(self, mut lock: ProjectLock) -> Result<Host, HostError> {
        if let Some(unknown) = self.required.union(&self.lazy).find(|name| !self.sources.contains_key(*name))
        {
            return Err(HostError::UnknownServer(unknown.clone()));
        }
        let (events, stop) = (broadcast::Sender::new(Events::CAPACITY), watch::Sender::new(false));
        let (mut by_prefix, mut runners) = (BTreeMap::new(), Vec::new());
        for (name, Source { target, tools }) in self.sources {
            let is_lazy = self.lazy.contains(&name) && !self.required.contains(&name);
            let slot = Arc::new(Slot::new(name, tools, is_lazy, events.clone()));
            slot.set_lock(lock.remove(&slot.name));
            if let Some(other) = by_prefix.insert(slot.prefix.clone(), Arc::clone(&slot)) {
                return Err(HostError::SamePrefix(other.name.clone(), slot.name.clone()));
            }
            runners.push(Runner { slot, target, configure: Arc::clone(&self.configure) });
        }
        let (is_running, running) = watch::channel(());
        for runner in runners {
            let (stop, is_running) = (stop.subscribe(), is_running.clone());
            tokio::spawn(async move {
                runner.run(stop).await;
                drop(is_running);
            });
        }
        Ok(Host::from_servers(Servers { by_prefix, events, stop, running }))
    }
}

impl fmt::Debug for HostBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HostBuilder").field("servers", &self.sources.keys()).finish_non_exhaustive()
    }
}
