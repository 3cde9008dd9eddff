//! `Stream::stdio` on each kind of file descriptor that a host may give to a server.

use std::io::{BufRead, BufReader, Read, Write, pipe};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::{Child, Stdio};
use std::time::Duration;

use mcp_typestate::transport::Stream;
use rustix::fs::{Mode, OFlags, fcntl_getfl, fcntl_setfl};
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::support::{LARGE_BYTES, rerun_as, role, server};

/// The two ends of a server's standard input and output.
struct Wiring {
    stdin: OwnedFd,
    stdout: OwnedFd,
    to_server: Box<dyn Write>,
    from_server: BufReader<Box<dyn Read>>,
}

impl Wiring {
    fn new(
        stdin: impl Into<OwnedFd>,
        to_server: impl Write + 'static,
        from_server: impl Read + 'static,
        stdout: impl Into<OwnedFd>,
    ) -> Self {
        Wiring {
            stdin: stdin.into(),
            stdout: stdout.into(),
            to_server: Box::new(to_server),
            from_server: BufReader::new(Box::new(from_server)),
        }
    }

    fn pipes() -> Self {
        let ((stdin, to_server), (from_server, stdout)) = (pipe().unwrap(), pipe().unwrap());
        Wiring::new(stdin, to_server, from_server, stdout)
    }

    /// As Node starts its children.
    fn two_sockets() -> Self {
        let (stdin, to_server) = UnixStream::pair().unwrap();
        let (from_server, stdout) = UnixStream::pair().unwrap();
        Wiring::new(stdin, to_server, from_server, stdout)
    }

    /// As inetd, systemd and socat start theirs.
    fn one_socket() -> Self {
        let (ours, theirs) = UnixStream::pair().unwrap();
        Wiring::new(theirs.try_clone().unwrap(), ours.try_clone().unwrap(), ours, theirs)
    }

    fn named_pipes() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let [(stdin, to_server), (from_server, stdout)] = ["in", "out"].map(|name| {
            let path = folder.path().join(name);
            assert!(std::process::Command::new("mkfifo").arg(&path).status().unwrap().success());
            // A blocking open would wait for the other end.
            let reader = rustix::fs::open(&path, OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty()).unwrap();
            fcntl_setfl(&reader, OFlags::empty()).unwrap();
            (std::fs::File::from(reader), std::fs::File::options().write(true).open(&path).unwrap())
        });
        Wiring::new(stdin, to_server, from_server, stdout)
    }

    fn all() -> [(&'static str, Self); 4] {
        [
            ("pipes", Wiring::pipes()),
            ("two sockets", Wiring::two_sockets()),
            ("one socket", Wiring::one_socket()),
            ("named pipes", Wiring::named_pipes()),
        ]
    }

    /// Starts the server, with its standard error on the same descriptor as its standard output.
    fn start(&self) -> Child {
        let copy = |descriptor: &OwnedFd| Stdio::from(descriptor.try_clone().unwrap());
        let mut command = rerun_as("server");
        command.stdin(copy(&self.stdin)).stdout(copy(&self.stdout)).stderr(copy(&self.stdout));
        command.spawn().unwrap()
    }

    fn send(&mut self, method: &str, params: Value) {
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        self.to_server.write_all(format!("{request}\n").as_bytes()).unwrap();
    }

    fn initialize(&mut self) {
        let client = json!({"name": "test", "version": "1"});
        self.send(
            "initialize",
            json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}),
        );
        assert_eq!(read_reply(&mut self.from_server)["result"]["protocolVersion"], "2025-11-25");
    }
}

/// Skips the lines that the test harness prints.
fn read_reply(from_server: impl BufRead) -> Value {
    let line = from_server.lines().map(Result::unwrap).find(|line| line.starts_with('{')).expect("a reply");
    serde_json::from_str(&line).unwrap()
}

