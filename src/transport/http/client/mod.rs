//! The client's end of Streamable HTTP.
//!
//! The [`driver`] takes each message from the outbox. A request becomes an [`exchange`], and all else
//! goes through the [`conversation`] that the last handshake began. Nothing here negotiates: when
//! the server has forgotten or outgrown the negotiation, the [`Owner`] is told.

mod auth;
mod conversation;
mod driver;
mod endpoint;
mod error;
mod events;
mod exchange;
mod outgoing;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

pub use auth::{Challenge, TokenError, TokenSource};
pub(crate) use driver::drive;
pub(crate) use endpoint::Endpoint;
pub(crate) use error::Fault;
pub use error::HttpError;
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_LENGTH, CONTENT_TYPE, TRANSFER_ENCODING};
use http::{HeaderMap, HeaderName, HeaderValue};
use reqwest::Url;

use super::headers::{self, Mirror};
use crate::connection::Receiver;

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
    /// The first mistake takes the URL's place.
    url: Result<Url, String>,
    headers: HeaderMap,
    tokens: Option<Arc<auth::Tokens>>,
    client: Option<reqwest::Client>,
    configure: Option<Arc<dyn Fn(reqwest::ClientBuilder) -> reqwest::ClientBuilder + Send + Sync>>,
}

/// What the transport needs from the layer that negotiates.
pub(crate) trait Owner: Receiver + Send {
    /// How long a message may take that no caller can give up.
    fn timeout(&self) -> Duration;
    /// The arguments of this tool that are mirrored in headers.
    fn mirrors(&self, tool: &str) -> Vec<Mirror>;
    /// The server has answered a handshake, with a session id or without.
    fn greeted(&self, has_session: bool);
    /// The negotiation no longer holds, and a new one is needed.
    fn lapsed(&self);
    /// Notifications may have been lost, and if `for_good`, no more will come.
    fn interrupted(&self, for_good: bool);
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
            Err(mistake) => self.url = self.url.and(Err(mistake)),
        }
        self
    }

    /// Sends `Authorization: Bearer` with this token in every request.
    pub fn bearer_token(mut self, token: impl AsRef<str>) -> Self {
        match auth::bearer(token.as_ref()) {
            Ok(value) => _ = self.headers.insert(AUTHORIZATION, value),
            Err(mistake) => self.url = self.url.and(Err(mistake.to_owned())),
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
        self.url.as_ref().map(drop).map_err(|mistake| Fault::Setup(mistake.clone()).into())
    }

    /// Whether a request may have to wait for someone to sign in.
    pub(crate) fn has_token_source(&self) -> bool {
        self.tokens.is_some()
    }
}

/// A mistake quotes no name that is not valid, since that may be a whole line with its secret.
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
