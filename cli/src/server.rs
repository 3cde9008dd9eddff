//! From the command line's TARGET to a connection.

use std::sync::Arc;
use std::time::Duration;

use mcp_typestate::caps::Tools;
use mcp_typestate::client::ConnectError;
use mcp_typestate::negotiation::Record;
use mcp_typestate::{Client, Error, Policy};

use crate::address::{Address, Endpoint, Program};
use crate::failure::{Failure, Outcome};
use crate::{args, config, diagnostics};

/// A server that can be connected to, more than once if need be.
pub struct Server {
    address: Address,
    timeout: Duration,
}

impl Server {
    pub fn new(target: &args::Target) -> Outcome<Self> {
        let mut address = match (&target.config, &target.url, target.command.split_first()) {
            (Some(path), ..) => config::read(path, target.server.as_deref())?,
            (_, Some(url), _) => Address::Endpoint(Endpoint { url: url.clone(), headers: Vec::new() }),
            (.., Some((name, arguments))) => Address::Program(Program {
                name: name.clone(),
                arguments: arguments.to_vec(),
                ..Program::default()
            }),
            (None, None, None) => {
                return Err(Failure::usage("no server is named").hint(
                    "End with `-- COMMAND ARGS...`, or pass `--url URL` or `--config FILE --server NAME`.",
                ));
            }
        };
        address.add_headers(&target.header)?;
        if let Address::Endpoint(endpoint) = &address {
            endpoint.http().validate().map_err(Failure::usage)?;
        }
        address.secrets().into_iter().for_each(diagnostics::conceal);
        Ok(Server { address, timeout: target.timeout })
    }

    /// The caller closes the client.
    pub async fn connect(&self, policy: Policy) -> Result<Client<()>, ConnectError> {
        let builder = Client::builder("mcp-typestate", env!("CARGO_PKG_VERSION"));
        builder.timeout(self.timeout).policy(policy).connect(self.address.target()).await
    }
}

/// Whether the cause may be the revision that was asked for. A server that has dropped the handshake
/// may say no more than that it does not know `initialize`.
pub fn may_have_refused_revision(error: &ConnectError) -> bool {
    match error.error() {
        Error::Negotiation(_) | Error::Rpc(_) => true,
        Error::Http(error) => error.status() == Some(400) || error.answer().is_some(),
        _ => false,
    }
}

/// Closes `client`, and gives a record that is sure to hold its tools.
pub async fn survey(client: Client<()>) -> Outcome<Arc<Record>> {
    // Connecting only warns of a listing that fails, which a record shows as no tools.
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
