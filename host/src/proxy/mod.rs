//! A server that passes on what a host's lock approves. It is [`Host`] and [`Server`] joined, and has no
//! protocol code of its own.

// Each module may use only those that come before it in this order:
// questions, upstream, relay, completion, resources, lists.
mod completion;
mod lists;
mod questions;
mod relay;
mod resources;
#[cfg(test)]
mod tests;
mod upstream;

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{fmt, io};

use mcp_typestate::caps::{Completions, Prompts, Resources, ResourcesSubscribe, ToolsListChanged};
use mcp_typestate::server::{BuildError, Context};
use mcp_typestate::transport::Stream;
use mcp_typestate::{Capability, Limits, LockFile, ProjectLock, Server};

use crate::events::{EventKind, Status};
use crate::{Host, HostBuilder, HostError};
use lists::Lists;
use relay::Relay;
use resources::ResourceRouter;
use upstream::Upstreams;

/// How often the calls are ended whose questions the client has left unanswered for too long.
const EXPIRY_INTERVAL: Duration = Duration::from_secs(30);

/// More tools than a model is given, so that a host that reads only the first page loses none. A longer list in
/// one message would be held several times over while it is sent.
const PAGE_SIZE: usize = 1000;

/// Serves a [`Host`]'s approved tools, prompts and resources to one client, in that client's revision.
///
/// This is what `mcp-typestate proxy` runs. `docs/proxy.md` says what passes through.
///
/// ```no_run
/// use mcp_typestate::{LockFile, transport::Stream};
/// use mcp_typestate_host::{Host, config::Config};
///
/// # async fn run() -> Result<(), Box<dyn std::error::Error>> {
/// let builder = Host::builder("proxy", "1.0").config(&Config::read("servers.json")?)?;
/// let proxy = builder.proxy(LockFile::read("mcp.lock")?).await?;
/// proxy.serve(Stream::stdio()).await?;
/// # Ok(()) }
/// ```
pub struct Proxy {
    host: Host,
    upstreams: Upstreams,
    /// The only server, if the lock is that of one server. Its items then keep their own names.
    only_server: Option<String>,
    /// The capabilities that any server's lock had at the start. The advertisement cannot change later.
    capabilities: BTreeSet<String>,
    call_timeout: Duration,
}

// This constructor is here so that `builder` need not import the proxy.
impl HostBuilder {
    /// As [`connect`](Self::connect), for a [`Proxy`]. With a project's lock an item is called `SERVER__NAME`.
    /// With the lock of one server it keeps its name.
    ///
    /// The proxy's own handlers answer the servers' questions, in place of those given to
    /// [`configure`](Self::configure).
    ///
    /// # Errors
    ///
    /// As for [`connect`](Self::connect), or if `lock` is that of one server and there is not exactly one.
    pub async fn proxy(self, lock: LockFile) -> Result<Proxy, HostError> {
        let only_server = match (&lock, &self.server_names().collect::<Vec<_>>()[..]) {
            (LockFile::Server(_), [name]) => Some((*name).to_owned()),
            _ => None,
        };
        let lock = as_project(lock, only_server.as_deref())?;
        let capabilities = self
            .server_names()
            .filter_map(|name| lock.get(name))
            .flat_map(|lock| lock.capabilities().map(str::to_owned))
            .collect();
        let upstreams = Upstreams::new(self.server_names());
        let queues = upstreams.clone();
        let builder = self.configure(move |server, lock, client| match queues.get(server) {
            Some(upstream) => upstream.questions.install(lock, client),
            None => client,
        });
        let host = builder.connect(lock).await?;
        Ok(Proxy { host, upstreams, only_server, capabilities, call_timeout: Duration::MAX })
    }
}

impl Proxy {
    /// How long a call may take. By default there is no limit, and the client cancels a call that it gives up.
    #[must_use]
    pub fn call_timeout(mut self, timeout: Duration) -> Self {
        self.call_timeout = timeout;
        self
    }

    /// The host behind it, for its events and its records.
    pub fn host(&self) -> &Host {
        &self.host
    }

    /// As [`Host::replace_lock`]. The client is told of each list that changes. A proxy of one server takes
    /// that server's entry from a project's lock.
    ///
    /// # Errors
    ///
    /// If this is the lock of one server, and the proxy was made with a project's.
    pub fn replace_lock(&self, lock: LockFile) -> Result<(), HostError> {
        let lock = as_project(lock, self.only_server.as_deref())?;
        let locks = self.upstreams.iter().filter_map(|upstream| lock.get(&upstream.name));
        let approved: BTreeSet<_> = locks.flat_map(|lock| lock.capabilities()).collect();
        for path in [Prompts::NAME, Resources::NAME, ResourcesSubscribe::NAME, Completions::NAME] {
            if approved.contains(path) && !self.capabilities.contains(path) {
                tracing::warn!("`{path}` was not advertised at the start; restart the proxy to offer it");
            }
        }
        self.host.replace_lock(lock)
    }

