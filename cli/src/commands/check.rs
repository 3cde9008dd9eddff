//! `check`: whether a server is still what its lock file says.

use std::sync::Arc;

use mcp_typestate::negotiation::{Change, Drift, ItemKind, Record};
use mcp_typestate::{Client, Error, Lock, Policy};

use crate::failure::{Failure, Outcome};
use crate::page::{BOLD, GREEN, Page};
use crate::server::{self, Server};
use crate::{args, drift, report, text};

pub async fn run(arguments: args::Check, page: &mut Page) -> Outcome {
    let server = Server::new(&arguments.target).await?;
    let lock = super::read_lock(&arguments.file).await?;
    let record = match arguments.target.revision {
        Some(revision) => {
            let connected = server.connect(Policy::allow_all().revision(revision)).await;
            survey(&server, connected.map_err(|error| Failure::from(&error))?, &lock).await?
        }
        None => survey_at_or_near(&server, &lock).await?,
    };

    let (file, found) = (arguments.file.display(), lock.drift(&record));
    page.styled(BOLD, report::title(&record));
    if found.is_empty() {
        let (approved, declined) = (text::count(lock.tools().count(), "tool"), lock.declined_tools().count());
        page.styled(GREEN, format_args!("matches {file}: {approved} approved, {declined} declined"));
        return Ok(());
    }
    drift::show(page, &found, &record);
    page.gap();
    let failure = Failure::refused(format!("the server has drifted from {file}: {}", summary(&found)));
    let remedy = match record.decision.revision {
        Some(agreed) if agreed != lock.revision() => format!("`--revision {agreed}` to move the lock, and "),
        Some(_) => String::new(),
        None => {
            return Err(failure.hint(format_args!(
                "The lock is at {}. The server names {}, which this release does not speak.",
                lock.revision(),
                report::revisions(&record)
            )));
        }
    };
    Err(failure.hint(format_args!(
        "After review, run `mcp-typestate lock` with {remedy}`--allow NAME`, `--decline NAME` or `--allow-all`."
    )))
}

/// Connects at the locked revision. If the server turns that down, finds out what it speaks now.
async fn survey_at_or_near(server: &Server, lock: &Lock) -> Outcome<Arc<Record>> {
    let locked = lock.revision();
    let error = match server.connect(Policy::allow_all().revision(locked)).await {
        Ok(client) => return survey(server, client, lock).await,
        Err(error) => error,
    };
    if server::may_have_refused_revision(&error) {
        match server.connect(Policy::allow_all()).await {
            Ok(client) if client.revision() != locked => return survey(server, client, lock).await,
            Ok(client) => client.close().await,
            Err(again) if matches!(again.error(), Error::Negotiation(_)) => {
                return Ok(again.record().clone().into());
            }
            Err(_) => {}
        }
    }
    Err(Failure::from(&error))
}

async fn survey(server: &Server, client: Client<()>, lock: &Lock) -> Outcome<Arc<Record>> {
    server.wait_for_tools(&client, &lock.tools().map(|tool| tool.name.as_str()).collect::<Vec<_>>()).await;
    server::survey(client).await
}

/// Such as "3 new tools, 1 changed tool".
fn summary(found: &[Drift]) -> String {
    let mut parts = Vec::new();
    for kind in [ItemKind::Revision, ItemKind::Capability, ItemKind::Tool] {
        for change in [Change::Appeared, Change::Removed, Change::Changed] {
            let adjective = drift::adjective(change);
            match (found.iter().filter(|item| (item.kind, item.change) == (kind, change)).count(), kind) {
                (0, _) => {}
                (many @ 2.., ItemKind::Capability) => parts.push(format!("{many} {adjective} capabilities")),
                (number, _) => parts.push(text::count(number, &format!("{adjective} {kind}"))),
            }
        }
    }
    parts.join(", ")
}
