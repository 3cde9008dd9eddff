//! Servers that are child processes, played by `sh`.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use mcp_typestate::caps::{Prompts, Tools};
use mcp_typestate::client::ClientBuilder;
use mcp_typestate::revision::{HandshakeRevisions, Revision};
use mcp_typestate::{Error, Limits, Policy};

use crate::support::client;

/// `greet` answers the `initialize` in `$line`.
const PRELUDE: &str = r#"
greet() {
  id=${line#*\"id\":}
  echo '{"jsonrpc":"2.0","id":'"${id%%,*}"',"result":{"protocolVersion":"2025-11-25","capabilities":{"prompts":{}}}}'
}
"#;

/// A launcher whose own child ignores both the end of its input and `SIGTERM`.
const STUBBORN: &str = r#"sh -c 'trap "" TERM; echo $$ > pid; while :; do sleep 1; done' & until [ -s pid ]; do sleep 0.01; done"#;

fn sh(folder: &Path, script: &str) -> Command {
    let mut command = Command::new("sh");
    command.current_dir(folder).arg("-c").arg(format!("{PRELUDE}{script}"));
    command
}

fn hasty() -> ClientBuilder<Policy, HandshakeRevisions> {
    let mut limits = Limits::default();
    limits.shutdown_grace = Duration::from_millis(100);
    client().limits(limits).revision()
}

/// Waits for the process in `folder/pid` to end. A zombie has ended: only its new parent can reap it.
async fn assert_ends(folder: &Path) {
    let pid = std::fs::read_to_string(folder.join("pid")).unwrap();
    for _ in 0..1000 {
        let state = Command::new("sh")
            .args(["-c", "kill -0 $0 && ! grep -q ') Z' /proc/$0/stat", pid.trim()])
            .output()
            .unwrap();
        if !state.status.success() {
            return;
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    panic!("process {pid} is still running");
}

#[tokio::test]
async fn peer_case_launcher_leaves_orphan() {
    let serve = format!("{STUBBORN}; read -r line; greet; cat > /dev/null");
    for ending in ["close", "drop", "refusal", "cancelled handshake"] {
        let folder = tempfile::tempdir().unwrap();
        let (folder, target) = (folder.path(), sh(folder.path(), &serve));
        match ending {
            "close" => hasty().connect::<Prompts>(target).await.unwrap().close().await,
            "drop" => drop(hasty().connect::<Prompts>(target).await.unwrap()),
            "refusal" => assert_eq!(hasty().connect::<Tools>(target).await.unwrap_err().missing().len(), 1),
            _ => {
                let connecting =
                    tokio::spawn(hasty().connect::<()>(sh(folder, &format!("{STUBBORN}; wait"))));
                while std::fs::read(folder.join("pid")).unwrap_or_default().is_empty() {
                    tokio::time::sleep(Duration::from_millis(10)).await;
                }
                connecting.abort();
            }
        }
        assert_ends(folder).await;
    }
}

#[test]
fn the_tree_is_killed_when_the_runtime_ends_first() {
    let (folder, runtime) = (tempfile::tempdir().unwrap(), || {
        tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap()
    });
    let target = sh(folder.path(), &format!("{STUBBORN}; read -r line; greet; wait"));
    let client = runtime().block_on(hasty().connect::<Prompts>(target)).unwrap();
    assert!(client.is_closed());
    runtime().block_on(assert_ends(folder.path()));
}

#[tokio::test]
async fn a_dead_servers_error_has_its_status_and_last_words() {
    let folder = tempfile::tempdir().unwrap();
    // The sleeper keeps the pipes open after the server has gone.
    let script = "sleep 600 & echo $! > pid; read -r line; greet; read -r line; read -r line; seq 100000 >&2; echo 'out of memory' >&2; exit 3";
    let client = hasty().connect::<Prompts>(sh(folder.path(), script)).await.unwrap();
    let Err(Error::Closed(closed)) = client.prompts_list().await else { panic!("the call went through") };
    assert_eq!(closed.exit_status().unwrap().code(), Some(3));
    assert_eq!(closed.stderr().skip(18).collect::<Vec<_>>(), ["100000", "out of memory"]);
    assert!(
        closed
            .to_string()
            .starts_with("the server's process ended (exit status: 3)\nits last lines of standard error:")
    );
    assert_ends(folder.path()).await;
}

#[tokio::test]
async fn a_server_that_cannot_start_says_why() {
    let folder = tempfile::tempdir().unwrap();
    let message = client()
        .connect::<()>(sh(folder.path(), "echo usage; echo 'no API key' >&2; exit 2"))
        .await
        .unwrap_err()
        .to_string();
    assert!(
        ["exit status: 2", "| usage", "| no API key"].iter().all(|part| message.contains(part)),
        "{message}"
    );
    let failure = client().connect::<()>(Command::new("no-such-server").arg("--flag")).await.unwrap_err();
    assert!(matches!(failure.error(), Error::Spawn { program, .. } if program == "no-such-server"));
    assert!(std::error::Error::source(&failure).is_some_and(|source| source.is::<std::io::Error>()));

    let failure = client().connect::<()>(Command::new("sh server.sh")).await.unwrap_err();
    assert!(failure.to_string().contains("arguments are given apart"), "{failure}");
    let failure = client().connect::<()>(Command::new("sh").current_dir(folder.path().join("gone"))).await;
    assert!(format!("{failure:?}").contains("its working folder does not exist"), "{failure:?}");
}

#[tokio::test]
async fn peer_cases_discover_kills_legacy_server_and_discover_ignored_silently() {
    for (reaction, patience) in [("exit 1", Duration::from_secs(20)), (":", Duration::from_millis(50))] {
        let folder = tempfile::tempdir().unwrap();
        let script = format!(
            "while read -r line; do case $line in *server/discover*) echo >> probes; {reaction};; *'\"initialize\"'*) greet;; esac; done"
        );
        for _ in 0..2 {
            let client = client()
                .probe_timeout(patience)
                .connect::<Prompts>(sh(folder.path(), &script))
                .await
                .unwrap();
            assert_eq!(client.revision(), Revision::V2025_11_25);
            client.close().await;
        }
        assert_eq!(std::fs::read_to_string(folder.path().join("probes")).unwrap(), "\n");
    }
}