    /// Serves one client until it hangs up, and then closes the host and waits for its servers to end.
    /// Dropping this future closes the host too, without waiting.
    ///
    /// # Errors
    ///
    /// As for [`Server::serve`].
    pub async fn serve(&self, stream: Stream) -> io::Result<()> {
        let _closing = CloseOnDrop(&self.host);
        let relay = Arc::new(Relay::new(self.host.clone(), self.call_timeout));
        let (server, lists) = self.server(&relay).await.map_err(io::Error::other)?;
        // On a task of its own, so that it is not polled for each message of the client's.
        let mut follower = tokio::task::JoinSet::new();
        follower.spawn(follow(self.host.clone(), lists, relay));
        let served = server.serve(stream).await;
        drop(follower);
        self.host.clone().close().await;
        served
    }

    async fn server(&self, relay: &Arc<Relay>) -> Result<(Server, Lists), BuildError> {
        let has = |path: &str| self.capabilities.contains(path);
        let mut limits = Limits::default();
        // There is room for other requests even if no server answers any call.
        limits.requests_in_flight += upstream::MAX_CALLS * self.upstreams.iter().count();
        let mut builder =
            Server::builder("mcp-typestate", env!("CARGO_PKG_VERSION")).limits(limits).page_size(PAGE_SIZE);
        if let Some(instructions) = self.instructions().await {
            builder = builder.instructions(instructions);
        }
        let mut lists = Lists::new(
            Arc::clone(relay),
            self.upstreams.clone(),
            builder.handle::<ToolsListChanged>(),
            self.only_server.is_some(),
        );
        if has(Prompts::NAME) {
            lists.prompts = Some(builder.handle());
        }
        if has(Resources::NAME) {
            lists.resources = Some(builder.handle());
            let router = Arc::new(ResourceRouter::new(self.host.clone(), self.upstreams.clone()));
            builder = router.install(builder, Arc::clone(relay), has(ResourcesSubscribe::NAME));
        }
        if has(Completions::NAME) {
            let (host, only_server) = (self.host.clone(), self.only_server.clone());
            builder = builder.completions(move |_: Context, params| {
                completion::complete(host.clone(), only_server.clone(), params)
            });
        }
        let server = builder.build()?;
        self.host.servers().for_each(|(name, _)| lists.update(name));
        Ok((server, lists))
    }

    /// Each server's approved instructions, under its name.
    async fn instructions(&self) -> Option<String> {
        let mut parts = Vec::new();
        for (name, status) in self.host.servers() {
            let text = match status {
                Status::Ready => self.host.client::<()>(name).await.ok().and_then(|it| it.instructions()),
                _ => self.host.lock(name).and_then(|lock| lock.instructions().map(str::to_owned)),
            };
            parts.extend(text.map(|text| match self.only_server {
                Some(_) => text,
                None => format!("For the names that begin with `{}__`:\n{text}", crate::names::prefix(name)),
            }));
        }
        (!parts.is_empty()).then(|| parts.join("\n\n"))
    }
}

impl fmt::Debug for Proxy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Proxy").field("host", &self.host).finish_non_exhaustive()
    }
}

/// The server's handlers hold clones of the host, and may outlive `serve`.
struct CloseOnDrop<'a>(&'a Host);

impl Drop for CloseOnDrop<'_> {
    fn drop(&mut self) {
        self.0.begin_closing();
    }
}

/// Keeps the lists up to date until the host is closed.
async fn follow(host: Host, mut lists: Lists, relay: Arc<Relay>) {
    let (mut events, mut expiry) = (host.events(), tokio::time::interval(EXPIRY_INTERVAL));
    loop {
        tokio::select! {
            event = events.next() => match event.map(|event| (event.server, event.kind)) {
                Some((server, EventKind::ListChanged)) => lists.update(&server),
                Some((server, EventKind::Status(status))) => lists.follow_resources(&server, &status),
                Some(_) => {}
                None => return,
            },
            _ = expiry.tick() => relay.end_abandoned_calls(),
        }
    }
}

fn as_project(lock: LockFile, only_server: Option<&str>) -> Result<ProjectLock, HostError> {
    match (lock, only_server) {
        (LockFile::Project(project), _) => Ok(project),
        (LockFile::Server(lock), Some(name)) => Ok([(name, lock)].into_iter().collect()),
        (LockFile::Server(_), None) => Err(HostError::WrongKindOfLock),
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
