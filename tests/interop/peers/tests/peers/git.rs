//! `mcp-server-git` 2026.10.19, which speaks both eras.

use std::time::Duration;

use mcp_typestate::caps::Tools;
use mcp_typestate::revision::{Revision, V2024_11_05, V2026_07_28};
use peers::git_server;
use serde_json::json;

use crate::support::{Outcome, assert_contains, client, git, repository};

#[tokio::test]
async fn it_is_discovered_and_commits() -> Outcome {
    let (_folder, path) = repository();
    let client = client().revision::<V2026_07_28>().connect::<Tools>(git_server()).await?;
    let info = client.server_info().unwrap();
    assert_eq!((info.name.as_str(), info.version.as_str()), ("mcp-git", "2026.10.19"));
    assert_eq!(client.tools_list().await?.len(), 12);

    client.tools_call("git_add", json!({"repo_path": path, "files": ["hello.txt"]})).await?;
    let commit = json!({"repo_path": path, "message": "Say hello"});
    assert_contains(
        client.tools_call("git_commit", &commit).await?.text(),
        git(&path, &["rev-parse", "HEAD"]).trim(),
    );
    let again = client.tools_call("git_commit", &commit).await?;
    assert!(again.failed());
    assert_contains(again.text(), "No changes staged");
    Ok(())
}

#[tokio::test]
async fn it_meets_a_pin_to_the_oldest_revision() -> Outcome {
    let (_folder, path) = repository();
    let client = client().revision::<V2024_11_05>().connect::<Tools>(git_server()).await?;
    client.ping().await?;
    assert_contains(client.tools_call("git_status", json!({"repo_path": path})).await?.text(), "hello.txt");
    Ok(())
}

/// Python takes longer to start than this probe waits, so the server finds `server/discover` and
/// `initialize` both waiting for it.
#[tokio::test]
async fn a_slow_start_still_ends_in_the_newest_revision() -> Outcome {
    let (_folder, path) = repository();
    let client = client().probe_timeout(Duration::from_millis(1)).connect::<Tools>(git_server()).await?;
    assert_eq!(client.revision(), Revision::V2026_07_28);
    assert_contains(client.tools_call("git_status", json!({"repo_path": path})).await?.text(), "hello.txt");
    Ok(())
}
