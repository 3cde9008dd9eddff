//! Turns what a handler returned into the reply that the client's revision expects.

use serde::Serialize;

use super::{Era, Request};
use crate::Capability;
use crate::caps::ElicitationUrl;
use crate::connection::Outbox;
use crate::negotiation::Message;
use crate::protocol::method::Method;
use crate::protocol::{CallToolResult, Content, RpcError, Shape};
use crate::revision::Revision;
use crate::server::config::CacheHint;
use crate::server::error::{HandlerError, HandlerErrorKind};

/// Makes the reply to one request.
#[derive(Clone, Copy)]
pub(crate) struct Reply<'a>(pub &'a Request);

impl Reply<'_> {
    /// `result` is JSON text.
    pub(crate) fn success(self, result: String) -> String {
        let is_cacheable = self.0.method == Some(Method::ResourcesRead);
        self.0.client.era.add_required_fields(result, is_cacheable.then_some(CacheHint::UNCACHED))
    }

    /// A JSON-RPC error or, for most failures of a tool, a result with `isError`.
    pub(crate) fn failure(self, error: HandlerError) -> Result<String, RpcError> {
        let (revision, is_tool) = (self.0.client.revision, self.0.method == Some(Method::ToolsCall));
        let tool_error = |message| {
            Ok(self.success(encode(CallToolResult::new([Content::text(message)]).is_error(true), revision)))
        };
        match error.0 {
            HandlerErrorKind::Failed(message) if is_tool => tool_error(message),
            HandlerErrorKind::Arguments(message) if is_tool && revision >= Revision::V2025_11_25 => {
                tool_error(message)
            }
            HandlerErrorKind::Arguments(message) => Err(RpcError::invalid_params(message)),
            HandlerErrorKind::Failed(message) => Err(RpcError::internal(message)),
            HandlerErrorKind::Rerun => Err(RpcError::internal("this request cannot wait for input")),
            HandlerErrorKind::Rpc(error) => Err(self.rpc_error(error)),
        }
    }

    /// A handler can return any code. One that this client must not get becomes an internal error.
    fn rpc_error(self, error: RpcError) -> RpcError {
        match error.code {
            RpcError::URL_ELICITATION_REQUIRED if !self.may_require_url_elicitation() => {
                RpcError::internal(error.message)
            }
            // These would tell the client that no handler has run, and that it may send the request again.
            RpcError::HEADER_MISMATCH | RpcError::UNSUPPORTED_VERSION => RpcError::internal(error.message),
            _ => self.0.client.translate_error(error),
        }
    }

    /// That error carries URL elicitations, so it needs their permit. The stateless era has
    /// `input_required` in its place.
    fn may_require_url_elicitation(self) -> bool {
        let elicitation =
            Message::Input { method: Method::Elicit, sub_flags: [Some(ElicitationUrl::NAME), None] };
        matches!(self.0.client.era, Era::Handshake { .. }) && self.0.client.gate().send(elicitation).is_ok()
    }
}

/// Reserves room for `reply` in the budget of `outbox`. If there is none, the reply becomes a short error.
pub(crate) fn within_budget(reply: Result<String, RpcError>, outbox: &Outbox) -> Result<String, RpcError> {
    let bytes = match &reply {
        Ok(result) => result.len(),
        Err(error) => error.message.len() + error.data.as_ref().map_or(0, |data| data.as_str().len()),
    };
    if outbox.try_reserve(bytes) {
        return reply;
    }
    Err(RpcError::internal(format_args!(
        "the request has run, but its reply of {bytes} bytes was dropped because the server is at its limit \
         `held_bytes`; if it is safe to repeat, try again later"
    )))
}

/// Serializes `value` without the fields that `revision` lacks.
pub(crate) fn encode(mut value: impl Shape + Serialize, revision: Revision) -> String {
    value.shape(revision);
    serde_json::to_string(&value).unwrap_or_default()
}

/// As [`encode`], but faster for the usual result of a tool: one block of text, and nothing else.
pub(crate) fn encode_tool_result(result: CallToolResult, revision: Revision) -> String {
    let Some(text) = result.as_plain_text() else { return encode(result, revision) };
    // With room for some escapes, since growing would copy all of a long text.
    let mut bytes = Vec::with_capacity(text.len() + text.len() / 16 + 64);
    bytes.extend_from_slice(br#"{"content":[{"type":"text","text":"#);
    let _ = serde_json::to_writer(&mut bytes, text);
    bytes.extend_from_slice(b"}]}");
    String::from_utf8(bytes).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_faster_encoding_of_a_tool_result_gives_the_same_text() {
        let text = json!({"type": "text", "text": "é \"quoted\"\n\u{1}"});
        for result in [
            json!({"content": [text]}),
            json!({"content": [text, text]}),
            json!({"content": [text], "isError": false}),
            json!({"content": [text], "new": 1}),
            json!({"content": [{"type": "text", "text": "", "annotations": {"priority": 1.0}}]}),
            json!({"content": [{"type": "text", "text": "", "new": 1}]}),
        ] {
            let result: CallToolResult = serde_json::from_value(result).unwrap();
            for &revision in Revision::ALL {
                assert_eq!(encode_tool_result(result.clone(), revision), encode(result.clone(), revision));
            }
        }
    }
}
