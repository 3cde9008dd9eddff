//! The client's end of Streamable HTTP.
//!
//! The [`driver`] takes each message from the outbox. A request becomes an [`exchange`]: one `POST` and
//! its response. Everything else goes through the [`session`] that the last handshake began.

mod auth;
mod body;
mod driver;
mod endpoint;
mod events;
mod exchange;
mod mirrors;
mod session;
mod sse;

use std::fmt;
use std::sync::Arc;

pub use auth::{TokenError, TokenSource};
pub(crate) use driver::drive;
pub(crate) use endpoint::Endpoint;
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_LENGTH, CONTENT_TYPE, TRANSFER_ENCODING};
use http::{HeaderMap, HeaderName, HeaderValue};
use reqwest::Url;

use super::headers;
use crate::error::HttpFailure;

/// A server at a URL, to be reached over Streamable HTTP.
///
/// ```no_run
/// use mcp_typestate::{Client, Policy, caps::Tools, transport::Http};
///
/// # async fn run(token: String) -> Result<(), mcp_typestate::Error> {
/// let client = Client::builder("assistant", "1.0")
///     .policy(Policy::allow_tools(["search"]))
///     .connect::<Tools>(Http::new("https://notes.example/mcp").bearer_token(token))
///     .await?;
/// # Ok(()) }
/// ```
///
/// A URL, header or token that is not valid makes `connect` fail. Errors, logs and `Debug` show the
/// URL's origin alone, and no header's value. `docs/http-client.md` has the rest.
#[derive(Clone)]
#[must_use]
pub struct Http {
    /// If the URL, a header or the token is not valid, this holds the first such error instead.
    url: Result<Url, String>,
    headers: HeaderMap,
    tokens: Option<Arc<auth::Tokens>>,
    client: Option<reqwest::Client>,
    configure: Option<Arc<dyn Fn(reqwest::ClientBuilder) -> reqwest::ClientBuilder + Send + Sync>>,
}

impl Http {
    /// The server whose MCP endpoint is `url`. A user name and password in it are sent as Basic
    /// authentication.
    pub fn new(url: impl AsRef<str>) -> Self {
        let url = match Url::parse(url.as_ref()) {
            Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
            Ok(_) => Err("the URL must begin with `http://` or `https://`".to_owned()),
            Err(error) => Err(format!("the URL is not valid ({error}); write it as `https://host/path`")),
        };
        Http { url, headers: HeaderMap::new(), tokens: None, client: None, configure: None }
    }

    /// Adds a header to every request. It cannot be one that the protocol sets.
    pub fn header(mut self, name: impl AsRef<str>, value: impl AsRef<str>) -> Self {
        match parse_header(name.as_ref(), value.as_ref()) {
            Ok((name, value)) => _ = self.headers.append(name, value),
            Err(cause) => self.url = self.url.and(Err(cause)),
        }
        self
    }

    /// Sends `Authorization: Bearer` with this token in every request.
    pub fn bearer_token(mut self, token: impl AsRef<str>) -> Self {
        match auth::bearer(token.as_ref()) {
            Ok(value) => _ = self.headers.insert(AUTHORIZATION, value),
            Err(cause) => self.url = self.url.and(Err(cause.to_owned())),
        }
        self
    }

    /// Asks `source` for each request's bearer token, and shows it the server's 401 and 403 answers.
    pub fn token_source(mut self, source: impl TokenSource) -> Self {
        self.tokens = Some(Arc::new(auth::Tokens::new(source)));
        self
    }

    /// Adjusts the `reqwest` client that is built for the connection: its proxy, say, or its TLS.
    /// The rule for redirects stays ours.
    pub fn configure(
        mut self,
        adjust: impl Fn(reqwest::ClientBuilder) -> reqwest::ClientBuilder + Send + Sync + 'static,
    ) -> Self {
        self.configure = Some(Arc::new(adjust));
        self
    }

    /// Uses your own `reqwest` client as it is, to share its pool of connections.
    ///
    /// Build it with `redirect(Policy::none())`. Otherwise it follows a redirect to another origin,
    /// with every header but `Authorization`, before this library can refuse the answer.
    pub fn client(mut self, client: reqwest::Client) -> Self {
        self.client = Some(client);
        self
    }

    /// Checks the URL, headers and token without connecting, to tell a user's mistake from a server's.
    ///
    /// # Errors
    ///
    /// With the first that is not valid, as `connect` would.
    pub fn validate(&self) -> Result<(), crate::Error> {
        self.url.as_ref().map(drop).map_err(|cause| HttpFailure::Setup(cause.clone()).into())
    }

    /// Whether a request may have to wait for someone to sign in.
    pub(crate) fn has_token_source(&self) -> bool {
        self.tokens.is_some()
    }
}

/// The error never quotes an invalid name, since that may be a whole header line with its secret.
fn parse_header(name: &str, value: &str) -> Result<(HeaderName, HeaderValue), String> {
    use headers::{LAST_EVENT_ID, METHOD, NAME, PROTOCOL_VERSION, SESSION_ID};

    let name = HeaderName::try_from(name.trim())
        .map_err(|_| "a header's name is not valid; give it without a colon or spaces".to_owned())?;
    let of_http = [ACCEPT, CONTENT_LENGTH, CONTENT_TYPE, TRANSFER_ENCODING];
    let of_mcp = [LAST_EVENT_ID, METHOD, NAME, PROTOCOL_VERSION, SESSION_ID];
    if of_http.contains(&name) || of_mcp.contains(&name) || name.as_str().starts_with(headers::PARAM_PREFIX) {
        return Err(format!("the header `{name}` is set by the library; leave it out"));
    }
    let mut value = HeaderValue::try_from(value.trim())
        .map_err(|_| format!("the value of the header `{name}` has a line break or a control character"))?;
    value.set_sensitive(true);
    Ok((name, value))
}

impl fmt::Debug for Http {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Http")
            .field("origin", &self.url.as_ref().map(|url| url.origin().ascii_serialization()))
            .field("headers", &self.headers.keys().collect::<Vec<_>>())
            .finish_non_exhaustive()
    }
}
