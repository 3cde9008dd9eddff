//! How a connection ended, with what the peer wrote besides messages.

use std::collections::VecDeque;
use std::fmt;
use std::process::ExitStatus;
use std::sync::Arc;

use crate::text::{Escaped, debug_as_display};

/// How a connection ended.
#[derive(Clone)]
pub struct Closed(Arc<Details>);

struct Details {
    cause: String,
    exit_status: Option<ExitStatus>,
    output: PeerOutput,
}

/// The last lines of a peer's standard error, and of its output that was not JSON-RPC.
#[derive(Debug, Clone, Default)]
pub(crate) struct PeerOutput {
    stderr: VecDeque<String>,
    skipped: VecDeque<String>,
    pub skipped_count: u64,
    /// Whether skipped output is only counted and never quoted, because it may repeat our credentials.
    pub may_hold_secrets: bool,
}

impl Closed {
    pub(crate) fn new(cause: impl fmt::Display) -> Self {
        Closed::with_output(cause, None, PeerOutput::default())
    }

    pub(crate) fn with_output(
        cause: impl fmt::Display,
        exit_status: Option<ExitStatus>,
        output: PeerOutput,
    ) -> Self {
        Closed(Arc::new(Details { cause: cause.to_string(), exit_status, output }))
    }

    /// How the server's process ended, if it was our child and ended by itself.
    pub fn exit_status(&self) -> Option<ExitStatus> {
        self.0.exit_status
    }

    /// The last lines that the server's process wrote to its standard error, as it wrote them.
    pub fn stderr(&self) -> impl Iterator<Item = &str> {
        self.0.output.stderr.iter().map(String::as_str)
    }
}

#[cfg(feature = "client")]
impl Closed {
    /// The cause for a child process that the system suspended because it tried to use our terminal.
    pub(crate) const NEEDS_TERMINAL: &str = "the server's process tried to use the terminal, as ssh does to \
        ask for a password, but it runs in the background; set it up so that it need not ask (for ssh, use \
        a key or an agent, and accept the host's key beforehand)";

    pub(crate) fn needs_terminal(&self) -> bool {
        self.0.cause == Closed::NEEDS_TERMINAL
    }
}

impl fmt::Display for Closed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.exit_status {
            Some(status) => write!(f, "the server's process ended ({status})")?,
            None => f.write_str(&self.0.cause)?,
        }
        write!(f, "{}", self.0.output)
    }
}

impl std::error::Error for Closed {}

debug_as_display!(Closed);

impl PeerOutput {
    const MAX_LINES: usize = 20;
    pub(crate) const MAX_LINE_BYTES: usize = 1000;

    pub(crate) fn add_stderr(&mut self, line: &[u8]) {
        push_line(&mut self.stderr, line);
    }

    /// Notes a line that was not JSON-RPC. Returns it if it should be logged, as the first few are.
    pub(crate) fn add_skipped(&mut self, line: &[u8]) -> Option<String> {
        self.skipped_count += 1;
        if self.may_hold_secrets {
            return None;
        }
        push_line(&mut self.skipped, line);
        self.skipped.back().filter(|_| self.skipped_count <= PeerOutput::MAX_LINES as u64).cloned()
    }
}

/// Keeps the start of `line`, and drops the oldest line if there are too many.
fn push_line(lines: &mut VecDeque<String>, line: &[u8]) {
    if lines.len() == PeerOutput::MAX_LINES {
        lines.pop_front();
    }
    let line = line.get(..PeerOutput::MAX_LINE_BYTES).unwrap_or(line);
    lines.push_back(String::from_utf8_lossy(line.trim_ascii_end()).into_owned());
}

/// Writes nothing if there is no output, and otherwise lines to append to an error message.
impl fmt::Display for PeerOutput {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (title, lines) in
            [("output that is not JSON-RPC", &self.skipped), ("standard error", &self.stderr)]
        {
            if !lines.is_empty() {
                write!(f, "\nits last lines of {title}:")?;
            }
            lines.iter().try_for_each(|line| write!(f, "\n  | {}", Escaped::long(line)))?;
        }
        Ok(())
    }
}
