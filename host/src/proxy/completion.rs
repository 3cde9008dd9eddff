//! Passes a request for completions to the server that has the prompt or the template.

use mcp_typestate::caps::Completions;
use mcp_typestate::protocol::{CompleteParams, Completion, Reference, RpcError};
use mcp_typestate::server::HandlerError;
use mcp_typestate_common::escape::Escaped;

use super::relay;
use crate::{Host, HostError};

/// With an `only_server`, a prompt has its own name.
pub(super) async fn complete(
    host: Host,
    only_server: Option<String>,
    mut params: CompleteParams,
) -> Result<Completion, HandlerError> {
    let server = match (only_server, &mut params.reference) {
        (Some(server), _) => Some(server),
        (None, Reference::Prompt { name }) => host.origin(name).map(|(server, original)| {
            *name = original;
            server.to_owned()
        }),
        (None, Reference::Resource { uri }) => {
            let has_it =
                |server: &&str| host.resource_templates_of(server).iter().any(|it| it.uri_template == *uri);
            let owners: Vec<_> = host.servers().map(|(server, _)| server).filter(has_it).collect();
            let [owner] = owners[..] else {
                let uri = Escaped::new(uri);
                return Err(RpcError::invalid_params(format_args!(
                    "no single server has the template `{uri}`"
                ))
                .into());
            };
            Some(owner.to_owned())
        }
        _ => None,
    };
    let server = server.ok_or_else(|| RpcError::invalid_params("no server has what `ref` names"))?;
    // The proxy advertises `completions` if any one server has them.
    let Ok(client) = host.client::<()>(&server).await.map_err(relay::failure)?.try_as::<Completions>() else {
        return Ok(Vec::new().into());
    };
    client
        .completion_complete(params)
        .await
        .map_err(|error| relay::failure(HostError::Client { server, error }))
}
