//! Builds responses, including the errors for requests that are rejected before their message is read.

use std::fmt::Display;

use bytes::Bytes;
use http::header::{ACCEPT, ALLOW, CACHE_CONTROL, CONTENT_TYPE, RETRY_AFTER};
use http::{HeaderMap, HeaderName, HeaderValue, Response, StatusCode};

use super::HttpBody;
use crate::connection::error_without_id;
use crate::protocol::RpcError;
use crate::transport::http::headers::{EVENT_STREAM, JSON};

pub(super) type HttpResult = Result<Response<HttpBody>, Rejection>;

/// An HTTP error. Its body is a JSON-RPC error without an id.
pub(super) struct Rejection {
    status: StatusCode,
    message: String,
    header: Option<(HeaderName, &'static str)>,
}

impl Rejection {
    pub(super) fn new(status: StatusCode, message: impl Display) -> Self {
        Rejection { status, message: message.to_string(), header: None }
    }

    pub(super) fn bad_request(message: impl Display) -> Self {
        Rejection::new(StatusCode::BAD_REQUEST, message)
    }

    pub(super) fn busy(cause: impl Display) -> Self {
        let message = format_args!("the server is at its limit: {cause}; try again later");
        Rejection {
            header: Some((RETRY_AFTER, "1")),
            ..Rejection::new(StatusCode::SERVICE_UNAVAILABLE, message)
        }
    }

    pub(super) fn shutting_down() -> Self {
        Rejection::new(StatusCode::SERVICE_UNAVAILABLE, "the server is shutting down")
    }

    pub(super) fn method_not_allowed(has_sessions: bool) -> Self {
        let allowed = if has_sessions { "POST, GET, DELETE" } else { "POST" };
        let message = "this is an MCP endpoint; send each message as a POST";
        Rejection {
            header: Some((ALLOW, allowed)),
            ..Rejection::new(StatusCode::METHOD_NOT_ALLOWED, message)
        }
    }

    pub(super) fn into_response(self) -> Response<HttpBody> {
        let code =
            if self.status.is_server_error() { RpcError::INTERNAL_ERROR } else { RpcError::INVALID_REQUEST };
        let body = error_without_id(&RpcError::new(code, self.message));
        let mut response = json(self.status, HttpBody::whole(body.into()));
        response
            .headers_mut()
            .extend(self.header.map(|(name, value)| (name, HeaderValue::from_static(value))));
        response
    }
}

pub(super) fn empty(status: StatusCode) -> Response<HttpBody> {
    let mut response = Response::new(HttpBody::whole(Bytes::new()));
    *response.status_mut() = status;
    response
}

pub(super) fn json(status: StatusCode, body: HttpBody) -> Response<HttpBody> {
    let mut response = Response::new(body);
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, const { HeaderValue::from_static(JSON) });
    response
}

pub(super) fn events(body: HttpBody) -> Response<HttpBody> {
    let mut response = Response::new(body);
    let headers = [
        (CONTENT_TYPE, EVENT_STREAM),
        (CACHE_CONTROL, "no-cache, no-transform"),
        (HeaderName::from_static("x-accel-buffering"), "no"),
    ];
    response.headers_mut().extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

/// Fails unless the client accepts `media_type`. The error advises it to send `advice`.
pub(super) fn check_accept(headers: &HeaderMap, media_type: &str, advice: &str) -> Result<(), Rejection> {
    if accepts(headers, media_type) {
        return Ok(());
    }
    Err(Rejection::new(StatusCode::NOT_ACCEPTABLE, format_args!("send `Accept: {advice}`")))
}

/// A client that sends no `Accept` accepts everything.
pub(super) fn accepts(headers: &HeaderMap, media_type: &str) -> bool {
    let ranges =
        headers.get_all(ACCEPT).iter().flat_map(|value| value.to_str().unwrap_or_default().split(','));
    let mut ranges = ranges.filter_map(|range| range.split(';').next()).map(str::trim);
    !headers.contains_key(ACCEPT)
        || ranges.any(|range| {
            range.eq_ignore_ascii_case(media_type)
                || range == "*/*"
                || range.strip_suffix("/*").is_some_and(|kind| media_type.split('/').next() == Some(kind))
        })
}
