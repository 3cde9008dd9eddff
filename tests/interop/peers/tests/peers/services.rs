//! Services and mocks from the lock files of the real servers, each held to its lock by the command.

#![deny(warnings)]

use mcp_typestate::protocol::CallToolResult;
use mcp_typestate::server::{HandlerError, Mock};
use mcp_typestate::{Client, Lock, Server, contract};
use peers::{cli, lock_file};
use serde_json::json;

use crate::support::{Outcome, assert_contains, over_http};

contract!(mod filesystem = "../.peers/locks/filesystem.mcp.lock", service);
contract!(mod git = "../.peers/locks/git.mcp.lock", service);

/// Answers each call with the name of the method and the arguments that it got.
struct Echo;

macro_rules! echo {
    ($contract:ident -> $output:ty, $wrap:path; $($method:ident: $arguments:ident,)*) => {$(
        async fn $method(&self, _: $contract::Context, arguments: $contract::$arguments) -> Result<$output, HandlerError> {
            Ok($wrap(format!("{} {}", stringify!($method), json!(arguments))))
        }
    )*};
}

impl git::Service for Echo {
    echo! {
        git -> CallToolResult, CallToolResult::from;
        git_add: GitAdd,
        git_branch: GitBranch,
        git_checkout: GitCheckout,
        git_commit: GitCommit,
        git_create_branch: GitCreateBranch,
        git_diff: GitDiff,
        git_diff_staged: GitDiffStaged,
        git_diff_unstaged: GitDiffUnstaged,
        git_log: GitLog,
        git_reset: GitReset,
        git_show: GitShow,
        git_status: GitStatus,
    }
}

impl filesystem::Service for Echo {
    // These tools have equal output schemas, and so one type.
    echo! {
        filesystem -> filesystem::read_file::Output, filesystem::read_file::Output::new;
        create_directory: CreateDirectory,
        directory_tree: DirectoryTree,
        edit_file: EditFile,
        get_file_info: GetFileInfo,
        list_allowed_directories: ListAllowedDirectories,
        list_directory: ListDirectory,
        list_directory_with_sizes: ListDirectoryWithSizes,
        move_file: MoveFile,
        read_file: ReadFile,
        read_multiple_files: ReadMultipleFiles,
        read_text_file: ReadTextFile,
        search_files: SearchFiles,
        write_file: WriteFile,
    }

    async fn read_media_file(
        &self,
        _: filesystem::Context,
        _: filesystem::ReadMediaFile,
    ) -> Result<filesystem::read_media_file::Output, HandlerError> {
        Ok(filesystem::read_media_file::Output::new(Vec::new()))
    }
}

/// The exit status of `mcp-typestate check`, and all its output.
fn check(lock: &str, server: Server) -> (Option<i32>, String) {
    let output = over_http(server, |url| {
        cli().arg("check").arg(lock_file(lock)).args(["--url", url]).output().unwrap()
    });
    (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[track_caller]
fn assert_matches(lock: &str, server: Server) {
    let (status, report) = check(lock, server);
    assert_eq!(status, Some(0), "{lock}: {report}");
    assert_contains(report, "matches ");
}

#[test]
fn each_service_passes_check() -> Outcome {
    assert_matches("git", Server::builder("git", "1").service(git::service(Echo)).build()?);
    assert_matches("filesystem", Server::builder("files", "1").service(filesystem::service(Echo)).build()?);
    Ok(())
}

#[test]
fn each_mock_passes_check() -> Outcome {
    for name in ["everything", "everything-2025", "filesystem", "filesystem-2025", "git", "memory"] {
        assert_matches(name, Mock::new(&Lock::read(lock_file(name))?).server());
    }
    Ok(())
}

#[test]
fn a_mock_that_plays_the_real_upgrade_fails_check() -> Outcome {
    let mock = Mock::new(&Lock::read(lock_file("filesystem-2025"))?);
    mock.upgrade(&Lock::read(lock_file("filesystem"))?);
    let (status, report) = check("filesystem-2025", mock.server());
    assert_eq!(status, Some(1), "{report}");
    assert_contains(report, "`read_text_file`");
    Ok(())
}

#[tokio::test]
async fn typed_calls_reach_a_service_and_a_mock() -> Outcome {
    let builder = || Client::builder("interop", "1.0");
    let server = Server::builder("git", "1").service(git::service(Echo)).build()?;
    let client = builder().connect_contract::<git::Contract>(server.in_memory()).await?;
    assert_eq!(client.call(git::GitStatus::new("/r")).await?.text(), r#"git_status {"repo_path":"/r"}"#);

    let mock = filesystem::mock();
    mock.on_tool(|read: filesystem::ReadTextFile| Ok(filesystem::read_text_file::Output::new(read.path)));
    let client = builder().connect_contract::<filesystem::Contract>(mock.in_memory()).await?;
    assert_eq!(client.call(filesystem::ReadTextFile::new("a.txt")).await?.content, "a.txt");
    assert_eq!(mock.calls_of::<filesystem::ReadTextFile>(), [filesystem::ReadTextFile::new("a.txt")]);
    Ok(())
}
