//! `inspect`: what a server has, and what of it may be used.

use std::collections::BTreeMap;
use std::sync::Arc;

use mcp_typestate::Lock;
use mcp_typestate::negotiation::Record;
use serde::Serialize;

use crate::failure::{Failure, Outcome, Status};
use crate::page::{Page, YELLOW};
use crate::project::{Project, Results};
use crate::server::{self, Server};
use crate::{args, diagnostics, lock_file, report};

/// The output of `--json` for a whole config file.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ProjectReport<'a> {
    servers: BTreeMap<&'a str, Record>,
    not_locked: Vec<&'a str>,
    failures: Vec<serde_json::Value>,
}

pub async fn run(arguments: args::Inspect, page: &mut Page) -> Outcome {
    if let Some(project) = Project::of(&arguments.target).await? {
        return run_on_project(&arguments, &project, page).await;
    }
    let server = Server::new(&arguments.target).await?;
    let lock = lock_file::read_option(arguments.lock.as_deref(), &arguments.target).await?;
    let (record, outcome) = inspect(&arguments, &server, lock.as_ref()).await?;
    if arguments.json {
        page.json(&record)?;
    } else if record.decision.revision.is_some() {
        report::show(page, &record);
    }
    outcome
}

async fn run_on_project(arguments: &args::Inspect, project: &Project, page: &mut Page) -> Outcome {
    let locks = match &arguments.lock {
        Some(file) => Some(lock_file::for_project(file, lock_file::read(file).await?, project)?),
        None => None,
    };
    // `None` for a server that is not to be started.
    let input = |name| locks.as_ref().map_or(Some(None), |locks| locks.get(name).map(Some));
    let Results { done, mut failed } =
        project.for_each(input, async |server, lock| inspect(arguments, server, lock).await).await;
    let mut servers = BTreeMap::new();
    for (name, (record, outcome)) in done {
        servers.insert(name, record);
        failed.0.extend(outcome.err().map(|failure| (name.to_owned(), failure)));
    }
    let not_locked: Vec<_> = project.names().filter(|name| input(name).is_none()).collect();
    if arguments.json {
        page.json(&ProjectReport { servers, not_locked, failures: failed.to_json() })?;
    } else {
        for (name, record) in servers.iter().filter(|(_, record)| record.decision.revision.is_some()) {
            report::show_titled(page, &format!("{name}: {}", report::title(record)), record);
        }
        for name in not_locked {
            page.gap();
            page.styled(YELLOW, format_args!("{name}: not in the lock, so it was not started"));
        }
    }
    failed.add_to(Ok(()))
}

/// The record of a negotiation, and whether that succeeded.
async fn inspect(
    arguments: &args::Inspect,
    server: &Server,
    lock: Option<&Lock>,
) -> Outcome<(Record, Outcome)> {
    let policy = super::policy(lock, arguments.target.revision, server.tool_filter())
        .require_capabilities(arguments.require.iter().map(|path| path.trim()));
    let (mut record, outcome) = match server.connect(policy, &server.declared(lock)).await {
        Ok(client) => {
            let record = client.record();
            client.close().await;
            (Arc::unwrap_or_clone(record), Ok(()))
        }
        Err(error) => match Failure::from(&error) {
            failure if failure.status == Status::Usage => return Err(failure),
            failure => (error.record().clone(), Err(failure)),
        },
    };
    server::show_warnings(&record);
    // These two fields can quote the server.
    record.failure.iter_mut().chain(&mut record.warnings).for_each(|text| *text = diagnostics::redact(text));
    Ok((record, outcome))
}
