//! Checks `Host` and `Origin`, which keeps a web page from reaching a local server through DNS rebinding.

use std::net::IpAddr;

use http::header::{HOST, ORIGIN};
use http::uri::Authority;
use http::{HeaderMap, HeaderValue, StatusCode, Uri};

use super::response::Rejection;
use crate::server::error::BuildError;
use crate::text::Escaped;

/// The hosts and the origins that are accepted besides loopback.
#[derive(Debug, Clone, Default)]
pub(super) struct AllowedHosts {
    hosts: Vec<Authority>,
    pub any_host: bool,
    origins: Vec<WebOrigin>,
}

/// An origin in lower case, and without a port that is the scheme's default.
#[derive(Debug, Clone, PartialEq)]
struct WebOrigin {
    scheme: String,
    host: String,
    port: Option<u16>,
}

fn malformed(value: &str, expected: &str) -> BuildError {
    BuildError(vec![format!("`{}` is not {expected}", Escaped::new(value))])
}

impl AllowedHosts {
    pub(super) fn allow_host(&mut self, host: &str) -> Result<(), BuildError> {
        let authority =
            host.trim().trim_end_matches('/').parse().ok().and_then(|uri: Uri| uri.into_parts().authority);
        let error = || malformed(host, "a host; write one like `mcp.example.com`, or use `allow_any_host`");
        self.hosts.push(authority.filter(is_plain).ok_or_else(error)?);
        Ok(())
    }

    pub(super) fn allow_origin(&mut self, origin: &str) -> Result<(), BuildError> {
        let error = || malformed(origin, "an origin; write one like `https://app.example.com`");
        self.origins.push(WebOrigin::parse(origin.trim().as_bytes()).ok_or_else(error)?);
        Ok(())
    }

    pub(super) fn check(&self, uri: &Uri, headers: &HeaderMap) -> Result<(), Rejection> {
        let forbidden = |what: &str, value: &[u8], remedy: &str| {
            let value = String::from_utf8_lossy(value);
            let message = format_args!(
                "the {what} `{}` is not allowed; the server can allow it with `{remedy}`",
                Escaped::new(&value)
            );
            Rejection::new(StatusCode::FORBIDDEN, message)
        };
        // HTTP/2 has the host in the URI.
        let hosts = headers.get_all(HOST).iter().map(HeaderValue::as_bytes);
        let mut hosts = hosts.chain(uri.authority().map(|host| host.as_str().as_bytes())).peekable();
        let mut is_local = hosts.peek().is_some();
        if !is_local && !self.any_host {
            return Err(Rejection::bad_request("the request has no `Host` header"));
        }
        for written in hosts {
            let host = Authority::try_from(written).ok().filter(is_plain);
            if !host.as_ref().is_some_and(|host| is_loopback(host.host())) {
                is_local = false;
                if !self.any_host && !host.is_some_and(|host| self.is_listed(&host)) {
                    return Err(forbidden("host", written, "allow_host"));
                }
            }
        }
        let is_allowed =
            |origin: WebOrigin| (is_local && is_loopback(&origin.host)) || self.origins.contains(&origin);
        let mut origins = headers.get_all(ORIGIN).iter().map(HeaderValue::as_bytes);
        match origins.find(|origin| !WebOrigin::parse(origin).is_some_and(is_allowed)) {
            Some(origin) => Err(forbidden("origin", origin, "allow_origin")),
            None => Ok(()),
        }
    }

    fn is_listed(&self, host: &Authority) -> bool {
        self.hosts.iter().any(|listed| {
            listed.host().eq_ignore_ascii_case(host.host())
                && match (listed.port_u16(), host.port_u16()) {
                    // Clients leave out a default port.
                    (None, _) | (Some(80 | 443), None) => true,
                    (listed, port) => listed == port,
                }
        })
    }
}

impl WebOrigin {
    fn parse(text: &[u8]) -> Option<Self> {
        let uri = Uri::try_from(text).ok()?;
        let (scheme, host) =
            (uri.scheme_str()?.to_ascii_lowercase(), uri.authority().filter(|host| is_plain(host))?);
        let port =
            host.port_u16().filter(|port| !matches!((scheme.as_str(), port), ("http", 80) | ("https", 443)));
        Some(WebOrigin { scheme, host: host.host().to_ascii_lowercase(), port })
    }
}

/// Whether `authority` is one host, perhaps with a port: no user name, wildcard or list.
fn is_plain(authority: &Authority) -> bool {
    !authority.as_str().contains(['@', '*', ','])
        && (authority.port_u16().is_some() || authority.host() == authority.as_str())
}

fn is_loopback(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost")
        || host.trim_matches(['[', ']']).parse().is_ok_and(|address: IpAddr| address.is_loopback())
}
