//! Bearer tokens, and the hook by which an application gets new ones.

use std::fmt;
use std::pin::Pin;
use std::sync::atomic::{AtomicU64, Ordering};

use http::{HeaderMap, HeaderValue, StatusCode};
use tokio::sync::Mutex;

use super::Fault;

/// Why a [`TokenSource`] failed. Its text becomes part of the call's error.
pub type TokenError = Box<dyn std::error::Error + Send + Sync>;

/// Supplies bearer tokens, for [`Http::token_source`](super::Http::token_source). This is where an
/// OAuth library plugs in.
///
/// Both methods run within the timeout of the call that needs them, and are dropped with it.
///
/// ```
/// use mcp_typestate::transport::{Challenge, TokenError, TokenSource};
///
/// /// A token that another program keeps fresh.
/// struct Mounted;
///
/// impl TokenSource for Mounted {
///     async fn token(&self) -> Result<Option<String>, TokenError> {
///         Ok(Some(std::fs::read_to_string("/run/secrets/token")?))
///     }
///
///     async fn challenged(&self, challenge: Challenge) -> Result<bool, TokenError> {
///         Ok(challenge.status() == 401 && challenge.attempt() == 1)
///     }
/// }
/// ```
pub trait TokenSource: Send + Sync + 'static {
    /// The token for a request that is about to be sent, or `None` while there is none.
    fn token(&self) -> impl Future<Output = Result<Option<String>, TokenError>> + Send;

    /// The server has answered 401 or 403. Return `true` to have the request sent again, with what
    /// [`token`](Self::token) gives then.
    ///
    /// Requests that are refused together share one call, and none is sent again more than three times.
    fn challenged(&self, challenge: Challenge) -> impl Future<Output = Result<bool, TokenError>> + Send;
}

/// A server's demand for other credentials.
#[derive(Clone)]
pub struct Challenge {
    status: StatusCode,
    www_authenticate: Option<String>,
    attempt: u32,
}

impl Challenge {
    pub(super) fn new(status: StatusCode, headers: &HeaderMap, attempt: u32) -> Self {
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

/// A [`TokenSource`] that is challenged by one request at a time.
pub(super) struct Tokens {
    source: Box<dyn Erased>,
    /// How many challenges the source has answered.
    answered: AtomicU64,
    last_answer: Mutex<Result<bool, Fault>>,
}

impl Tokens {
    pub(super) fn new(source: impl TokenSource) -> Self {
        Tokens { source: Box::new(source), answered: AtomicU64::new(0), last_answer: Mutex::new(Ok(false)) }
    }

    /// The `Authorization` header, and its age for [`challenge`](Self::challenge).
    pub(super) async fn header(&self) -> Result<(Option<HeaderValue>, u64), Fault> {
        let age = self.answered.load(Ordering::Acquire);
        let token = self.source.token().await.map_err(|error| Fault::TokenSource(error.to_string()))?;
        let header = token.as_deref().map(bearer).transpose();
        Ok((header.map_err(|mistake| Fault::TokenSource(mistake.to_owned()))?, age))
    }

    /// Whether to send the request again.
    pub(super) async fn challenge(&self, challenge: Challenge, age: u64) -> Result<bool, Fault> {
        let mut last_answer = self.last_answer.lock().await;
        if self.answered.load(Ordering::Acquire) == age {
            let answer = self.source.challenged(challenge).await;
            *last_answer = answer.map_err(|error| Fault::TokenSource(error.to_string()));
            self.answered.fetch_add(1, Ordering::AcqRel);
        }
        last_answer.clone()
    }
}

/// A token often comes from a file, with its newline, or is copied with the scheme in front.
pub(super) fn bearer(token: &str) -> Result<HeaderValue, &'static str> {
    let token = token.trim_start_matches('\u{feff}').trim();
    let token = token.strip_prefix("Bearer ").unwrap_or(token);
    if token.is_empty() {
        return Err("the bearer token is empty");
    }
    let mut value = HeaderValue::try_from(format!("Bearer {token}"))
        .map_err(|_| "the bearer token has a line break or a control character")?;
    value.set_sensitive(true);
    Ok(value)
}

type Answer<'a, T> = Pin<Box<dyn Future<Output = Result<T, TokenError>> + Send + 'a>>;

trait Erased: Send + Sync {
    fn token(&self) -> Answer<'_, Option<String>>;
    fn challenged(&self, challenge: Challenge) -> Answer<'_, bool>;
}

impl<T: TokenSource> Erased for T {
    fn token(&self) -> Answer<'_, Option<String>> {
        Box::pin(TokenSource::token(self))
    }

    fn challenged(&self, challenge: Challenge) -> Answer<'_, bool> {
        Box::pin(TokenSource::challenged(self, challenge))
    }
}
