//! Why a request got no answer over HTTP.

use std::fmt;

use http::{HeaderMap, StatusCode};

use super::{Error, RetryHint};
use crate::protocol::RpcError;
use crate::text::Escaped;

/// A request failed at the level of HTTP. The client stays usable, and the next call tries afresh.
///
/// Its text has no more of the URL than the origin, and nothing of the server's own words, which
/// may quote a credential.
#[derive(Clone)]
pub struct HttpError(Box<HttpFailure>);

/// The cause of an [`HttpError`].
#[derive(Debug, Clone)]
pub(crate) enum HttpFailure {
    /// A mistake in what was given to `Http`.
    Setup(String),
    Unreachable {
        origin: String,
        cause: String,
    },
    /// The connection or the stream ended before the answer.
    Disconnected(String),
    Status(StatusCode, Option<RpcError>),
    Denied(Challenge),
    TokenSource(String),
    Redirected,
    DeprecatedTransport,
    /// The request did not run, because the negotiation under which it was permitted no longer holds.
    /// It has a status if the server said so, and none if the request was never sent.
    Expired(Option<StatusCode>, Option<RpcError>),
    /// A status that may mean the same, or may be about the request.
    MaybeExpired(StatusCode, Option<RpcError>),
    /// The request did not run, because its headers do not mirror what the server expects.
    WrongHeaders(RpcError),
    /// A new negotiation broke off.
    NotRenewed(String),
}

impl HttpError {
    /// The status that the server answered with, if it answered with one of failure.
    pub fn status(&self) -> Option<u16> {
        match self.failure() {
            HttpFailure::Status(status, _)
            | HttpFailure::MaybeExpired(status, _)
            | HttpFailure::Expired(Some(status), _) => Some(status.as_u16()),
            HttpFailure::Denied(challenge) => Some(challenge.status()),
            _ => None,
        }
    }

    /// The server's last challenge, if authentication is what failed.
    pub fn challenge(&self) -> Option<&Challenge> {
        if let HttpFailure::Denied(challenge) = self.failure() { Some(challenge) } else { None }
    }

    /// The JSON-RPC error that came with the status, and named no request.
    pub fn answer(&self) -> Option<&RpcError> {
        match self.failure() {
            HttpFailure::Status(_, answer)
            | HttpFailure::MaybeExpired(_, answer)
            | HttpFailure::Expired(_, answer) => answer.as_ref(),
            _ => None,
        }
    }

    /// Whether the server may have acted on the request. If not, it is safe to send again.
    pub fn may_have_run(&self) -> bool {
        match self.failure() {
            HttpFailure::Disconnected(_) | HttpFailure::Redirected | HttpFailure::MaybeExpired(..) => true,
            HttpFailure::Status(status, _) => !status.is_client_error(),
            _ => false,
        }
    }

    fn failure(&self) -> &HttpFailure {
        &self.0
    }

    pub(super) fn retry_hint(&self) -> Option<RetryHint> {
        match self.failure() {
            HttpFailure::Expired(..) => Some(RetryHint::Expired),
            HttpFailure::MaybeExpired(..) => Some(RetryHint::MaybeExpired),
            HttpFailure::WrongHeaders(answer) => Some(RetryHint::WrongHeaders(answer.clone())),
            _ => None,
        }
    }

    /// Servers reject a method that they do not know with many statuses, and some drop the connection.
    pub(super) fn may_mean_unknown_method(&self) -> bool {
        match self.failure() {
            HttpFailure::Status(status, _) => is_rejection(*status),
            failure => matches!(failure, HttpFailure::Disconnected(_)),
        }
    }
}

/// Whether `status` rejects the request itself. A server that is busy, is down or wants credentials
/// has said nothing about the request.
pub(crate) fn is_rejection(status: StatusCode) -> bool {
    matches!(status.as_u16(), 400..=501) && !matches!(status.as_u16(), 401 | 403 | 407 | 408 | 429)
}

impl HttpFailure {
    pub(crate) fn disconnected(error: reqwest::Error) -> Self {
        HttpFailure::Disconnected(root_cause(error))
    }
}

