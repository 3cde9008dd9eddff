//! The `mcp-typestate` command, which inspects, locks, checks and calls MCP servers.

mod address;
mod args;
mod capture;
mod commands;
mod config;
mod diagnostics;
mod drift;
mod failure;
mod input;
mod interrupt;
mod page;
mod report;
mod server;
mod text;

use std::process::ExitCode;

use args::{Arguments, Command};
use commands::{call, check, explain, inspect, lock};
use failure::{Failure, Outcome};
use page::Page;

fn main() -> ExitCode {
    let Arguments { command, verbose } = match Arguments::read() {
        Ok(arguments) => arguments,
        Err(failure) => return failure.report(),
    };
    diagnostics::follow_library(verbose);
    match command {
        Command::Inspect(arguments) => connected(async |page| inspect::run(arguments, page).await),
        Command::Lock(arguments) => connected(async |page| lock::run(arguments, page).await),
        Command::Check(arguments) => connected(async |page| check::run(arguments, page).await),
        Command::Call(arguments) => connected(async |page| call::run(arguments, page).await),
        Command::Explain(arguments) => {
            let mut page = Page::default();
            let outcome = explain::run(&arguments, &mut page);
            finish(&page, outcome)
        }
    }
}

/// Runs a command that has a server to end, whatever happens.
fn connected(command: impl AsyncFnOnce(&mut Page) -> Outcome) -> ExitCode {
    let work = async {
        let mut page = Page::default();
        let outcome = command(&mut page).await;
        // On another thread, so that a signal is still heard while a pager holds up the output.
        tokio::task::spawn_blocking(move || finish(&page, outcome)).await.unwrap_or(ExitCode::FAILURE)
    };
    interrupt::run(work)
        .unwrap_or_else(|error| Failure::peer(format!("no connection can be made: {error}")).report())
}

fn finish(page: &Page, outcome: Outcome) -> ExitCode {
    let printed = page.print().map_err(|error| Failure::usage(format!("cannot write the output: {error}")));
    outcome.and(printed).map_or_else(Failure::report, |()| ExitCode::SUCCESS)
}
