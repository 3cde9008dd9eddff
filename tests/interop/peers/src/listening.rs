//! Outside servers over HTTP, on loopback.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use mcp_typestate::transport::Http;

use crate::{npm_server, python_server, script};

/// A server's process, which ends when this is dropped.
pub struct Listening {
    process: Child,
    pub url: String,
}

impl Listening {
    /// server-everything 2026.8.31. `transport` is `streamableHttp`, or the deprecated `sse`.
    pub fn everything(transport: &str) -> Self {
        let preload = format!("--import=\"{}\"", script("loopback.js").display());
        Listening::start(npm_server("everything").arg(transport).env("NODE_OPTIONS", preload))
    }

    /// `scripts/server.py`.
    pub fn python(options: &[&str]) -> Self {
        Listening::start(python_server().arg("--http").args(options))
    }

    pub fn target(&self) -> Http {
        Http::new(&self.url)
    }

    /// The command prints its URL once it is listening.
    fn start(command: &mut Command) -> Self {
        let process = command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn().unwrap();
        let mut server = Listening { process, url: String::new() };
        let line = BufReader::new(server.process.stdout.as_mut().unwrap()).lines().next();
        server.url = line.expect("the server starts: see its standard error").unwrap();
        server
    }
}

impl Drop for Listening {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}
