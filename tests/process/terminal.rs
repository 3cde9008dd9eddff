//! A server that tries to use the terminal of its host, as `ssh` does to ask for a password.

use std::fs::File;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStringExt;
use std::process::Command;
use std::time::Duration;

use mcp_typestate::revision::HandshakeRevisions;
use mcp_typestate::{Client, Error, Policy};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};

use crate::support::{rerun_as, role};

/// Gives this process a new pseudo-terminal as its controlling terminal.
fn attach_to_new_terminal() {
    rustix::process::setsid().unwrap();
    let master: OwnedFd = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
    grantpt(&master).unwrap();
    unlockpt(&master).unwrap();
    let path = std::ffi::OsString::from_vec(ptsname(&master, Vec::new()).unwrap().into_bytes());
    let terminal = File::options().read(true).write(true).open(path).unwrap();
    rustix::process::ioctl_tiocsctty(&terminal).unwrap();
    // Closing the terminal would end this process with SIGHUP.
    std::mem::forget((master, terminal));
}

/// In the test's own process, runs the test again on a terminal and returns false. There, returns true.
fn is_host_on_a_terminal() -> bool {
    if role().is_some() {
        attach_to_new_terminal();
        return true;
    }
    let output = rerun_as("host").output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    false
}

fn sh(script: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", script]);
    command
}

const ANSWER_INITIALIZE: &str = r#"read -r line; id=${line#*\"id\":}
echo '{"jsonrpc":"2.0","id":'"${id%%,*}"',"result":{"protocolVersion":"2025-11-25","capabilities":{}}}'"#;

fn client() -> mcp_typestate::client::ClientBuilder<Policy> {
    Client::builder("test", "1").policy(Policy::allow_all()).timeout(Duration::from_secs(20))
}

#[tokio::test]
async fn a_prompt_on_the_terminal_fails_the_connection_and_is_named_as_the_cause() {
    if !is_host_on_a_terminal() {
        return;
    }
    // Reading raises SIGTTIN and turning echo off raises SIGTTOU. The third is behind a launcher.
    for prompt in ["read -r answer < /dev/tty", "stty -echo < /dev/tty", "sh -c 'read -r a < /dev/tty'; :"] {
        let folder = tempfile::tempdir().unwrap();
        let mut server = sh(&format!("echo >> starts; echo 'unknown host key' >&2; {prompt}"));
        server.current_dir(&folder);
        let error = client().connect::<()>(server).await.unwrap_err();
        assert!(matches!(error.error(), Error::Closed(_)), "{prompt}: {error}");
        let message = error.to_string();
        assert!(message.contains("tried to use the terminal"), "{prompt}: {message}");
        assert!(message.contains("| unknown host key") && !message.contains("timeout"), "{message}");
        // It is not mistaken for a server that crashed on the probe, which would be started again.
        assert_eq!(std::fs::read_to_string(folder.path().join("starts")).unwrap(), "\n");
    }
}

#[tokio::test]
async fn a_prompt_during_a_call_fails_that_call_and_the_server_can_clean_up() {
    if !is_host_on_a_terminal() {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let mut server = sh(&format!(
        "trap ': > cleaned; exit' TERM; {ANSWER_INITIALIZE}; read -r line; read -r line; read -r a < /dev/tty"
    ));
    server.current_dir(&folder);
    let client = client().revision::<HandshakeRevisions>().connect::<()>(server).await.unwrap();
    let message = client.ping().await.unwrap_err().to_string();
    assert!(message.contains("tried to use the terminal"), "{message}");
    client.close().await;
    assert!(folder.path().join("cleaned").exists());
}

#[tokio::test]
async fn a_server_that_writes_to_the_terminal_or_is_paused_stays_connected() {
    if !is_host_on_a_terminal() {
        return;
    }
    let server = sh(&format!(
        "echo banner > /dev/tty; (while sleep 0.2; do kill -CONT $$; done) & kill -STOP $$; kill $!; {ANSWER_INITIALIZE}; cat > /dev/null"
    ));
    let client = client().revision::<HandshakeRevisions>().connect::<()>(server).await.unwrap();
    assert!(!client.is_closed());
    client.close().await;
}
