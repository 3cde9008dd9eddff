//! One HTTP request to the server's URL, with its credentials.

use std::sync::Arc;
use std::time::Duration;

use http::header::{ACCEPT, ACCEPT_ENCODING, AUTHORIZATION, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use reqwest::{Body, Response, Url, redirect};

use super::Http;
use super::auth::Tokens;
use crate::error::{Challenge, HttpFailure, root_cause};
use crate::transport::http::headers::{EVENT_STREAM, JSON};

/// How often one request is sent again after a challenge.
const MAX_RETRIES: u32 = 3;
const MAX_REDIRECTS: usize = 5;
/// Node.js and uvicorn close a connection after 5 idle seconds. We drop it sooner, because a request
/// that is sent just as it closes is lost, and we could not know that it did not run.
const POOL_IDLE_TIMEOUT: Duration = Duration::from_secs(4);

pub(crate) struct Endpoint {
    client: reqwest::Client,
    url: Url,
    headers: HeaderMap,
    tokens: Option<Arc<Tokens>>,
}

impl Endpoint {
    pub(crate) fn new(http: &Http) -> Result<Self, HttpFailure> {
        let url = http.url.clone().map_err(HttpFailure::Setup)?;
        let client = match &http.client {
            Some(client) => client.clone(),
            None => build_client(&url, http)?,
        };
        // This moves a user name and password from the URL to a header.
        let template = client.get(url).headers(http.headers.clone()).build().map_err(unusable)?;
        let (url, headers) = (template.url().clone(), template.headers().clone());
        Ok(Endpoint { client, url, headers, tokens: http.tokens.clone() })
    }

    /// The application's headers, and those that every request with this method has.
    pub(super) fn headers(&self, method: &Method) -> HeaderMap {
        let mut headers = self.headers.clone();
        headers.reserve(7);
        // Without this header any encoding is allowed, and a proxy that compresses may hold events back.
        headers.entry(ACCEPT_ENCODING).or_insert(HeaderValue::from_static("identity"));
        if method == Method::GET {
            headers.insert(ACCEPT, HeaderValue::from_static(EVENT_STREAM));
        } else {
            headers.insert(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
        }
        if method == Method::POST {
            headers.insert(CONTENT_TYPE, HeaderValue::from_static(JSON));
        }
        headers
    }

    /// Returns the response whatever its status, except that 401, 403 and a redirect are errors.
    pub(super) async fn send(
        &self,
        method: Method,
        headers: HeaderMap,
        body: Option<Vec<u8>>,
    ) -> Result<Response, HttpFailure> {
        let mut request = reqwest::Request::new(method, self.url.clone());
        (*request.headers_mut(), *request.body_mut()) = (headers, body.map(Body::from));
        match &self.tokens {
            Some(tokens) => Box::pin(self.send_with(tokens, request)).await,
            None => self.execute(request, 1).await,
        }
    }

    async fn send_with(
        &self,
        tokens: &Tokens,
        mut request: reqwest::Request,
    ) -> Result<Response, HttpFailure> {
        let mut attempt = 0;
        loop {
            attempt += 1;
            let (method, again) = (request.method().clone(), request.try_clone());
            let (header, answered_before) = tokens.header().await?;
            header.into_iter().for_each(|header| _ = request.headers_mut().insert(AUTHORIZATION, header));
            let challenge = match self.execute(request, attempt).await {
                Err(HttpFailure::Denied(challenge)) => challenge,
                outcome => return outcome,
            };
            // Nobody should be asked to sign in for the `DELETE` that ends a session, or for a stream that the server does not offer.
            let is_worth_asking =
                method == Method::POST || (method == Method::GET && challenge.status() == 401);
            match again.filter(|_| is_worth_asking && attempt <= MAX_RETRIES) {
                Some(again) if tokens.challenge(challenge.clone(), answered_before).await? => request = again,
                _ => return Err(HttpFailure::Denied(challenge)),
            }
        }
    }

    async fn execute(&self, request: reqwest::Request, attempt: u32) -> Result<Response, HttpFailure> {
        let response = self.client.execute(request).await.map_err(|error| match error.is_connect() {
            true => HttpFailure::Unreachable {
                origin: self.url.origin().ascii_serialization(),
                cause: root_cause(error),
            },
            false => HttpFailure::disconnected(error),
        })?;
        let has_left_origin = *response.url() != self.url && response.url().origin() != self.url.origin();
        match response.status() {
            status if status.is_redirection() || has_left_origin => Err(HttpFailure::Redirected),
            status @ (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) => {
                Err(HttpFailure::Denied(Challenge::new(status, response.headers(), attempt)))
            }
            _ => Ok(response),
        }
    }
}

fn build_client(url: &Url, http: &Http) -> Result<reqwest::Client, HttpFailure> {
    let mut builder = reqwest::Client::builder().pool_idle_timeout(POOL_IDLE_TIMEOUT).user_agent(concat!(
        env!("CARGO_PKG_NAME"),
        "/",
        env!("CARGO_PKG_VERSION")
    ));
    // Reading the system's root certificates takes time, and fails where there are none.
    if url.scheme() == "http" {
        builder = builder.tls_certs_only([]);
    }
    // A proxy from the environment cannot reach our loopback, and would see the credentials.
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    if host == "localhost" || host.parse().is_ok_and(|address: std::net::IpAddr| address.is_loopback()) {
        builder = builder.no_proxy();
    }
    if let Some(configure) = &http.configure {
        builder = configure(builder);
    }
    let origin = url.origin();
    let redirects = redirect::Policy::custom(move |hop| {
        // The other statuses turn a `POST` into a `GET`.
        let keeps_body = matches!(hop.status().as_u16(), 307 | 308);
        match keeps_body && hop.url().origin() == origin && hop.previous().len() <= MAX_REDIRECTS {
            true => hop.follow(),
            false => hop.stop(),
        }
    });
    builder.redirect(redirects).referer(false).build().map_err(unusable)
}

fn unusable(error: reqwest::Error) -> HttpFailure {
    HttpFailure::Setup(format!("the HTTP client could not be set up: {}", root_cause(error)))
}