/// The last error in the chain. `reqwest`'s own text is left out, because it has the URL.
pub(crate) fn root_cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let chain = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
    chain.last().map(ToString::to_string).unwrap_or_default()
}

impl From<HttpFailure> for Error {
    fn from(failure: HttpFailure) -> Self {
        Error::Http(HttpError(Box::new(failure)))
    }
}

impl fmt::Display for HttpError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.failure() {
            HttpFailure::Setup(cause) => f.write_str(cause),
            HttpFailure::Unreachable { origin, cause } => write!(
                f,
                "{origin} could not be reached: {}; check the URL, and that the server is running",
                Escaped::long(cause)
            ),
            HttpFailure::Disconnected(cause) => write!(
                f,
                "the answer was cut off ({}); the request may have run, so it was not sent again",
                Escaped::long(cause)
            ),
            HttpFailure::Status(status, answer) | HttpFailure::MaybeExpired(status, answer) => {
                write!(f, "the server answered HTTP {status}")?;
                answer.iter().try_for_each(|answer| write!(f, ", with the error {}", answer.code))?;
                f.write_str(match status.as_u16() {
                    404 | 405 => "; check that the URL is its MCP endpoint, which often ends in `/mcp`",
                    413 => "; send less",
                    408 | 429 | 502..=504 => "; try again later",
                    _ => "; its log may say why",
                })
            }
            HttpFailure::Denied(challenge) if challenge.status() == 401 => f.write_str(
                "authentication failed (HTTP 401); give a valid token, with `bearer_token` or `token_source`",
            ),
            HttpFailure::Denied(_) => {
                f.write_str("the server denied access (HTTP 403); check the token and its scopes")
            }
            HttpFailure::TokenSource(cause) => write!(f, "the token source failed: {}", Escaped::long(cause)),
            HttpFailure::Redirected => f.write_str(
                "the server redirects, and only a few 307 or 308 redirects within its origin are followed; use the final URL",
            ),
            HttpFailure::DeprecatedTransport => f.write_str(
                "the server speaks only the deprecated HTTP+SSE transport at this URL; use its Streamable HTTP endpoint, which often ends in `/mcp`",
            ),
            HttpFailure::Expired(Some(status), _) => write!(
                f,
                "the server does not keep to what it has just negotiated (HTTP {status}); if it has replicas, check that they are alike and that a session stays with one"
            ),
            HttpFailure::Expired(None, _) => f.write_str("the session was lost before the request could be sent; try again"),
            HttpFailure::WrongHeaders(_) => f.write_str("the server refused the request's headers"),
            HttpFailure::NotRenewed(cause) => write!(f, "the session had to be negotiated again, and that failed: {cause}"),
        }
    }
}

crate::text::debug_as_display!(HttpError);

impl std::error::Error for HttpError {}

/// A server's demand for other credentials.
#[derive(Clone)]
pub struct Challenge {
    status: StatusCode,
    www_authenticate: Option<String>,
    attempt: u32,
}

impl Challenge {
    pub(crate) fn new(status: StatusCode, headers: &HeaderMap, attempt: u32) -> Self {
        let values = headers.get_all(http::header::WWW_AUTHENTICATE).iter();
        let values: Vec<_> = values.map(|value| String::from_utf8_lossy(value.as_bytes())).collect();
        Challenge { status, www_authenticate: (!values.is_empty()).then(|| values.join(", ")), attempt }
    }

    /// 401 or 403.
    pub fn status(&self) -> u16 {
        self.status.as_u16()
    }

    /// The `WWW-Authenticate` header, as the server wrote it. Several are joined with commas.
    pub fn www_authenticate(&self) -> Option<&str> {
        self.www_authenticate.as_deref()
    }

    /// How often this request has now been refused, from 1.
    pub fn attempt(&self) -> u32 {
        self.attempt
    }
}

/// Leaves out the header, in which a server may quote the token.
impl fmt::Debug for Challenge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Challenge");
        fields.field("status", &self.status).field("attempt", &self.attempt).finish_non_exhaustive()
    }
}
