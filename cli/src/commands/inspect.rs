//! `inspect`: what a server has, and what of it may be used.

use crate::failure::{Failure, Outcome, Status};
use crate::page::Page;
use crate::server::{self, Server};
use crate::{args, report};

pub async fn run(arguments: args::Inspect, page: &mut Page) -> Outcome {
    let policy = super::policy(arguments.lock.as_deref(), arguments.target.revision)?
        .require_capabilities(arguments.require.iter().map(|path| path.trim()));
    let (record, outcome) = match Server::new(&arguments.target)?.connect(policy).await {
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
        page.json(&*record)?;
    } else if record.decision.revision.is_some() {
        report::show(page, &record);
    }
    outcome
}
