//! Remote control of the official clients.
//!
//! `scripts/client.js` and `scripts/client.py` each read `[action, argument]` lines, do each through
//! their SDK's high-level client, and answer with a line of JSON. So one test serves both.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::{node, python, script};

#[derive(Debug, Clone, Copy)]
pub enum Sdk {
    TypeScript,
    Python,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Era {
    /// The client begins with `initialize`.
    Handshake,
    /// The client begins with `server/discover`.
    Discovery,
}

/// An official client that is connected to one server.
pub struct OfficialClient {
    process: Child,
    answers: BufReader<ChildStdout>,
}

impl OfficialClient {
    /// `target` is a URL or a program. A client that is `helpful` has sampling, elicitation and roots.
    pub fn connect(sdk: Sdk, era: Era, target: &str, helpful: bool) -> Self {
        let (mut command, file) = match sdk {
            Sdk::TypeScript => (node(), "client.js"),
            Sdk::Python => (python(), "client.py"),
        };
        let mode = if era == Era::Handshake { "legacy" } else { "auto" };
        command.arg(script(file)).args([mode, target, if helpful { "helpful" } else { "bare" }]);
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let answers = BufReader::new(process.stdout.take().unwrap());
        let mut client = OfficialClient { process, answers };
        let revision = if era == Era::Handshake { "2025-11-25" } else { "2026-07-28" };
        assert_eq!(client.run("describe", json!({}))["revision"], revision);
        client
    }

    /// The result of an action, or the JSON-RPC error that the server gave.
    pub fn try_run(&mut self, action: &str, argument: Value) -> Result<Value, Value> {
        writeln!(self.process.stdin.as_mut().unwrap(), "{}", json!([action, argument])).unwrap();
        let mut line = String::new();
        self.answers.read_line(&mut line).unwrap();
        assert!(!line.is_empty(), "the client died during `{action}`: see its standard error");
        let mut answer: Value = serde_json::from_str(&line).unwrap();
        if answer["error"].is_null() { Ok(answer["result"].take()) } else { Err(answer["error"].take()) }
    }

    #[track_caller]
    pub fn run(&mut self, action: &str, argument: Value) -> Value {
        self.try_run(action, argument).expect(action)
    }

    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.run("tools/call", json!({"name": tool, "arguments": arguments}))
    }

    /// The parameters of the next request or notification of this method that the client has received.
    #[track_caller]
    pub fn received(&mut self, method: &str) -> Value {
        self.run("received", json!({"method": method}))
    }

    /// Lets the client disconnect, and checks that it met no error on the way.
    pub fn close(mut self) {
        assert!(self.process.wait().unwrap().success());
    }
}

impl Drop for OfficialClient {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}
