//! The `mcp-typestate` command, which inspects, locks, checks, calls and proxies MCP servers.

mod args;
mod capture;
mod changes;
mod commands;
mod declared;
mod diagnostics;
mod failure;
mod input;
mod interrupt;
mod lock_file;
mod offer;
mod page;
mod project;
mod report;
mod server;
mod target;
mod text;

use std::process::ExitCode;
use std::time::Duration;

use args::{Arguments, Command};
use commands::{call, check, diff, explain, inspect, lock, proxy};
use failure::{Failure, Outcome};
use mcp_typestate_host::config;
use page::Page;

/// However short `--timeout` is, a reader of standard error gets this long to take our messages.
const MIN_STALL_LIMIT: Duration = Duration::from_secs(2);

fn main() -> ExitCode {
    let Arguments { command, verbose } = match Arguments::read() {
        Ok(arguments) => arguments,
        Err(failure) => return finish(&Page::default(), Err(failure), Duration::MAX),
    };
    diagnostics::follow_library(verbose);
    match command {
        Command::Inspect(args) => {
            with_server(args.target.timeout(), async |page| inspect::run(args, page).await)
        }
        Command::Lock(args) => with_server(args.target.timeout(), async |page| lock::run(*args, page).await),
        Command::Check(args) => with_server(args.target.timeout(), async |page| check::run(args, page).await),
        Command::Call(args) => with_server(args.target.timeout(), async |page| call::run(args, page).await),
        Command::Proxy(args) => with_server(Duration::ZERO, async |_| proxy::run(args).await),
        Command::Diff(args) => offline(|page| diff::run(&args, page)),
        Command::Explain(args) => offline(|page| explain::run(&args, page)),
    }
}

fn offline(command: impl FnOnce(&mut Page) -> Outcome) -> ExitCode {
    let mut page = Page::default();
    let outcome = command(&mut page);
    finish(&page, outcome, Duration::MAX)
}

/// Runs a command that connects to a server, and ends that server if a signal comes.
fn with_server(timeout: Duration, command: impl AsyncFnOnce(&mut Page) -> Outcome) -> ExitCode {
    let stall_limit = timeout.max(MIN_STALL_LIMIT);
    let work = async {
        let mut page = Page::default();
        let outcome = command(&mut page).await;
        interrupt::blocking(move || finish(&page, outcome, stall_limit)).await
    };
    interrupt::run(work).unwrap_or_else(|error| {
        finish(
            &Page::default(),
            Err(Failure::peer(format!("no connection can be made: {error}"))),
            stall_limit,
        )
    })
}

/// Prints the warnings, the output and the error, in that order. Standard error is given up once its reader
/// has taken nothing for `stall_limit`.
fn finish(page: &Page, outcome: Outcome, stall_limit: Duration) -> ExitCode {
    diagnostics::flush(stall_limit);
    let printed = page.print().map_err(|error| Failure::usage(format!("cannot write the output: {error}")));
    let status = outcome.and(printed).map_or_else(Failure::report, |()| ExitCode::SUCCESS);
    diagnostics::flush(stall_limit);
    status
}