fn flags(descriptor: impl AsFd) -> OFlags {
    fcntl_getfl(descriptor).unwrap()
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn each_waiting_request_is_read_from_a_pipe_in_packet_mode() {
    if role().is_some() {
        return server().serve(Stream::stdio()).await.unwrap();
    }
    let mut wiring = Wiring::named_pipes();
    let path = format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&wiring.stdin));
    let writer = std::fs::File::options().write(true).open(path).unwrap();
    fcntl_setfl(&writer, OFlags::DIRECT).unwrap();
    wiring.to_server = Box::new(writer);
    // All are in the pipe before the server starts, so it is woken only once.
    (0..3).for_each(|_| wiring.send("ping", json!({})));
    let mut child = wiring.start();
    for _ in 0..3 {
        assert_eq!(read_reply(&mut wiring.from_server)["result"], json!({}));
    }
    child.kill().unwrap();
    child.wait().unwrap();
}

#[tokio::test]
async fn a_large_request_and_reply_arrive_whole_on_every_kind_of_descriptor() {
    if role().is_some() {
        return server().serve(Stream::stdio()).await.unwrap();
    }
    for is_nonblocking in [false, true] {
        for (name, mut wiring) in Wiring::all() {
            let mut child = wiring.start();
            wiring.initialize();
            if is_nonblocking {
                // Another process that shares the descriptors may do this at any time.
                fcntl_setfl(&wiring.stdin, OFlags::NONBLOCK).unwrap();
                fcntl_setfl(&wiring.stdout, OFlags::NONBLOCK).unwrap();
            }
            let padding = "y".repeat(LARGE_BYTES);
            wiring.send("tools/call", json!({"name": "large", "_meta": {"padding": padding}}));
            // Close our copies, so that we see the end of the output if the server exits.
            drop((wiring.stdin, wiring.stdout));
            // Let the reply fill the buffer, so that the server has to wait for room.
            std::thread::sleep(Duration::from_millis(100));
            let reply = read_reply(&mut wiring.from_server);
            assert_eq!(reply["result"]["content"][0]["text"].as_str().unwrap().len(), LARGE_BYTES, "{name}");
            child.kill().unwrap();
            child.wait().unwrap();
        }
    }
}

#[tokio::test]
async fn descriptors_keep_their_flags_while_the_server_runs_and_after_it_is_killed() {
    if role().is_some() {
        return server().serve(Stream::stdio()).await.unwrap();
    }
    for (name, mut wiring) in Wiring::all() {
        let before = [flags(&wiring.stdin), flags(&wiring.stdout)];
        let mut child = wiring.start();
        wiring.initialize();
        let during = [flags(&wiring.stdin), flags(&wiring.stdout)];
        child.kill().unwrap();
        child.wait().unwrap();
        assert_eq!([during, [flags(&wiring.stdin), flags(&wiring.stdout)]], [before; 2], "{name}");
    }
}

#[tokio::test]
async fn the_server_ends_with_its_input_and_leaves_its_output_open() {
    if role().is_some() {
        server().serve(Stream::stdio()).await.unwrap();
        return eprintln!(r#"{{"log": "finished"}}"#);
    }
    // One socket is left out, because dropping the writer does not end the server's input there.
    for (name, mut wiring) in Wiring::all().into_iter().filter(|(name, _)| *name != "one socket") {
        // The input is already complete when the server starts.
        wiring.send("ping", json!({}));
        wiring.to_server = Box::new(std::io::sink());
        let mut child = wiring.start();
        drop((wiring.stdin, wiring.stdout));
        assert_eq!(read_reply(&mut wiring.from_server)["result"], json!({}), "{name}");
        assert_eq!(read_reply(&mut wiring.from_server)["log"], "finished", "{name}");
        assert!(child.wait().unwrap().success(), "{name}");
    }
}

#[test]
fn a_host_that_neither_reads_nor_writes_does_not_block_the_runtime_or_its_shutdown() {
    if role().is_some() {
        tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
            let (mut input, mut output) = Stream::stdio().into_parts();
            let large = vec![b'x'; 16 * LARGE_BYTES];
            let both = async { tokio::join!(input.read_u8(), output.write_all(&large)) };
            assert!(tokio::time::timeout(Duration::from_millis(100), both).await.is_err());
        });
        // The test harness would block when it prints its summary.
        std::process::exit(0);
    }
    for (name, wiring) in Wiring::all() {
        let mut child = wiring.start();
        let status = (0..2000).find_map(|_| {
            std::thread::sleep(Duration::from_millis(10));
            child.try_wait().unwrap()
        });
        child.kill().unwrap();
        child.wait().unwrap();
        assert!(status.is_some_and(|status| status.success()), "{name}: {status:?}");
    }
}
