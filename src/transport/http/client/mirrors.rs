//! From 2026-07-28, headers repeat parts of a message, so that a proxy can route it without reading the body.

use http::{HeaderMap, HeaderValue};

use crate::connection::{Header, Queued};
use crate::error::Error;
use crate::protocol::method::Method;
use crate::transport::http::headers::{self, Mirror, encode};
use crate::transport::link::ClientEvents;

/// Adds the revision and the method, which every message has.
pub(super) fn add_method(header: &Header, headers: &mut HeaderMap) {
    headers.insert(headers::PROTOCOL_VERSION, HeaderValue::from_static(header.revision.as_str()));
    headers.insert(headers::METHOD, encode(&header.name));
}

/// Adds the name of the item that a request is about, and the arguments that a tool marks with `x-mcp-header`.
pub(super) fn add_params(
    header: &Header,
    request: Queued<'_>,
    client: &dyn ClientEvents,
    headers: &mut HeaderMap,
) -> Result<(), Error> {
    let Some(item) = header.method.and_then(headers::named_by).and(request.item()) else { return Ok(()) };
    headers.insert(headers::NAME, encode(&item));
    if let (Some(Method::ToolsCall), Some(arguments)) = (header.method, request.arguments()) {
        let mirrors = client.tool(&item).and_then(|tool| Mirror::all_in(tool.input_schema.as_str()).ok());
        for mirror in mirrors.unwrap_or_default() {
            if let Some(value) = mirror.text_in(arguments).map_err(Error::InvalidCall)? {
                headers.insert(mirror.header, encode(&value));
            }
        }
    }
    Ok(())
}
