//! A contract from the filesystem server 2025.3.28 that accepts `compatible` changes, against 2026.8.31.

use mcp_typestate::negotiation::Reason;
use mcp_typestate::{Client, Lock, contract};
use peers::{lock_file, npm_server};
use serde_json::json;

use crate::support::{Outcome, assert_contains, folder, missing};

contract!(mod whole = "../.peers/locks/filesystem-2025-compatible.mcp.lock");
contract!(
    mod part = "../.peers/locks/filesystem-2025-compatible.mcp.lock",
    only = [read_file, write_file, edit_file, list_directory]
);

#[tokio::test]
async fn a_client_that_needs_the_narrowed_tool_is_refused_with_an_example() -> Outcome {
    let (_folder, path) = folder();
    let connect = |name| {
        Client::builder("interop", "1.0").connect_contract::<whole::Contract>(npm_server(name).arg(&path))
    };
    connect("filesystem-2025").await?.call(whole::ReadMultipleFiles::new(Vec::new())).await?;

    let error = connect("filesystem").await.unwrap_err();
    assert_eq!(missing(&error), [("read_multiple_files", Reason::ChangedSinceApproval)], "{error}");
    assert_contains(&error, "minItems");
    assert_contains(&error, r#"(for example, {"paths":[]})"#);
    Ok(())
}

#[tokio::test]
async fn a_client_that_does_not_need_it_makes_typed_calls_and_sees_only_what_was_approved() -> Outcome {
    let (_folder, path) = folder();
    let mut server = npm_server("filesystem");
    server.arg(&path);
    let client = Client::builder("interop", "1.0").connect_contract::<part::Contract>(server).await?;

    let file = format!("{path}/new.txt");
    client.call(part::WriteFile { path: file.clone(), content: "first draft".into() }).await?;
    let edit = part::edit_file::EditsItem { old_text: "first".into(), new_text: "last".into() };
    client.call(part::EditFile::new(&file, vec![edit])).await?;
    assert_eq!(client.call(part::ReadFile::new(&file)).await?.text(), "last draft");
    assert_contains(client.call(part::ListDirectory::new(&path)).await?.text(), "new.txt");

    let lock = Lock::read(lock_file("filesystem-2025-compatible"))?;
    let mut listed = client.tools_list().await?;
    listed.sort_by(|a, b| a.name.cmp(&b.name));
    let approved: Vec<_> = lock.tools().filter(|tool| tool.name != "read_multiple_files").collect();
    assert_eq!((listed.len(), json!(listed)), (10, json!(approved)));

    let withheld = client.tools_call("read_multiple_files", json!({"paths": [file]})).await.unwrap_err();
    assert_contains(withheld, r#"(for example, {"paths":[]})"#);
    // The new server has `head` and `read_text_file`, but neither was approved.
    for (tool, arguments, reason) in [
        ("read_file", json!({"path": file, "head": 1}), Reason::ArgumentsNotApproved),
        ("read_text_file", json!({"path": file}), Reason::NotAllowed),
    ] {
        let error = client.tools_call(tool, arguments).await.unwrap_err();
        assert_eq!(error.refusal().map(|refusal| refusal.reason), Some(reason), "{error}");
    }
    Ok(())
}
