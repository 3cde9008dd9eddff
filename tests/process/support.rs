//! Starting this test program again, to play a server or a host.

use std::process::Command;

use mcp_typestate::Server;
use mcp_typestate::server::{Context, HandlerError, NoArguments};

const ROLE: &str = "MCP_TYPESTATE_TEST_ROLE";

/// The length of the text that the `large` tool returns. It is more than a pipe or a socket buffers.
pub const LARGE_BYTES: usize = 1 << 20;

/// A command that runs only the current test, in a new process in which [`role`] returns `role`.
pub fn rerun_as(role: &str) -> Command {
    // The test harness names each test's thread after the test.
    let test = std::thread::current().name().unwrap().to_owned();
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", &test, "--nocapture", "--quiet"]).env(ROLE, role);
    command
}

/// The role that this process was started to play, or `None` in the test's own process.
pub fn role() -> Option<String> {
    std::env::var(ROLE).ok()
}

pub fn server() -> Server {
    let large = async |_: Context, _: NoArguments| Ok::<_, HandlerError>("x".repeat(LARGE_BYTES));
    Server::builder("test", "1").tool("large", "Returns 1 MiB.", large).build().unwrap()
}
