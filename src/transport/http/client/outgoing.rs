//! What the transport must know of a message from the outbox.

use http::HeaderMap;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::Owner;
use crate::Error;
use crate::connection::text;
use crate::protocol::method::Method;
use crate::transport::http::headers::{self, encode};

/// A request or a notification of ours. In a reply, `method` is absent.
#[derive(Default, Deserialize)]
pub(super) struct Outgoing<'a> {
    pub id: Option<u64>,
    #[serde(borrow)]
    method: Option<&'a RawValue>,
    #[serde(borrow, default)]
    params: Params<'a>,
}

/// An extension's method may give these names any type.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Params<'a> {
    #[serde(borrow)]
    name: Option<&'a RawValue>,
    #[serde(borrow)]
    uri: Option<&'a RawValue>,
    #[serde(borrow)]
    task_id: Option<&'a RawValue>,
    #[serde(borrow)]
    arguments: Option<&'a RawValue>,
    #[serde(borrow)]
    request_id: Option<&'a RawValue>,
    #[serde(borrow, default, rename = "_meta")]
    meta: Meta<'a>,
}

#[derive(Default, Deserialize)]
struct Meta<'a> {
    #[serde(rename = "io.modelcontextprotocol/protocolVersion")]
    revision: Option<&'a str>,
}

impl<'a> Outgoing<'a> {
    pub(super) fn of(line: &'a [u8]) -> Self {
        serde_json::from_slice(line).unwrap_or_default()
    }

    /// `None` for an extension's method too.
    pub(super) fn method(&self) -> Option<Method> {
        Method::parse(&text(self.method?.get())?)
    }

    pub(super) fn is_notification(&self) -> bool {
        self.method.is_some() && self.id.is_none()
    }

    /// As JSON, which we always write in the same way.
    pub(super) fn uri(&self) -> &str {
        self.params.uri.map_or("", RawValue::get)
    }

    /// The request that a `notifications/cancelled` is about.
    pub(super) fn cancelled(&self) -> Option<u64> {
        self.params.request_id?.get().parse().ok()
    }

    /// Adds the headers by which, from 2026-07-28, an intermediary can route without reading the body.
    pub(super) fn mirror(&self, owner: &dyn Owner, headers: &mut HeaderMap) -> Result<(), Error> {
        let string = |json: Option<&'a RawValue>| text(json?.get());
        let (params, method) = (&self.params, self.method());
        let name = string(match method.and_then(headers::named_by) {
            Some("name") => params.name,
            Some("uri") => params.uri,
            Some(_) => params.task_id,
            None => None,
        });
        for (header, value) in [
            (headers::PROTOCOL_VERSION, params.meta.revision),
            (headers::METHOD, string(self.method).as_deref()),
            (headers::NAME, name.as_deref()),
        ] {
            value.inspect(|value| _ = headers.insert(header, encode(value)));
        }
        if let (Some(Method::ToolsCall), Some(tool), Some(arguments)) = (method, name, params.arguments) {
            for mirror in owner.mirrors(&tool) {
                if let Some(value) = mirror.text_in(arguments.get()).map_err(Error::InvalidCall)? {
                    headers.insert(mirror.header, encode(&value));
                }
            }
        }
        Ok(())
    }
}
