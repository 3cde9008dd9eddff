//! Servers that are child processes, played by `sh`.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use mcp_typestate::caps::{Prompts, Tools};
use mcp_typestate::client::ClientBuilder;
use mcp_typestate::revision::{HandshakeRevisions, Revision};
use mcp_typestate::{Error, Limits, Policy};

use crate::support::client;

/// `answer_initialize` answers the `initialize` in `$line`.
const PRELUDE: &str = r#"
answer_initialize() {
  id=${line#*\"id\":}
  echo '{"jsonrpc":"2.0","id":'"${id%%,*}"',"result":{"protocolVersion":"2025-11-25","capabilities":{"prompts":{}}}}'
}
"#;

/// Starts a process that ignores both the end of its input and `SIGTERM`, and writes its id to `pid`.
const IGNORES_SIGTERM: &str = r#"sh -c 'trap "" TERM; echo $$ > pid; while :; do sleep 1; done' & until [ -s pid ]; do sleep 0.01; done"#;

fn sh(folder: &Path, script: &str) -> Command {
    let mut command = Command::new("sh");
    command.current_dir(folder).arg("-c").arg(format!("{PRELUDE}{script}"));
    command
}

fn client_with_short_grace() -> ClientBuilder<Policy, HandshakeRevisions> {
    let mut limits = Limits::default();
    limits.shutdown_grace = Duration::from_millis(100);
    client().limits(limits).revision()
}

/// Waits for the process in `folder/pid` to end. A zombie counts as ended, because only its
/// new parent can reap it.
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
    let serve = format!("{IGNORES_SIGTERM}; read -r line; answer_initialize; cat > /dev/null");
    for ending in ["close", "drop", "refusal", "cancelled handshake"] {
        let folder = tempfile::tempdir().unwrap();
        let (folder, target) = (folder.path(), sh(folder.path(), &serve));
        match ending {
            "close" => client_with_short_grace().connect::<Prompts>(target).await.unwrap().close().await,
            "drop" => drop(client_with_short_grace().connect::<Prompts>(target).await.unwrap()),
            "refusal" => assert_eq!(
                client_with_short_grace().connect::<Tools>(target).await.unwrap_err().missing().len(),
                1
            ),
            _ => {
                let connecting = tokio::spawn(
                    client_with_short_grace().connect::<()>(sh(folder, &format!("{IGNORES_SIGTERM}; wait"))),
                );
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
    let target = sh(folder.path(), &format!("{IGNORES_SIGTERM}; read -r line; answer_initialize; wait"));
    let client = runtime().block_on(client_with_short_grace().connect::<Prompts>(target)).unwrap();
    assert!(client.is_closed());
    runtime().block_on(assert_ends(folder.path()));
}

#[tokio::test]
async fn closing_sends_no_signal_but_sigterm_and_waits_for_the_whole_group() {
    let folder = tempfile::tempdir().unwrap();
    // This worker outlives the server, takes a while to exit after SIGTERM, and logs its signals.
    let worker = r#"
        trap 'echo WINCH >> signals' WINCH
        trap 'echo TERM >> signals; sleep 0.3; is_done=1' TERM
        : > ready
        until [ "$is_done" ]; do sleep 0.01; done
        echo exit >> signals"#;
    std::fs::write(folder.path().join("worker"), worker).unwrap();
    let script = "sh worker & until [ -e ready ]; do sleep 0.01; done; read -r line; answer_initialize; cat > /dev/null";
    let client = client().revision::<HandshakeRevisions>().connect::<()>(sh(folder.path(), script));
    client.await.unwrap().close().await;
    assert_eq!(std::fs::read_to_string(folder.path().join("signals")).unwrap(), "TERM\nexit\n");
}

#[tokio::test]
async fn a_closed_client_runs_no_handler_while_its_server_exits() {
    let folder = tempfile::tempdir().unwrap();
    let script = r#"read -r line; answer_initialize; cat > /dev/null
        echo '{"jsonrpc":"2.0","id":1,"method":"roots/list"}'; sleep 0.2"#;
    let (asked, questions) = std::sync::mpsc::channel();
    let builder = client().revision::<HandshakeRevisions>().on_roots(move || {
        asked.send(()).unwrap();
        async { Ok(Vec::new()) }
    });
    builder.connect::<()>(sh(folder.path(), script)).await.unwrap().close().await;
    assert_eq!(questions.try_iter().count(), 0);
}

#[tokio::test]
async fn a_dead_servers_error_has_its_exit_status_and_stderr() {
    let folder = tempfile::tempdir().unwrap();
    // `sleep` keeps the pipes open after the server has exited.
    let script = "sleep 600 & echo $! > pid; read -r line; answer_initialize; read -r line; read -r line; seq 100000 >&2; echo 'out of memory' >&2; exit 3";
    let client = client_with_short_grace().connect::<Prompts>(sh(folder.path(), script)).await.unwrap();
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
    for (reaction, probe_timeout) in [("exit 1", Duration::from_secs(20)), (":", Duration::from_millis(50))] {
        let folder = tempfile::tempdir().unwrap();
        let script = format!(
            "while read -r line; do case $line in *server/discover*) echo >> probes; {reaction};; *'\"initialize\"'*) answer_initialize;; esac; done"
        );
        for _ in 0..2 {
            let client = client()
                .probe_timeout(probe_timeout)
                .connect::<Prompts>(sh(folder.path(), &script))
                .await
                .unwrap();
            assert_eq!(client.revision(), Revision::V2025_11_25);
            client.close().await;
        }
        assert_eq!(std::fs::read_to_string(folder.path().join("probes")).unwrap(), "\n");
    }
}
