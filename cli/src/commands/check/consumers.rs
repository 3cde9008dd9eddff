//! `check FOLDER`: whether a server can be deployed without breaking a client whose lock is in the folder.

use std::collections::BTreeMap;

use mcp_typestate::Consumer;
use mcp_typestate::negotiation::Change;
use mcp_typestate::policy::Verdict;

use super::survey::survey;
use crate::changes::{self, Comparison, Owner, Report};
use crate::failure::{Failure, Outcome};
use crate::page::Page;
use crate::server::Server;
use crate::{args, interrupt, text};

pub async fn check(arguments: &args::Check, page: &mut Page) -> Outcome {
    let server = Server::new(&arguments.target).await?;
    let (folder, name) = (arguments.file.clone(), arguments.target.server.clone());
    let consumers = interrupt::blocking(move || Consumer::read_folder(folder, name.as_deref())).await?;
    // Consumers that would see the server alike share one connection.
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for consumer in &consumers {
        let lock = consumer.lock();
        groups
            .entry((lock.version(), lock.revision(), server.declared(Some(lock))))
            .or_default()
            .push(consumer);
    }
    // A consumer withholds what it has not heard of, and goes on working.
    let reports_new = arguments.report.fail_on.is_some_and(|limit| limit <= Verdict::New);
    let mut comparisons = Vec::new();
    for group in groups.into_values() {
        let locks: Vec<_> = group.iter().map(|consumer| consumer.lock()).collect();
        let record = survey(&server, &locks, arguments.target.revision).await?;
        for consumer in group {
            let mut found = consumer.lock().drift(&record);
            found.retain(|drift| reports_new || drift.change != Change::Appeared);
            let comparison =
                super::compare(consumer.path(), consumer.lock(), &record, found, &arguments.report);
            comparisons
                .push(Comparison { owner: Some(Owner::Consumer(consumer.name().to_owned())), ..comparison });
        }
    }
    comparisons.sort_by(|a, b| a.file.cmp(&b.file));
    let broken: Vec<_> = comparisons.iter().filter_map(first_failure).collect();
    Report::from(comparisons).show(page, &arguments.report)?;
    if broken.is_empty() {
        return Ok(());
    }
    let (folder, all) = (arguments.file.display(), text::count(consumers.len(), "consumer"));
    let failure = Failure::refused(format!("the server would break {} of {all} in {folder}", broken.len()));
    Err(broken.into_iter().fold(failure, Failure::hint))
}

/// A line that names the consumer, its worst item and the example.
fn first_failure(comparison: &Comparison) -> Option<String> {
    let worst = comparison.failing().next()?;
    let mut line = format!("  {}{}", comparison.prefix(), changes::text::headline(&worst.drift));
    let example = worst.drift.differences.iter().find_map(changes::text::example);
    line.extend(example.map(|example| format!("; {example}")));
    if let others @ 1.. = comparison.failing().count() - 1 {
        line += &format!("; and {others} more");
    }
    Some(text::escaped(&line))
}
