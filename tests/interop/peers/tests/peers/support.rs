use std::path::Path;
use std::process::Command;
use std::time::Duration;

use mcp_typestate::client::{ClientBuilder, ConnectError, Subscription};
use mcp_typestate::negotiation::Reason;
use mcp_typestate::protocol::{CreateMessageParams, CreateMessageResult, RpcError};
use mcp_typestate::{Client, Policy, Server};
use tempfile::TempDir;

pub type Outcome = Result<(), Box<dyn std::error::Error>>;

/// A client with the default settings, which trusts its server.
pub fn client() -> ClientBuilder<Policy> {
    Client::builder("interop", "1.0").policy(Policy::allow_all())
}

/// A model that repeats what it is asked, so that the server's result shows both directions.
pub async fn parrot(params: CreateMessageParams) -> Result<CreateMessageResult, RpcError> {
    let answer = format!("{} in {} tokens", params.messages[0].text(), params.max_tokens);
    Ok(CreateMessageResult::from_text(answer, "parrot"))
}

pub async fn next<T>(events: &mut Subscription<T>) -> T {
    let event = tokio::time::timeout(Duration::from_secs(60), events.next()).await;
    event.expect("an event comes").expect("the stream is open").expect("no event is dropped")
}

pub fn missing(error: &ConnectError) -> Vec<(&str, Reason)> {
    error.missing().iter().map(|refusal| (refusal.name.as_str(), refusal.reason)).collect()
}

#[track_caller]
pub fn assert_contains(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "`{part}` is not in:\n{text}");
}

/// A folder that holds `hello.txt`, and its real path.
pub fn folder() -> (TempDir, String) {
    let folder = TempDir::new().unwrap();
    std::fs::write(folder.path().join("hello.txt"), "Grüß dich\nsecond line\n").unwrap();
    let path = folder.path().canonicalize().unwrap().to_str().unwrap().to_owned();
    (folder, path)
}

/// As [`folder`], made a repository on the branch `trunk` with nothing added.
pub fn repository() -> (TempDir, String) {
    let (folder, path) = folder();
    git(&path, &["init", "--initial-branch", "trunk"]);
    git(&path, &["config", "user.name", "Test"]);
    git(&path, &["config", "user.email", "test@example.com"]);
    (folder, path)
}

pub fn git(repository: impl AsRef<Path>, arguments: &[&str]) -> String {
    let output = Command::new("git").current_dir(repository).args(arguments).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// Serves on the loopback address while `scenario` runs, which is given the URL.
pub fn over_http<T>(server: Server, scenario: impl FnOnce(&str) -> T) -> T {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let url = format!("http://{}/mcp", listener.local_addr().unwrap());
    runtime.spawn(async move { server.http().serve(listener).await });
    scenario(&url)
}
