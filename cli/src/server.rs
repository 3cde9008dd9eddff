//! Connects to the server that the command line names.

use std::sync::Arc;
use std::time::Duration;

use mcp_typestate::caps::{Tools, ToolsListChanged};
use mcp_typestate::client::ConnectError;
use mcp_typestate::negotiation::Record;
use mcp_typestate::{Client, Error, Policy};

use crate::config::{Entry, ToolFilter};
use crate::failure::{Failure, Outcome};
use crate::{args, diagnostics, interrupt, target};

/// A server that can be connected to, more than once if need be.
pub struct Server {
    entry: Entry,
    timeout: Duration,
    /// How long to wait for tools that are listed late.
    wait: Duration,
}

impl Server {
    pub async fn new(arguments: &args::Target) -> Outcome<Self> {
        let (arguments, timeout, wait) = (arguments.clone(), arguments.timeout, arguments.wait);
        // The config file may be standard input.
        let entry = interrupt::blocking(move || target::resolve(&arguments)).await?;
        entry.warnings.iter().for_each(|warning| diagnostics::warning(warning));
        diagnostics::hide_secrets_of(&entry);
        Ok(Server { entry, timeout, wait })
    }

    /// The tools that the config file leaves to the server.
    pub fn tool_filter(&self) -> &ToolFilter {
        &self.entry.tools
    }

    /// The caller closes the client.
    pub async fn connect(&self, policy: Policy) -> Result<Client<()>, ConnectError> {
        let builder = Client::builder("mcp-typestate", env!("CARGO_PKG_VERSION"));
        let builder = builder.timeout(self.timeout).late_items_timeout(self.wait);
        builder.policy(policy).connect(target::transport(&self.entry.address)).await
    }

    /// Gives a server whose list of tools can change a short time to list the `expected` ones.
    ///
    /// The library does this for what a policy locks. `check` and `lock` connect under a policy that
    /// allows everything, since they must see the whole server.
    pub async fn wait_for_tools(&self, client: &Client<()>, expected: &[&str]) {
        let is_missing = || expected.iter().any(|name| client.record().listed.tool(name).is_none());
        if self.wait.is_zero() || !is_missing() || client.try_with::<ToolsListChanged>().is_err() {
            return;
        }
        let mut drift = client.drift();
        let waiting = async {
            // The stream reports only changes that are announced from now on.
            _ = client.recheck().await;
            while is_missing() && drift.next().await.is_some() {}
        };
        _ = tokio::time::timeout(self.wait, waiting).await;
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

/// Closes `client` and returns its record. It fails if the server's tools could not be listed.
pub async fn survey(client: Client<()>) -> Outcome<Arc<Record>> {
    // If listing fails while connecting, the record has only a warning and no tools.
    // Listing again gets the error.
    let listed = match client.try_with::<Tools>() {
        Ok(client) if client.record().listed.tool_digests().next().is_none() => {
            client.tools_list().await.map(drop)
        }
        _ => Ok(()),
    };
    let record = client.record();
    client.close().await;
    listed.map_err(|error| Failure::peer(format!("the server's tools could not be listed: {error}")))?;
    show_warnings(&record);
    Ok(record)
}

pub fn show_warnings(record: &Record) {
    record.warnings.iter().for_each(|warning| diagnostics::warning(warning));
}
