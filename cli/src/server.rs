//! From the command line's TARGET to a connection.

use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use mcp_typestate::caps::Tools;
use mcp_typestate::client::ConnectError;
use mcp_typestate::negotiation::Record;
use mcp_typestate::{Client, Policy, transport};

use crate::failure::{Failure, Outcome};
use crate::{args, config, diagnostics};

/// A server that can be connected to, more than once if need be.
pub struct Server {
    address: Address,
    timeout: Duration,
}

/// Where a server is. It has no `Debug`, because it may hold secrets.
pub enum Address {
    Program(Program),
}

#[derive(Default)]
pub struct Program {
    pub name: std::ffi::OsString,
    pub arguments: Vec<std::ffi::OsString>,
    /// `None` removes a variable.
    pub variables: Vec<(String, Option<String>)>,
    pub folder: Option<String>,
}

impl Server {
    pub fn new(target: &args::Target) -> Outcome<Self> {
        let address = match (&target.config, target.command.split_first()) {
            (Some(path), _) => config::read(path, target.server.as_deref())?,
            (None, Some((name, arguments))) => Address::Program(Program {
                name: name.clone(),
                arguments: arguments.to_vec(),
                ..Program::default()
            }),
            (None, None) => {
                return Err(Failure::usage(
                    "no server is named; end with `-- COMMAND ARGS...`, or pass `--config FILE --server NAME`",
                ));
            }
        };
        address.secrets().for_each(diagnostics::conceal);
        Ok(Server { address, timeout: target.timeout })
    }

    /// The caller closes the client.
    pub async fn connect(&self, policy: Policy) -> Result<Client<()>, ConnectError> {
        let builder = Client::builder("mcp-typestate", env!("CARGO_PKG_VERSION"));
        builder.timeout(self.timeout).policy(policy).connect(self.address.target()).await
    }
}

impl Address {
    fn target(&self) -> transport::Target {
        match self {
            Address::Program(program) => program.command().into(),
        }
    }

    fn secrets(&self) -> impl Iterator<Item = &str> {
        match self {
            Address::Program(program) => program.variables.iter().filter_map(|(_, value)| value.as_deref()),
        }
    }
}

impl Program {
    fn command(&self) -> Command {
        let mut command = Command::new(&self.name);
        command.args(&self.arguments);
        for (name, value) in &self.variables {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        if let Some(folder) = &self.folder {
            command.current_dir(folder);
        }
        command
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
