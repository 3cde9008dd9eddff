//! The server over Streamable HTTP, with both eras on one endpoint.

mod admission;
mod body;
mod endpoint;
mod hosts;
mod limits;
mod listener;
mod mirrored_headers;
mod output;
mod post;
mod response;
mod routing;
mod sessions;
mod watchdog;
mod write_timeout;

use std::convert::Infallible;
use std::fmt;
use std::sync::Arc;
use std::task::{Context, Poll};

use http::{Method, Request, Response};
use http_body::Body;
use tokio::net::TcpListener;

pub use body::HttpBody;
pub use limits::HttpLimits;
pub(super) use listener::bind_loopback;

use super::error::BuildError;
use super::request::TransportInfo;
use super::state::ServerState;
use crate::sync::BoxFuture;
use crate::transport::http::headers::EVENT_STREAM;
use endpoint::Endpoint;
use hosts::AllowedHosts;
use post::Post;
use response::{HttpResult, Rejection};

/// A [`Server`](crate::Server) as one HTTP endpoint, for clients of every revision that it speaks.
///
/// It is a tower `Service`, which answers at whatever path it is mounted. Clones share their
/// sessions. It accepts only requests that name a loopback host until you [allow](Self::allow_host)
/// another.
///
/// ```no_run
/// # async fn run(server: mcp_typestate::Server) -> Result<(), Box<dyn std::error::Error>> {
/// let app = axum::Router::new().route_service("/mcp", server.http().allow_host("mcp.example.com")?);
/// axum::serve(tokio::net::TcpListener::bind("127.0.0.1:8080").await?, app).await?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
#[must_use]
pub struct HttpService {
    settings: Arc<Settings>,
    endpoint: Arc<Endpoint>,
}

/// Who a request comes from. Your authentication middleware puts one into the request's extensions.
///
/// A session, and the `requestState` of a request that takes several rounds, then serve that caller
/// alone. Handlers read the name with [`Context::caller`](crate::server::Context::caller).
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Caller(Arc<str>);

#[derive(Debug, Clone, Default)]
struct Settings {
    hosts: AllowedHosts,
    limits: HttpLimits,
}

impl HttpService {
    /// Also accepts requests whose `Host` is `host`: `mcp.example.com` on any port, or
    /// `mcp.example.com:8443` on that one. A whole URL stands for its host.
    ///
    /// # Errors
    ///
    /// If `host` is none of these.
    pub fn allow_host(mut self, host: &str) -> Result<Self, BuildError> {
        Arc::make_mut(&mut self.settings).hosts.allow_host(host)?;
        Ok(self)
    }

    /// Accepts any `Host`. This is for a server behind a proxy that checks it, or one that
    /// authenticates every request. `Origin` is still checked.
    pub fn allow_any_host(mut self) -> Self {
        Arc::make_mut(&mut self.settings).hosts.any_host = true;
        self
    }

    /// Also accepts requests from web pages of `origin`, such as `https://app.example.com`. By
    /// default, only a page on loopback may call, and only a server on loopback. A browser also
    /// needs CORS headers, which are for your middleware to add.
    ///
    /// # Errors
    ///
    /// If `origin` lacks a scheme or a host.
    pub fn allow_origin(mut self, origin: &str) -> Result<Self, BuildError> {
        Arc::make_mut(&mut self.settings).hosts.allow_origin(origin)?;
        Ok(self)
    }

    /// Replaces the bounds on all clients together. Each has the server's [`Limits`](crate::Limits) too.
    pub fn limits(mut self, limits: HttpLimits) -> Self {
        Arc::make_mut(&mut self.settings).limits = limits;
        self
    }

    /// Serves HTTP/1.1 at the path `/mcp`, until a [`shutdown`](Self::shutdown) of a clone is done.
    /// Dropping this future closes every connection.
    pub async fn serve(self, listener: TcpListener) {
        listener::accept_connections(self, listener).await;
    }

    /// Stops this service and its clones. New requests get status 503, and streams of notifications
    /// end. Running requests have [`shutdown_grace`](crate::Limits::shutdown_grace) to answer, and
    /// are then cancelled.
    ///
    /// Await it in the signal that you give to axum's `with_graceful_shutdown`, which would
    /// otherwise wait for ever for those streams. axum also waits for a connection whose client has
    /// stopped reading, so put a timeout around it. [`serve`](Self::serve) closes such connections.
    pub async fn shutdown(&self) {
        self.endpoint.shutdown().await;
    }

    pub(super) fn new(server: &Arc<ServerState>) -> Self {
        mirrored_headers::warn_of_invalid_tools(&server.registry.catalog);
        HttpService { settings: Arc::default(), endpoint: Arc::new(Endpoint::new(server)) }
    }

    async fn respond(&self, request: Request<impl Body<Error: fmt::Display>>) -> Response<HttpBody> {
        self.try_respond(request).await.unwrap_or_else(Rejection::into_response)
    }

    async fn try_respond(&self, request: Request<impl Body<Error: fmt::Display>>) -> HttpResult {
        let (http::request::Parts { method, uri, headers, extensions, .. }, body) = request.into_parts();
        let (endpoint, limits) = (&*self.endpoint, &self.settings.limits);
        self.settings.hosts.check(&uri, &headers)?;
        let transport = TransportInfo {
            caller: extensions.get::<Caller>().map(|caller| Arc::clone(&caller.0)),
            is_reply_only: !response::accepts(&headers, EVENT_STREAM),
            http_extensions: (!extensions.is_empty()).then(|| Arc::new(extensions)),
        };
        match method {
            Method::POST => {
                let post = Post { endpoint, limits, headers: &headers };
                let mut admission = post.admit()?;
                let body = post.read_body(body, &mut admission).await?;
                post.respond(transport, body, admission).await
            }
            Method::GET => endpoint.get(&headers, &transport, limits),
            Method::DELETE => endpoint.delete(&headers, &transport),
            _ => Err(Rejection::method_not_allowed(endpoint.server.config.accepts_handshake())),
        }
    }
}

impl<B> tower_service::Service<Request<B>> for HttpService
where
    B: Body<Error: fmt::Display> + Send + 'static,
{
    type Response = Response<HttpBody>;
    type Error = Infallible;
    type Future = BoxFuture<Result<Self::Response, Infallible>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<B>) -> Self::Future {
        let service = self.clone();
        Box::pin(async move { Ok(service.respond(request).await) })
    }
}

impl Caller {
    /// `name` must be the same in each request of one caller, and differ between callers: a user's
    /// id, say, and not a token that is renewed.
    pub fn new(name: impl Into<String>) -> Self {
        Caller(name.into().into())
    }
}

impl fmt::Debug for HttpService {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HttpService")
            .field("name", &self.endpoint.server.config.settings.info.name)
            .field("settings", &self.settings)
            .finish_non_exhaustive()
    }
}
