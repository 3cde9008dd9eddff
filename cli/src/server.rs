//! Connects to the server that the command line names.

use std::sync::Arc;
use std::time::Duration;

use mcp_typestate::caps::Tools;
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
}

impl Server {
    pub async fn new(arguments: &args::Target) -> Outcome<Self> {
        let (arguments, timeout) = (arguments.clone(), arguments.timeout);
        // The config file may be standard input.
        let entry = interrupt::blocking(move || target::resolve(&arguments)).await?;
        entry.warnings.iter().for_each(|warning| diagnostics::warning(warning));
        diagnostics::hide_secrets_of(&entry);
        Ok(Server { entry, timeout })
    }

    /// The tools that the config file leaves to the server.
    pub fn tool_filter(&self) -> &ToolFilter {
        &self.entry.tools
    }

    /// The caller closes the client.
    pub async fn connect(&self, policy: Policy) -> Result<Client<()>, ConnectError> {
        let builder = Client::builder("mcp-typestate", env!("CARGO_PKG_VERSION"));
        builder.timeout(self.timeout).policy(policy).connect(target::transport(&self.entry.address)).await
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
