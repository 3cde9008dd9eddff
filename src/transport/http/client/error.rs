//! Why a request got no answer over HTTP.

use std::fmt;

use http::StatusCode;

use super::Challenge;
use crate::Error;
use crate::protocol::RpcError;
use crate::text::Escaped;

/// A request failed at the level of HTTP. The client stays usable, and the next call tries afresh.
///
/// Its text has no more of the URL than the origin, and nothing of the server's own words, which
/// may quote a credential.
#[derive(Clone)]
pub struct HttpError(Box<Fault>);

#[derive(Debug, Clone)]
pub(crate) enum Fault {
    /// A mistake in what was given to [`Http`](super::Http).
    Setup(String),
    Unreachable {
        origin: String,
        cause: String,
    },
    /// The connection or the stream ended before the answer.
    Cut(String),
    Status(StatusCode, Option<RpcError>),
    Denied(Challenge),
    TokenSource(String),
    Redirected,
    DeprecatedTransport,
    /// The request did not run, because the negotiation that it rests on no longer holds. With a
    /// status, it is the server that says so.
    Lapsed(Option<StatusCode>, Option<RpcError>),
    /// The request did not run, because its headers do not mirror what the server expects.
    WrongHeaders(RpcError),
    /// A new negotiation broke off.
    NotRenewed(String),
}

impl HttpError {
    /// The status that the server answered with, if it answered with one of failure.
    pub fn status(&self) -> Option<u16> {
        match self.fault() {
            Fault::Status(status, _) | Fault::Lapsed(Some(status), _) => Some(status.as_u16()),
            Fault::Denied(challenge) => Some(challenge.status()),
            _ => None,
        }
    }

    /// The server's last challenge, if authentication is what failed.
    pub fn challenge(&self) -> Option<&Challenge> {
        if let Fault::Denied(challenge) = self.fault() { Some(challenge) } else { None }
    }

    /// The JSON-RPC error that came with the status, and named no request.
    pub fn answer(&self) -> Option<&RpcError> {
        match self.fault() {
            Fault::Status(_, answer) | Fault::Lapsed(_, answer) => answer.as_ref(),
            _ => None,
        }
    }

    /// Whether the server may have acted on the request. If not, it is safe to send again.
    pub fn may_have_run(&self) -> bool {
        match self.fault() {
            Fault::Cut(_) | Fault::Redirected => true,
            Fault::Status(status, _) => !status.is_client_error(),
            _ => false,
        }
    }

    pub(crate) fn fault(&self) -> &Fault {
        &self.0
    }

    /// Whether this is one of the ways in which a server turns down a method that it does not know.
    pub(crate) fn is_rejection(&self) -> bool {
        match self.fault() {
            Fault::Status(status, _) => is_rejection(*status),
            fault => matches!(fault, Fault::Cut(_)),
        }
    }
}

/// A server that is busy or down, or wants credentials, has said nothing about the request.
pub(super) fn is_rejection(status: StatusCode) -> bool {
    matches!(status.as_u16(), 400..=501) && !matches!(status.as_u16(), 401 | 403 | 407 | 408 | 429)
}

impl Fault {
    pub(super) fn cut(error: reqwest::Error) -> Self {
        Fault::Cut(root_cause(error))
    }
}

/// `reqwest`'s own text has the URL, and the cause is at the end of its chain.
pub(super) fn root_cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let chain = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
    chain.last().map(ToString::to_string).unwrap_or_default()
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        Error::Http(HttpError(Box::new(fault)))
    }
}

impl fmt::Display for HttpError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.fault() {
            Fault::Setup(mistake) => f.write_str(mistake),
            Fault::Unreachable { origin, cause } => write!(
                f,
                "{origin} could not be reached: {}; check the URL, and that the server is running",
                Escaped::long(cause)
            ),
            Fault::Cut(cause) => write!(
                f,
                "the answer was cut off ({}); the request may have run, so it was not sent again",
                Escaped::long(cause)
            ),
            Fault::Status(status, answer) => {
                write!(f, "the server answered HTTP {status}")?;
                answer.iter().try_for_each(|answer| write!(f, ", with the error {}", answer.code))?;
                f.write_str(match status.as_u16() {
                    404 | 405 => "; check that the URL is its MCP endpoint, which often ends in `/mcp`",
                    413 => "; send less",
                    408 | 429 | 502..=504 => "; try again later",
                    _ => "; its log may say why",
                })
            }
            Fault::Denied(challenge) if challenge.status() == 401 => f.write_str(
                "authentication failed (HTTP 401); give a valid token, with `bearer_token` or `token_source`",
            ),
            Fault::Denied(_) => {
                f.write_str("the server denied access (HTTP 403); check the token and its scopes")
            }
            Fault::TokenSource(cause) => write!(f, "the token source failed: {}", Escaped::long(cause)),
            Fault::Redirected => f.write_str(
                "the server redirects, and only a few 307 or 308 redirects within its origin are followed; use the final URL",
            ),
            Fault::DeprecatedTransport => f.write_str(
                "the server speaks only the deprecated HTTP+SSE transport at this URL; use its Streamable HTTP endpoint, which often ends in `/mcp`",
            ),
            Fault::Lapsed(Some(status), _) => write!(
                f,
                "the server does not keep to what it has just negotiated (HTTP {status}); if it has replicas, check that they are alike and that a session stays with one"
            ),
            Fault::Lapsed(None, _) => f.write_str("the session was lost before the request could be sent; try again"),
            Fault::WrongHeaders(_) => f.write_str("the server refused the request's headers"),
            Fault::NotRenewed(cause) => write!(f, "the session had to be negotiated again, and that failed: {cause}"),
        }
    }
}

crate::text::debug_as_display!(HttpError);

impl std::error::Error for HttpError {}
