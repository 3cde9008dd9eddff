//! Finding a server's program on Windows, and ending its job object.

use std::fs::File;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use mcp_typestate::client::ClientBuilder;
use mcp_typestate::transport::Stream;
use mcp_typestate::{Client, Error, Policy};
use serde_json::{Value, json};

use crate::support::{rerun_as, role, server};

/// Plays the role that this process was started for, and exits. Returns if there is none.
async fn play_role() {
    match role().as_deref() {
        None => return,
        Some("host") => {
            let _client = client().connect::<()>(rerun_as("launcher")).await.unwrap();
            std::fs::write("connected", "").unwrap();
            tokio::time::sleep(Duration::from_secs(120)).await;
        }
        Some("launcher") => {
            #[expect(clippy::zombie_processes, reason = "the worker is meant to outlive its parent")]
            rerun_as("worker").stdin(Stdio::null()).stdout(Stdio::null()).spawn().unwrap();
            wait_until("the worker has started", || is_worker_running(Path::new("."))).await;
            server().serve(Stream::stdio()).await.unwrap();
        }
        Some("worker") => {
            let file = File::create("worker.lock").unwrap();
            file.lock().unwrap();
            tokio::time::sleep(Duration::from_secs(120)).await;
        }
        Some(_) => {
            let arguments: Vec<_> =
                std::env::args().skip_while(|argument| argument != "--").skip(1).collect();
            let variables = ["INHERITED", "ADDED"].map(|name| std::env::var(name).ok());
            let report = json!({"arguments": arguments, "variables": variables});
            std::fs::write("report.json", report.to_string()).unwrap();
            server().serve(Stream::stdio()).await.unwrap();
        }
    }
    std::process::exit(0);
}

fn client() -> ClientBuilder<Policy> {
    Client::builder("test", "1").policy(Policy::allow_all())
}

