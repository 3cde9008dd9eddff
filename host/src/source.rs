//! How one server is reached.

use std::error::Error;
use std::sync::Arc;

use mcp_typestate::transport::Target;

use crate::config::{Address, Entry, ToolFilter};

pub(crate) type Cause = Arc<dyn Error + Send + Sync>;

/// A server, before the host has a lock for it.
pub(crate) struct Source {
    /// Called for each attempt to connect.
    pub target: Box<dyn Fn() -> Result<Target, Cause> + Send + Sync>,
    pub tools: ToolFilter,
}

impl Source {
    pub(crate) fn new(target: impl Fn() -> Result<Target, Cause> + Send + Sync + 'static) -> Self {
        Source { target: Box::new(target), tools: ToolFilter::default() }
    }

    pub(crate) fn of_entry(Entry { address, tools, .. }: Entry) -> Self {
        Source {
            tools,
            ..Source::new(move || {
                target(&address).map_err(|cause| Box::<dyn Error + Send + Sync>::from(cause).into())
            })
        }
    }
}

fn target(address: &Address) -> Result<Target, String> {
    match address {
        Address::Program(program) => Ok(program.command().into()),
        #[cfg(feature = "http-client")]
        Address::Endpoint(endpoint) => match endpoint.headers_helper {
            Some(key) => Err(format!(
                "its entry gets headers through `{key}`, which is not run here; write them under `headers`"
            )),
            None => Ok(endpoint.http().into()),
        },
        #[cfg(not(feature = "http-client"))]
        Address::Endpoint(_) => {
            Err("it has a URL; turn on the `http-client` feature of mcp-typestate-host".into())
        }
    }
}
