//! The `tracing` span of one request, with the names of OpenTelemetry's conventions for MCP.

use std::borrow::Cow;
use std::fmt::Display;

use tracing::Span;
use tracing::field::{Empty, display};

use crate::Role;
use crate::protocol::method::Method;
use crate::protocol::{RpcError, is_tool_error};
use crate::revision::Revision;
use crate::text::Escaped;

/// Unless a subscriber wants the span, nothing here allocates or reads a message.
///
/// If it is dropped before its outcome is recorded, the request counts as `aborted`.
pub(crate) struct RequestSpan {
    span: Span,
    is_tool_call: bool,
    is_pending: bool,
}

impl RequestSpan {
    /// `name` is that of the method, and `item` gives the name or the URI that the request is about.
    pub(crate) fn new<'a>(
        role: Role,
        (name, method): (&str, Option<Method>),
        item: impl Fn() -> Option<Cow<'a, str>>,
        revision: Option<Revision>,
    ) -> Self {
        let is_tool_call = method == Some(Method::ToolsCall);
        let item_of = |methods: &[Method]| {
            let item = method.filter(|method| methods.contains(method)).and_then(|_| item());
            item.map(|item| Escaped::new(&item).to_string())
        };
        // A URI stays out of the span's name, which should have few different values.
        let span_name = || match item_of(&[Method::ToolsCall, Method::PromptsGet]) {
            Some(target) => format!("{name} {target}"),
            None => Escaped::new(name).to_string(),
        };
        macro_rules! span {
            ($name:literal, $kind:literal) => {
                tracing::debug_span!(
                    target: "mcp_typestate::call",
                    $name,
                    otel.name = span_name(),
                    otel.kind = $kind,
                    mcp.method.name = %Escaped::new(name),
                    mcp.protocol.version = revision.map(Revision::as_str),
                    mcp.resource.uri = item_of(&[Method::ResourcesRead, Method::Subscribe, Method::Unsubscribe]),
                    gen_ai.operation.name = is_tool_call.then_some("execute_tool"),
                    gen_ai.tool.name = item_of(&[Method::ToolsCall]),
                    gen_ai.prompt.name = item_of(&[Method::PromptsGet]),
                    jsonrpc.request.id = Empty,
                    "error.type" = Empty,
                    rpc.response.status_code = Empty,
                    otel.status_code = Empty,
                    otel.status_description = Empty,
                )
            };
        }
        let span = match role {
            Role::Client => span!("mcp.client", "client"),
            Role::Server => span!("mcp.server", "server"),
        };
        RequestSpan { is_pending: !span.is_disabled(), span, is_tool_call }
    }

    pub(crate) fn none() -> Self {
        RequestSpan { span: Span::none(), is_tool_call: false, is_pending: false }
    }

    pub(crate) fn span(&self) -> &Span {
        &self.span
    }

    pub(crate) fn record_id(&self, id: impl Display) {
        if self.is_pending {
            self.span.record("jsonrpc.request.id", display(id));
        }
    }

    /// `reply` is a result as JSON text, or an error.
    pub(crate) fn record_reply(&mut self, reply: Result<&str, &RpcError>) {
        if !std::mem::take(&mut self.is_pending) {
            return;
        }
        match reply {
            Ok(result) if self.is_tool_call && is_tool_error(result) => self.mark_failed("tool_error"),
            Ok(_) => {}
            Err(RpcError { code, message, .. }) => {
                self.mark_failed(code);
                self.span.record("rpc.response.status_code", display(code));
                self.span.record("otel.status_description", display(Escaped::long(message)));
            }
        }
    }

    /// For a request that has failed with no reply.
    pub(crate) fn record_failure(&mut self, error_type: &'static str) {
        if std::mem::take(&mut self.is_pending) {
            self.mark_failed(error_type);
        }
    }

    fn mark_failed(&self, error_type: impl Display) {
        self.span.record("error.type", display(error_type)).record("otel.status_code", "ERROR");
    }
}

impl Drop for RequestSpan {
    fn drop(&mut self) {
        self.record_failure("aborted");
    }
}