async fn wait_until(what: &str, condition: impl Fn() -> bool) {
    for _ in 0..2000 {
        if condition() {
            return;
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    panic!("timed out waiting until {what}");
}

/// The worker holds a lock on a file for as long as it runs.
fn is_worker_running(folder: &Path) -> bool {
    File::open(folder.join("worker.lock")).is_ok_and(|file| file.try_lock().is_err())
}

/// Lays out `folder/node js` as Node's installer does, with a shell script called `npx` beside
/// `npx.cmd`. The batch file starts this test in `role`, and passes its arguments on.
fn install_npx(folder: &Path, role: &str) -> std::path::PathBuf {
    let (bin, command) = (folder.join("node js"), rerun_as(role));
    let arguments: Vec<_> = command.get_args().map(|argument| argument.to_str().unwrap()).collect();
    let (name, _) = command.get_envs().next().unwrap();
    let batch = format!(
        "@echo off\r\nset {}={role}\r\n\"{}\" {} -- %*\r\n",
        name.display(),
        command.get_program().display(),
        arguments.join(" ")
    );
    std::fs::create_dir(&bin).unwrap();
    std::fs::write(bin.join("npx"), "#!/bin/sh\n").unwrap();
    std::fs::write(bin.join("npx.cmd"), batch).unwrap();
    bin
}

/// Connects, and returns the arguments and variables that the server received.
async fn report_of(command: &mut Command, folder: &Path) -> Value {
    client().connect::<()>(command.current_dir(folder)).await.unwrap().close().await;
    let report = std::fs::read(folder.join("report.json")).unwrap();
    std::fs::remove_file(folder.join("report.json")).unwrap();
    serde_json::from_slice(&report).unwrap()
}

#[tokio::test]
async fn npx_is_found_as_a_batch_file_by_name_and_by_path() {
    play_role().await;
    let folder = tempfile::tempdir().unwrap();
    let bin = install_npx(folder.path(), "server");
    for program in [Path::new("npx"), Path::new("npx.cmd"), &bin.join("npx"), Path::new("./node js/npx")] {
        let mut command = Command::new(program);
        let report = report_of(command.args(["-y", "@scope/server"]).env("PATH", &bin), folder.path()).await;
        assert_eq!(report["arguments"], json!(["-y", "@scope/server"]), "{program:?}");
    }
    // A bare name is never looked up in the working folder.
    let error = client().connect::<()>(Command::new("npx").env("PATH", "").current_dir(&bin)).await;
    assert!(matches!(error.unwrap_err().error(), Error::Spawn { program, .. } if program == "npx"));
}

#[tokio::test]
async fn arguments_of_a_batch_file_stay_text() {
    play_role().await;
    let folder = tempfile::tempdir().unwrap();
    let bin = install_npx(folder.path(), "server");
    let arguments = [
        "two words",
        "a&echo>ran",
        "a|b",
        "(a^b)",
        "",
        r"C:\a folder\",
        "café",
        "!PATH!",
        r#"{"key": "a & b"}"#,
    ];
    let report = report_of(Command::new("npx").args(arguments).env("PATH", &bin), folder.path()).await;
    assert_eq!(report["arguments"], json!(arguments));
    assert!(!folder.path().join("ran").exists());

    // cmd.exe has no way to quote a line break.
    let error = client().connect::<()>(Command::new("npx").arg("a\nb").env("PATH", &bin)).await.unwrap_err();
    assert!(error.to_string().contains("line break"), "{error}");
}

/// This fails under Wine 8.0, whose cmd.exe misreads the standard library's escape for `%`.
#[tokio::test]
async fn percent_signs_in_arguments_of_a_batch_file_stay_text() {
    play_role().await;
    let folder = tempfile::tempdir().unwrap();
    let bin = install_npx(folder.path(), "server");
    let arguments = ["%PATH%", "https://example.com/a%20b"];
    let report = report_of(Command::new("npx").args(arguments).env("PATH", &bin), folder.path()).await;
    assert_eq!(report["arguments"], json!(arguments));
}

#[tokio::test]
async fn a_batch_file_gets_exactly_the_environment_of_the_command() {
    if role().as_deref() != Some("host with a variable") {
        play_role().await;
        return assert!(rerun_as("host with a variable").env("INHERITED", "1").status().unwrap().success());
    }
    let folder = tempfile::tempdir().unwrap();
    let bin = install_npx(folder.path(), "server");
    let [mut inherits, mut removes, mut clears] = ["npx"; 3].map(Command::new);
    removes.env_remove("INHERITED");
    // Sockets, and so tokio, need `SystemRoot`.
    clears.env_clear().env("SystemRoot", std::env::var_os("SystemRoot").unwrap());
    for (command, inherited) in [(&mut inherits, Some("1")), (&mut removes, None), (&mut clears, None)] {
        let report = report_of(command.env("PATH", &bin).env("ADDED", "2"), folder.path()).await;
        assert_eq!(report["variables"], json!([inherited, "2"]));
    }
}

#[tokio::test]
async fn the_callers_creation_flags_are_kept() {
    use std::os::windows::process::CommandExt;
    const CREATE_SUSPENDED: u32 = 4;

    play_role().await;
    let folder = tempfile::tempdir().unwrap();
    // This flag has the effect that is easiest to see: the server never runs.
    let mut command = rerun_as("server");
    command.creation_flags(CREATE_SUSPENDED).current_dir(&folder);
    let error = client().timeout(Duration::from_secs(3)).connect::<()>(command).await.unwrap_err();
    assert!(matches!(error.error(), Error::Timeout { .. }), "{error}");
    assert!(!folder.path().join("report.json").exists());
}

#[tokio::test]
async fn closing_ends_the_whole_job() {
    play_role().await;
    let folder = tempfile::tempdir().unwrap();
    let mut through_batch_file = Command::new("npx");
    through_batch_file.env("PATH", install_npx(folder.path(), "launcher"));
    for mut command in [rerun_as("launcher"), through_batch_file] {
        let client = client().connect::<()>(command.current_dir(&folder)).await.unwrap();
        assert!(is_worker_running(folder.path()));
        client.close().await;
        wait_until("the worker has ended", || !is_worker_running(folder.path())).await;
    }
}

#[tokio::test]
async fn the_job_ends_when_its_host_is_killed() {
    play_role().await;
    let folder = tempfile::tempdir().unwrap();
    let mut host = rerun_as("host").current_dir(&folder).spawn().unwrap();
    wait_until("the host has connected", || folder.path().join("connected").exists()).await;
    assert!(is_worker_running(folder.path()));
    host.kill().unwrap();
    host.wait().unwrap();
    wait_until("the worker has ended", || !is_worker_running(folder.path())).await;
}
