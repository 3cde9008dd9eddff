//! The server over Streamable HTTP, with both eras on one endpoint.

mod admission;
mod answer;
mod body;
mod era;
mod guard;
mod limits;
mod listen;
mod mirrors;
mod post;
mod sessions;

use std::convert::Infallible;
use std::fmt;
use std::sync::Arc;
use std::task::{Context, Poll};

use http::{HeaderMap, Method, Request, Response, StatusCode};
use http_body::Body;

pub use body::HttpBody;
pub use limits::HttpLimits;

use super::builder::Core;
use super::recent::RecentClients;
use super::session::Origin;
use super::{BuildError, Server};
use crate::connection::BoxFuture;
use crate::transport::http::headers::{EVENT_STREAM, SESSION_ID};
use admission::Admissions;
use answer::Rejection;
use era::Declared;
use guard::Guard;
use sessions::{Lease, Sessions};

/// How many kinds of stateless client are served without a new negotiation and a new record.
const RECENT_CLIENTS: usize = 256;

/// A [`Server`] as one HTTP endpoint, for clients of every revision that it speaks.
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
/// alone. Handlers read the name with [`Context::caller`](super::Context::caller).
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Caller(Arc<str>);

#[derive(Debug, Clone, Default)]
struct Settings {
    guard: Guard,
    limits: HttpLimits,
}

/// What the clones of a service share.
struct Endpoint {
    core: Arc<Core>,
    recent: Arc<RecentClients>,
    sessions: Arc<Sessions>,
    admissions: Arc<Admissions>,
}

type Answer = Result<Response<HttpBody>, Rejection>;

impl Server {
    /// This server as an HTTP endpoint, to mount in axum or to [serve](HttpService::serve) by itself.
    pub fn http(&self) -> HttpService {
        mirrors::warn_of_invalid_tools(&self.core);
        let endpoint = Endpoint {
            core: Arc::clone(&self.core),
            recent: Arc::new(RecentClients::new(RECENT_CLIENTS)),
            sessions: Arc::default(),
            admissions: Arc::default(),
        };
        HttpService { settings: Arc::default(), endpoint: Arc::new(endpoint) }
    }
}

impl HttpService {
    /// Also accepts requests whose `Host` is `host`: `mcp.example.com` on any port, or
    /// `mcp.example.com:8443` on that one. A whole URL stands for its host.
    ///
    /// # Errors
    ///
    /// If `host` is none of these.
    pub fn allow_host(mut self, host: &str) -> Result<Self, BuildError> {
        Arc::make_mut(&mut self.settings).guard.allow_host(host)?;
        Ok(self)
    }

    /// Accepts any `Host`. This is for a server behind a proxy that checks it, or one that
    /// authenticates every request. `Origin` is still checked.
    pub fn allow_any_host(mut self) -> Self {
        Arc::make_mut(&mut self.settings).guard.any_host = true;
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
        Arc::make_mut(&mut self.settings).guard.allow_origin(origin)?;
        Ok(self)
    }

    /// Replaces the bounds on all clients together. Each has the server's [`Limits`](crate::Limits) too.
    pub fn limits(mut self, limits: HttpLimits) -> Self {
        Arc::make_mut(&mut self.settings).limits = limits;
        self
    }

    /// Stops this service and its clones. New requests get status 503, and streams of notifications
    /// end. Running requests have [`shutdown_grace`](crate::Limits::shutdown_grace) to answer, and
    /// are then cancelled.
    ///
    /// Await it in the signal that you give to axum's `with_graceful_shutdown`, which would
    /// otherwise wait for ever for those streams.
    pub async fn shutdown(&self) {
        let Endpoint { core, sessions, admissions, .. } = &*self.endpoint;
        admissions.wind_down();
        _ = tokio::time::timeout(core.settings.limits.shutdown_grace, admissions.emptied()).await;
        admissions.cancel();
        sessions.end_all();
    }

    async fn respond(&self, request: Request<impl Body<Error: fmt::Display>>) -> Response<HttpBody> {
        self.answer(request).await.unwrap_or_else(Rejection::into_response)
    }

    async fn answer(&self, request: Request<impl Body<Error: fmt::Display>>) -> Answer {
        let (http::request::Parts { method, uri, headers, extensions, .. }, body) = request.into_parts();
        self.settings.guard.check(&uri, &headers)?;
        let origin = Origin {
            caller: extensions.get::<Caller>().map(|caller| Arc::clone(&caller.0)),
            extensions: (!extensions.is_empty()).then(|| Arc::new(extensions)),
        };
        match method {
            Method::POST => {
                let mut ticket = self.admit_post(&headers)?;
                let body = self.read(body, &mut ticket).await?;
                self.post(&headers, origin, body, ticket).await
            }
            Method::GET => self.get(&headers, &origin),
            Method::DELETE => {
                self.endpoint.sessions.end(&self.required_session(&headers, &origin)?);
                Ok(answer::empty(StatusCode::NO_CONTENT))
            }
            _ => Err(Rejection::method_not_allowed(self.endpoint.core.newest(true).is_some())),
        }
    }

    /// The stream of a session's messages that belong to no request.
    fn get(&self, headers: &HeaderMap, origin: &Origin) -> Answer {
        let lease = self.required_session(headers, origin)?;
        guard::check_accept(headers, &[EVENT_STREAM])?;
        let ticket = self.endpoint.admissions.admit(&self.settings.limits)?;
        ticket.attach(&lease.session().peer, &lease.session().peer.outbox)?;
        Ok(answer::events(HttpBody::of_session(lease.into_reader(), ticket, self.settings.limits.keep_alive)))
    }

    fn required_session(&self, headers: &HeaderMap, origin: &Origin) -> Result<Lease, Rejection> {
        let has_sessions = self.endpoint.core.newest(true).is_some();
        match Declared::by(headers, &self.endpoint.core) {
            _ if !has_sessions => Err(Rejection::method_not_allowed(false)),
            Declared::Stateless(_) => Err(Rejection::method_not_allowed(false)),
            declared => self
                .session(headers, declared, origin)?
                .ok_or_else(|| Rejection::bad_request(declared.why_no_session(&self.endpoint.core))),
        }
    }

    /// The session that a request names, if its revision has sessions.
    fn session(
        &self,
        headers: &HeaderMap,
        declared: Declared,
        origin: &Origin,
    ) -> Result<Option<Lease>, Rejection> {
        let has_sessions = matches!(declared, Declared::Nothing | Declared::Handshake)
            && self.endpoint.core.newest(true).is_some();
        let id = headers.get(SESSION_ID).filter(|id| has_sessions && !id.is_empty());
        id.map(|id| self.endpoint.sessions.find(id, origin.caller.as_deref())).transpose()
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
            .field("name", &self.endpoint.core.settings.info.name)
            .field("settings", &self.settings)
            .finish_non_exhaustive()
    }
}
