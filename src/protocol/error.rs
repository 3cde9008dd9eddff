//! JSON-RPC errors.

use std::fmt::Display;

use serde::{Deserialize, Serialize};

use super::RawJson;
use crate::text::Escaped;

/// The error that one end sends in place of a result.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{} (JSON-RPC error {code})", Escaped::long(message))]
#[non_exhaustive]
pub struct RpcError {
    /// What kind of error it is.
    #[serde(deserialize_with = "super::lenient::integer")]
    pub code: i64,
    /// One sentence about it.
    #[serde(default)]
    pub message: String,
    /// More about it, for programs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<RawJson>,
}

impl RpcError {
    /// The message was not JSON.
    pub const PARSE_ERROR: i64 = -32700;
    /// The message was not a valid request.
    pub const INVALID_REQUEST: i64 = -32600;
    /// The method is unknown, or its capability was not advertised.
    pub const METHOD_NOT_FOUND: i64 = -32601;
    /// The parameters were wrong. From 2026-07-28 this includes an unknown resource.
    pub const INVALID_PARAMS: i64 = -32602;
    /// The receiver failed.
    pub const INTERNAL_ERROR: i64 = -32603;
    /// The resource is unknown. Until 2025-11-25.
    pub const RESOURCE_NOT_FOUND: i64 = -32002;
    /// An HTTP header disagrees with the body. From 2026-07-28.
    pub const HEADER_MISMATCH: i64 = -32020;
    /// The request needs a capability that the client did not advertise. From 2026-07-28.
    pub const MISSING_CLIENT_CAPABILITY: i64 = -32021;
    /// The server does not speak the request's revision. From 2026-07-28.
    pub const UNSUPPORTED_VERSION: i64 = -32022;
    /// The user must visit a page first. Only in 2025-11-25.
    pub const URL_ELICITATION_REQUIRED: i64 = -32042;
    /// The user refused a sampling request.
    pub const USER_REJECTED: i64 = -1;

    /// An error without data. An application's own codes lie outside -32768 to -32000.
    pub fn new(code: i64, message: impl Display) -> Self {
        RpcError { code, message: message.to_string(), data: None }
    }

    /// An error with the code [`INVALID_PARAMS`](Self::INVALID_PARAMS).
    pub fn invalid_params(message: impl Display) -> Self {
        RpcError::new(RpcError::INVALID_PARAMS, message)
    }

    /// An error with the code [`INTERNAL_ERROR`](Self::INTERNAL_ERROR).
    pub fn internal(message: impl Display) -> Self {
        RpcError::new(RpcError::INTERNAL_ERROR, message)
    }

    pub(crate) fn method_not_found(method: &str) -> Self {
        RpcError::new(
            RpcError::METHOD_NOT_FOUND,
            format_args!("there is no method `{}` here", Escaped::new(method)),
        )
    }

    /// There is no resource at `uri`. The server sends the code that the agreed revision has for it.
    pub fn resource_not_found(uri: &str) -> Self {
        RpcError::new(
            RpcError::RESOURCE_NOT_FOUND,
            format_args!("there is no resource at `{}`", Escaped::new(uri)),
        )
        .data(serde_json::json!({"uri": uri}))
    }

    /// Sets [`data`](field@Self::data).
    #[must_use]
    pub fn data(mut self, data: impl Into<RawJson>) -> Self {
        self.data = Some(data.into());
        self
    }
}
