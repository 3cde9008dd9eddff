//! Bearer tokens, and the hook by which an application gets new ones.

use std::pin::Pin;
use std::sync::atomic::{AtomicU64, Ordering};

use http::HeaderValue;
use tokio::sync::Mutex;

use crate::error::{Challenge, HttpFailure};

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

/// Wraps a [`TokenSource`], so that requests that are refused together challenge it only once.
pub(super) struct Tokens {
    source: Box<dyn DynTokenSource>,
    /// How many challenges the source has answered.
    answered: AtomicU64,
    last_answer: Mutex<Result<bool, HttpFailure>>,
}

impl Tokens {
    pub(super) fn new(source: impl TokenSource) -> Self {
        Tokens { source: Box::new(source), answered: AtomicU64::new(0), last_answer: Mutex::new(Ok(false)) }
    }

    /// The `Authorization` header, and how many challenges had been answered when it was made.
    pub(super) async fn header(&self) -> Result<(Option<HeaderValue>, u64), HttpFailure> {
        let answered_before = self.answered.load(Ordering::Acquire);
        let token = self.source.token().await.map_err(|error| HttpFailure::TokenSource(error.to_string()))?;
        let header = token.as_deref().map(bearer).transpose();
        Ok((header.map_err(|cause| HttpFailure::TokenSource(cause.to_owned()))?, answered_before))
    }

    /// Returns whether to send the request again. If a challenge has been answered since the refused
    /// header was made, that answer is used.
    pub(super) async fn challenge(
        &self,
        challenge: Challenge,
        answered_before: u64,
    ) -> Result<bool, HttpFailure> {
        let mut last_answer = self.last_answer.lock().await;
        if self.answered.load(Ordering::Acquire) == answered_before {
            let answer = self.source.challenged(challenge).await;
            *last_answer = answer.map_err(|error| HttpFailure::TokenSource(error.to_string()));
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

type BoxedResult<'a, T> = Pin<Box<dyn Future<Output = Result<T, TokenError>> + Send + 'a>>;

/// [`TokenSource`] as a trait object.
trait DynTokenSource: Send + Sync {
    fn token(&self) -> BoxedResult<'_, Option<String>>;
    fn challenged(&self, challenge: Challenge) -> BoxedResult<'_, bool>;
}

impl<T: TokenSource> DynTokenSource for T {
    fn token(&self) -> BoxedResult<'_, Option<String>> {
        Box::pin(TokenSource::token(self))
    }

    fn challenged(&self, challenge: Challenge) -> BoxedResult<'_, bool> {
        Box::pin(TokenSource::challenged(self, challenge))
    }
}
