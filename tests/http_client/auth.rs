//! Credentials: where they go, and where they never do.

use std::fmt::Write;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::response::{IntoResponse, Response};
use mcp_typestate::caps::Tools;
use mcp_typestate::revision::Revision;
use mcp_typestate::transport::{Challenge, Http, TokenError, TokenSource};
use tokio::task::JoinSet;
use tracing::span::{Attributes, Id, Record};

use crate::support::*;

/// Gives `token-N`, where N counts the challenges that it has seen.
#[derive(Clone, Default)]
struct Counter {
    challenges: Arc<Mutex<Vec<Challenge>>>,
    verdict: Option<fn() -> Result<bool, TokenError>>,
}

impl Counter {
    fn count(&self) -> usize {
        self.challenges.lock().unwrap().len()
    }
}

impl TokenSource for Counter {
    async fn token(&self) -> Result<Option<String>, TokenError> {
        Ok((self.count() > 0).then(|| format!("token-{}", self.count())))
    }

    async fn challenged(&self, challenge: Challenge) -> Result<bool, TokenError> {
        tokio::time::sleep(Duration::from_millis(50)).await;
        self.challenges.lock().unwrap().push(challenge);
        self.verdict.map_or(Ok(true), |verdict| verdict())
    }
}

fn demand(mock: &Mock, token: &'static str, status: u16) {
    mock.script(move |seen| {
        let challenge = ([("www-authenticate", "Bearer scope=\"notes\"")], answer(status, ""));
        (seen.header("authorization") != Some(&format!("Bearer {token}"))).then(|| challenge.into_response())
    });
}

fn redirect(status: u16, location: &str) -> Response {
    ([("location", location)], answer(status, "")).into_response()
}

#[tokio::test]
async fn credentials_go_with_every_request_as_users_paste_them() {
    for token in ["abc", "abc\r\n", "Bearer abc"] {
        let mock = Mock::start(Offer::at(HANDSHAKE)).await;
        let target = mock.http().bearer_token(token).header("X-Team", " blue\n");
        client().connect::<Tools>(target).await.unwrap().close().await;
        assert_eq!((mock.count("GET"), mock.count("DELETE")), (1, 1));
        for seen in mock.all() {
            assert_eq!(
                (seen.header("authorization"), seen.header("x-team")),
                (Some("Bearer abc"), Some("blue"))
            );
        }
    }
    let mock = Mock::start(Offer::at(STATELESS)).await;
    client().connect::<Tools>(Http::new(mock.url.replace("//", "//a:b@") + "?key=1")).await.unwrap();
    assert_eq!(mock.all()[0].header("authorization"), Some("Basic YTpi"));
    assert_eq!(mock.all()[0].uri, "/mcp?key=1");
}

#[tokio::test]
async fn a_header_that_cannot_be_sent_is_refused_unquoted() {
    let mock = Mock::start(Offer::at(STATELESS)).await;
    for target in [
        mock.http().header("Authorization: SECRET", ""),
        mock.http().header("x-key", "SECRET\r\nx-other: 1"),
        mock.http().header("Mcp-Session-Id", "SECRET"),
        mock.http().bearer_token("SECRET\nSECRET"),
        mock.http().bearer_token(" "),
    ] {
        let error = http_error(client().connect::<Tools>(target).await).to_string();
        assert!(!error.to_uppercase().contains("SECRET"), "{error}");
    }
    assert!(mock.all().is_empty());
}

#[tokio::test]
async fn a_slow_sign_in_does_not_downgrade_and_concurrent_calls_share_one() {
    let (mock, source) = (Mock::start(Offer::at(STATELESS)).await, Counter::default());
    demand(&mock, "token-1", 401);
    let builder = client().probe_timeout(Duration::from_millis(1));
    let client = builder.connect::<Tools>(mock.http().token_source(source.clone())).await.unwrap();
    assert_eq!((client.revision(), mock.count("initialize")), (Revision::V2026_07_28, 0));

    demand(&mock, "token-2", 403);
    let calls: JoinSet<_> = (0..16).map(|_| client.tools_call("echo", ())).collect();
    assert!(calls.join_all().await.iter().all(Result::is_ok));
    assert_eq!(mock.state().tools_run, 16);
    let challenges = source.challenges.lock().unwrap();
    assert_eq!(challenges.iter().map(Challenge::status).collect::<Vec<_>>(), [401, 403]);
    assert_eq!(challenges[1].www_authenticate(), Some("Bearer scope=\"notes\""));
}

