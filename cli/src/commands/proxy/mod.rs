//! `proxy`: serves what a lock approves of the target, on standard input and output.

mod approval;
mod log;
mod nesting;
mod reporter;
mod watcher;

use std::path::Path;

use mcp_typestate::LockFile;
use mcp_typestate::client::ConnectError;
use mcp_typestate::transport::Stream;
use mcp_typestate_host::{Host, Proxy, Status};
use tokio::task::JoinSet;

use crate::config::Entry;
use crate::failure::{Failure, Outcome};
use crate::{args, diagnostics, interrupt, lock_file, project, target};
use approval::ApprovalCommand;
use log::Log;
use nesting::Ancestry;
use reporter::Reporter;
use watcher::LockWatcher;

/// The name of a server that no config file names.
const UNNAMED_SERVER: &str = "upstream";

pub async fn run(arguments: args::Proxy) -> Outcome {
    let target = &arguments.target;
    refuse_options(target)?;
    let ancestry = Ancestry::with_this_proxy(&arguments)?;
    let entries = entries(target).await?;
    let watcher = LockWatcher::new(&arguments.lock);
    let lock = first_lock(&arguments).await?;
    let log = Log::open(&arguments).await?;

    let filters = entries.iter().map(|(name, entry)| (name.clone(), entry.tools.clone())).collect();
    let (timeout, wait) = (target.timeout(), target.wait);
    let mut builder = Host::builder("mcp-typestate", env!("CARGO_PKG_VERSION"))
        .configure(move |_, _, client| client.timeout(timeout).late_items_timeout(wait))
        .startup_timeout(arguments.startup_timeout);
    for (name, mut entry) in entries {
        diagnostics::hide_secrets_of(&entry);
        ancestry.pass_to(&mut entry);
        builder = builder.entry(name, entry);
    }
    let mut proxy = builder.proxy(lock).await.map_err(Failure::usage)?;
    if let Some(timeout) = target.timeout {
        proxy = proxy.call_timeout(timeout);
    }
    if !target.is_whole_config() {
        require_start(&proxy).await?;
    }

    let reporter =
        Reporter::new(proxy.host().clone(), ApprovalCommand::new(&arguments), filters, log.clone());
    // On a task of its own, so that it is not polled for each message.
    let mut reporting = JoinSet::new();
    reporting.spawn(reporter.run());
    let served = tokio::select! {
        biased;
        served = proxy.serve(Stream::stdio()) => served,
        never = watcher.follow(&proxy, target, &log) => match never {},
    };
    // It ends with the host, once it has reported all that happened.
    let _ = tokio::time::timeout(crate::MIN_STALL_LIMIT, reporting.join_next()).await;
    served.map_err(|error| Failure::peer(format!("the connection to the client failed: {error}")))
}

fn refuse_options(target: &args::Target) -> Outcome {
    for (option, is_given) in
        [("--revision", target.revision.is_some()), ("--client", target.client.is_some())]
    {
        if is_given {
            return Err(Failure::usage(format!(
                "the proxy takes `{option}` from its lock; pass it to `mcp-typestate lock` instead"
            )));
        }
    }
    if target.config.as_deref() == Some(Path::new("-")) {
        return Err(Failure::usage("the proxy serves on standard input, so `--config` needs a file"));
    }
    project::refuse_shared_headers(target)
}

/// The target's servers, by name. Of a whole config, one whose entry is broken is reported and left out.
async fn entries(target: &args::Target) -> Outcome<Vec<(String, Entry)>> {
    let target = target.clone();
    interrupt::blocking(move || {
        let (Some(config), None) = (&target.config, &target.server) else {
            let name = target.server.as_deref().unwrap_or(UNNAMED_SERVER);
            return Ok(vec![(name.to_owned(), target::resolve(&target)?)]);
        };
        let usable = target::resolve_all(config)?.into_iter().filter_map(|(name, entry)| {
            let report = |failure| diagnostics::error(&format!("the server `{name}` is left out: {failure}"));
            let entry = entry.map_err(report).ok()?;
            Some((name, entry))
        });
        Ok(usable.collect())
    })
    .await
}

/// Its kind decides whether the items keep their names.
async fn first_lock(arguments: &args::Proxy) -> Outcome<LockFile> {
    if !arguments.target.is_whole_config() {
        return lock_file::read_for_server(&arguments.lock, &arguments.target).await.map(LockFile::Server);
    }
    for_target(lock_file::read(&arguments.lock).await?, &arguments.lock, &arguments.target)
}

/// Refuses a lock of the wrong kind.
fn for_target(file: LockFile, path: &Path, target: &args::Target) -> Outcome<LockFile> {
    match &file {
        LockFile::Server(_) if target.is_whole_config() => Err(Failure::usage(format!(
            "{} locks one server, so `--config` needs `--server NAME`",
            path.display()
        ))),
        LockFile::Project(project) if !target.is_whole_config() => {
            lock_file::entry_name(path, project, target)?;
            Ok(file)
        }
        _ => Ok(file),
    }
}

/// In place of one server, the proxy fails to start as that server would, so that its host shows the error.
async fn require_start(proxy: &Proxy) -> Outcome {
    let Some((_, Status::Failed(cause))) = proxy.host().servers().next() else { return Ok(()) };
    proxy.host().clone().close().await;
    Err(cause.downcast_ref::<ConnectError>().map_or_else(|| Failure::peer(&cause), Failure::from))
}
