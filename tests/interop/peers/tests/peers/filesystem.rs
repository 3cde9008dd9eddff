//! `@modelcontextprotocol/server-filesystem` 2026.8.31, which has tools and nothing else.

use mcp_typestate::Error;
use mcp_typestate::caps::{Prompts, Resources, Tools};
use mcp_typestate::negotiation::Reason;
use peers::npm_server;
use serde_json::json;

use crate::support::{Outcome, assert_contains, client, folder, missing};

#[tokio::test]
async fn its_tools_read_and_write() -> Outcome {
    let (_folder, path) = folder();
    let client = client().connect::<Tools>(npm_server("filesystem").arg(&path)).await?;
    assert_eq!(client.tools_list().await?.len(), 14);

    // Far more than a pipe holds, in each direction.
    let (file, content) = (format!("{path}/large.txt"), "naïve \"line\"\n".repeat(100_000));
    assert!(!client.tools_call("write_file", json!({"path": file, "content": content})).await?.failed());
    assert!(std::fs::read_to_string(&file)? == content);
    assert!(client.tools_call("read_text_file", json!({"path": file})).await?.text() == content);
    Ok(())
}

#[tokio::test]
async fn requiring_resources_is_refused_with_all_that_is_missing() {
    let (_folder, path) = folder();
    let connecting = client().connect::<(Tools, Resources, Prompts)>(npm_server("filesystem").arg(&path));
    let refusal = connecting.await.unwrap_err();
    assert_eq!(missing(&refusal), [("prompts", Reason::NotAdvertised), ("resources", Reason::NotAdvertised)]);
    assert_contains(&refusal, "the server `secure-filesystem-server` was refused");
}

#[tokio::test]
async fn a_failure_to_start_is_reported_in_the_servers_own_words() {
    let (_folder, path) = folder();
    let connecting = client().connect::<Tools>(npm_server("filesystem").arg(format!("{path}/absent")));
    let failure = connecting.await.unwrap_err();
    let Error::Closed(closed) = failure.error() else { panic!("{failure}") };
    assert_eq!(closed.exit_status().and_then(|status| status.code()), Some(1));
    assert_contains(&failure, &format!("{path}/absent"));
}
