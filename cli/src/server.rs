//! Connects to the server that the command line names.

use std::sync::Arc;
use std::time::Duration;

use mcp_typestate::caps::{Prompts, Resources, Tools, ToolsListChanged};
use mcp_typestate::client::ConnectError;
use mcp_typestate::negotiation::{Decision, Record};
use mcp_typestate::protocol::RpcError;
use mcp_typestate::{Client, Error, Lock, Policy};

use crate::config::{Entry, ToolFilter};
use crate::declared::Declared;
use crate::failure::{Failure, Outcome};
use crate::{args, diagnostics, interrupt, target};

/// A server that can be connected to, more than once if need be.
pub struct Server {
    entry: Entry,
    settings: Settings,
}

/// The options that say how to connect, whichever server it is.
#[derive(Clone)]
pub struct Settings {
    timeout: Duration,
    /// How long to wait for tools that are listed late.
    wait: Duration,
    /// The value of `--client`.
    declared: Option<Declared>,
}

/// Which of a server's lists are read.
#[derive(Clone, Copy)]
pub enum Lists {
    /// All that a lock of version 1 pins.
    Tools,
    /// Prompts and templates too. A list that cannot be read counts as empty, with a warning, unless it is
    /// needed here because a lock approves something in it.
    All { needs_prompts: bool, needs_templates: bool },
}

impl Settings {
    pub fn of(arguments: &args::Target) -> Outcome<Self> {
        let declared = arguments.client.as_deref().map(Declared::parse).transpose()?;
        Ok(Settings { timeout: arguments.timeout(), wait: arguments.wait, declared })
    }
}

impl Server {
    pub async fn new(arguments: &args::Target) -> Outcome<Self> {
        let (settings, arguments) = (Settings::of(arguments)?, arguments.clone());
        // The config file may be standard input.
        Ok(Server::of(interrupt::blocking(move || target::resolve(&arguments)).await?, settings))
    }

    pub fn of(entry: Entry, settings: Settings) -> Self {
        entry.warnings.iter().for_each(|warning| diagnostics::warning(warning));
        diagnostics::hide_secrets_of(&entry);
        Server { entry, settings }
    }

    /// The tools that the config file leaves to the server.
    pub fn tool_filter(&self) -> &ToolFilter {
        &self.entry.tools
    }

    /// The client's capabilities: those of `--client`, or else those of `lock`.
    pub fn declared(&self, lock: Option<&Lock>) -> Declared {
        self.settings.declared.clone().or_else(|| lock.map(Declared::of)).unwrap_or_default()
    }

    /// The caller closes the client.
    pub async fn connect(&self, policy: Policy, declared: &Declared) -> Result<Client<()>, ConnectError> {
        let builder = declared.install(Client::builder("mcp-typestate", env!("CARGO_PKG_VERSION")));
        let builder = builder.timeout(self.settings.timeout).late_items_timeout(self.settings.wait);
        builder.policy(policy).connect(target::transport(&self.entry.address)).await
    }

    /// Waits for the `expected` tools, reads the `lists`, and closes `client`. It fails if a list cannot be read.
    pub async fn survey(&self, client: Client<()>, expected: &[&str], lists: Lists) -> Outcome<Arc<Record>> {
        self.wait_for_tools(&client, expected).await;
        let record = list(&client, lists).await;
        client.close().await;
        record.inspect(|record| show_warnings(record))
    }

    /// Gives a server whose list of tools can change a short time to list the `expected` ones.
    ///
    /// The library does this for what a policy locks. `check` and `lock` connect under a policy that
    /// allows everything, since they must see the whole server.
    pub async fn wait_for_tools(&self, client: &Client<()>, expected: &[&str]) {
        let is_missing = || expected.iter().any(|name| client.record().listed.tool(name).is_none());
        if self.settings.wait.is_zero() || !is_missing() || client.try_with::<ToolsListChanged>().is_err() {
            return;
        }
        let mut drift = client.drift();
        let waiting = async {
            // The stream reports only changes that are announced from now on.
            _ = client.recheck().await;
            while is_missing() && drift.next().await.is_some() {}
        };
        _ = tokio::time::timeout(self.settings.wait, waiting).await;
    }
}

/// Whether the server may have refused the revision that was asked for. A server that no longer has the
/// handshake may answer only that `initialize` is an unknown method.
pub fn may_have_refused_revision(error: &ConnectError) -> bool {
    match error.error() {
        Error::Negotiation(_) | Error::Rpc(_) => true,
        Error::Http(error) => error.status() == Some(400) || error.answer().is_some(),
        _ => false,
    }
}

async fn list(client: &Client<()>, lists: Lists) -> Outcome<Arc<Record>> {
    // If listing fails while connecting, the record has only a warning and no tools.
    // Listing again gets the error.
    if let Ok(client) = client.try_with::<Tools>()
        && client.record().listed.tool_digests().next().is_none()
        && let Err(error) = client.tools_list().await
    {
        return Err(unlisted("tools", &error));
    }
    let Lists::All { needs_prompts, needs_templates } = lists else { return Ok(client.record()) };
    let record = client.survey().await.map_err(|error| unlisted("prompts and templates", &error))?;
    let Decision { prompts, templates, .. } = &record.decision;
    if let (Ok(client), true) = (client.try_with::<Prompts>(), needs_prompts && prompts.allowed.is_empty()) {
        unless_unimplemented("prompts", client.prompts_list().await)?;
    }
    if let (Ok(client), true) =
        (client.try_with::<Resources>(), needs_templates && templates.allowed.is_empty())
    {
        unless_unimplemented("resource templates", client.resources_templates_list().await)?;
    }
    Ok(Arc::new(record))
}

/// A server that does not have the method has no such items.
fn unless_unimplemented<T>(items: &str, listing: Result<T, Error>) -> Outcome {
    match listing {
        Ok(_) | Err(Error::NotImplemented { .. }) => Ok(()),
        Err(Error::Rpc(error)) if error.code == RpcError::METHOD_NOT_FOUND => Ok(()),
        Err(error) => Err(unlisted(items, &error)),
    }
}

fn unlisted(items: &str, error: &Error) -> Failure {
    Failure::peer(format!("the server's {items} could not be listed: {error}"))
}

pub fn show_warnings(record: &Record) {
    record.warnings.iter().for_each(|warning| diagnostics::warning(warning));
}