#[tokio::test]
async fn retries_are_bounded_and_the_source_can_stop_them() {
    type Verdict = fn() -> Result<bool, TokenError>;
    let cases: [(Verdict, usize, &str); 4] = [
        (|| Ok(true), 4, "authentication failed"),
        (|| Ok(false), 1, "authentication failed"),
        (|| Err("the user said no".into()), 1, "the user said no"),
        (|| panic!("as a test"), 1, "panicked"),
    ];
    for (verdict, requests, message) in cases {
        let mock = Mock::start(Offer::at(STATELESS)).await;
        demand(&mock, "never", 401);
        let target = mock.http().token_source(Counter { verdict: Some(verdict), ..Counter::default() });
        let error = http_error(client().connect::<Tools>(target).await).to_string();
        assert!(error.contains(message), "{error}");
        assert_eq!(mock.all().len(), requests);
    }
}

#[tokio::test]
async fn a_redirect_is_followed_only_within_the_origin() {
    let (mock, other) = (Mock::start(Offer::at(STATELESS)).await, Mock::start(Offer::at(STATELESS)).await);
    let target = mock.http().header("x-key", "k").configure(|builder| builder.user_agent("mine"));
    mock.script(|seen| (seen.uri == "/mcp").then(|| redirect(307, "/mcp/")));
    client().connect::<Tools>(target.clone()).await.unwrap();
    assert_eq!(
        (mock.all()[1].header("x-key"), mock.all()[1].header("user-agent")),
        (Some("k"), Some("mine"))
    );

    for (status, location) in [(307, &other.url), (308, &other.url), (302, &other.url), (307, &mock.url)] {
        let location = location.clone();
        mock.script(move |_| Some(redirect(status, &location)));
        let error = http_error(client().connect::<Tools>(target.clone()).await).to_string();
        assert!(error.contains("redirects"), "{error}");
    }
    assert!(other.all().is_empty());
}

#[tokio::test]
async fn the_applications_own_client_is_used() {
    let mock = Mock::start(Offer::at(STATELESS)).await;
    let own = reqwest::Client::builder().user_agent("mine").tls_certs_only([]).no_proxy().build().unwrap();
    client().connect::<Tools>(mock.http().client(own).bearer_token("abc")).await.unwrap();
    let seen = &mock.all()[0];
    assert_eq!((seen.header("user-agent"), seen.header("authorization")), (Some("mine"), Some("Bearer abc")));
}

/// Every field of every event, from this library and those under it.
#[derive(Clone, Default)]
struct Log(Arc<Mutex<String>>);

impl tracing::Subscriber for Log {
    fn enabled(&self, _: &tracing::Metadata<'_>) -> bool {
        true
    }
    fn event(&self, event: &tracing::Event<'_>) {
        event.record(&mut |_: &tracing::field::Field, value: &dyn std::fmt::Debug| {
            writeln!(self.0.lock().unwrap(), "{value:?}").unwrap();
        });
    }
    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }
    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

#[tokio::test]
async fn no_secret_reaches_a_log_an_error_or_a_record() {
    // For all threads, because `tracing` remembers of each call site whether anyone listens.
    let log = Log::default();
    tracing::subscriber::set_global_default(log.clone()).unwrap();
    let mock = Mock::start(Offer::at(HANDSHAKE)).await;
    let url = mock.url.replace("//", "//SECRET:SECRET@") + "/SECRET?key=SECRET";
    let target = Http::new(url).bearer_token("SECRET").header("x-key", "SECRET");
    let mut shown = format!("{target:?} {:?}", mcp_typestate::transport::Target::from(target.clone()));
    let connected = client().connect::<Tools>(target.clone()).await.unwrap();

    let echoes: [fn() -> Response; 6] = [
        || ([("www-authenticate", "Bearer error=\"SECRET\"")], answer(401, "SECRET")).into_response(),
        || answer(403, nameless_error(-32000, "SECRET")),
        || answer(503, nameless_error(-32000, "SECRET")),
        || answer(200, "<html>SECRET"),
        || answer(200, r#"{"url": "/mcp?key=SECRET"}"#),
        || redirect(302, "/SECRET"),
    ];
    for echo in echoes {
        mock.script(move |_| Some(echo()));
        let refused = client().connect::<Tools>(target.clone()).await.unwrap_err();
        let failed = connected.tools_call("echo", ()).await.unwrap_err();
        write!(shown, "{refused} {refused:?} {:?} {failed} {failed:?}", refused.record()).unwrap();
    }
    write!(shown, "{connected:?} {:?} {}", connected.record(), log.0.lock().unwrap()).unwrap();
    assert!(shown.contains("negotiation failed"));
    assert_eq!(shown.lines().find(|line| line.contains("SECRET")), None);
}
