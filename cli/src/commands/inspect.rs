//! `inspect`: what a server has, and what of it may be used.

use std::sync::Arc;

use crate::failure::{Failure, Outcome, Status};
use crate::page::Page;
use crate::server::{self, Server};
use crate::{args, diagnostics, report};

pub async fn run(arguments: args::Inspect, page: &mut Page) -> Outcome {
    let server = Server::new(&arguments.target).await?;
    let policy = super::policy(arguments.lock.as_deref(), arguments.target.revision, server.tool_filter())
        .await?
        .require_capabilities(arguments.require.iter().map(|path| path.trim()));
    let (record, outcome) = match server.connect(policy).await {
        Ok(client) => {
            let record = client.record();
            client.close().await;
            (record, Ok(()))
        }
        Err(error) => match Failure::from(&error) {
            failure if failure.status == Status::Usage => return Err(failure),
            failure => (error.record().clone().into(), Err(failure)),
        },
    };
    server::show_warnings(&record);
    if arguments.json {
        // These two fields can quote the server.
        let mut record = Arc::unwrap_or_clone(record);
        record
            .failure
            .iter_mut()
            .chain(&mut record.warnings)
            .for_each(|text| *text = diagnostics::redact(text));
        page.json(&record)?;
    } else if record.decision.revision.is_some() {
        report::show(page, &record);
    }
    outcome
}
