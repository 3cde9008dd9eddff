//! `check` for all of a config file's servers.

use mcp_typestate::negotiation::Change;

use super::survey::survey;
use crate::changes::{self, Owner, Report, ServerChange, Threshold};
use crate::failure::{Failure, Outcome};
use crate::page::Page;
use crate::project::Project;
use crate::{args, lock_file, text};

pub async fn check(arguments: &args::Check, project: &Project, page: &mut Page) -> Outcome {
    let (file, options) = (arguments.file.as_path(), &arguments.report);
    let locks = lock_file::for_project(file, lock_file::read(file).await?, project)?;
    let results = project
        .for_each(
            |name| locks.get(name),
            async |server, lock| Ok((lock, survey(server, &[lock], arguments.target.revision).await?)),
        )
        .await;

    let (mut report, mut remedies) = (Report { failures: results.failed, ..Report::default() }, Vec::new());
    for (name, (lock, record)) in results.done {
        let mut comparison = super::compare(file, lock, &record, lock.drift(&record), options);
        comparison.owner = Some(Owner::Server(name.to_owned()));
        if comparison.failing().next().is_some() {
            remedies.extend(super::remedies(&comparison, lock, &record));
        }
        report.comparisons.push(comparison);
    }
    let (config, threshold) = (project.config.display(), Threshold::Unaccepted.or(options));
    let new = project.names().filter(|name| locks.get(name).is_none()).map(|name| {
        (name, Change::Appeared, format!("it is in {config} and not in the lock, so it was not started"))
    });
    let missing = locks.iter().filter(|(name, _)| !project.has(name));
    let missing = missing
        .map(|(name, _)| (name, Change::Removed, format!("{config} does not have it, or turns it off")));
    for (name, change, remark) in missing.chain(new) {
        let server = ServerChange::new(file, name, change, remark, threshold);
        let option = if change == Change::Appeared { "--server" } else { "--remove-server" };
        if server.fails {
            let name = text::shell_word(name);
            remedies.push(format!("After review, run `mcp-typestate lock` with `{option} {name}`."));
        }
        report.servers.push(server);
    }

    report.show(page, options)?;
    let drift = match changes::text::summary_of(&report) {
        summary if summary.is_empty() => Ok(()),
        summary => {
            let failure =
                Failure::refused(format!("the servers have drifted from {}: {summary}", file.display()));
            Err(remedies.into_iter().fold(failure, Failure::hint))
        }
    };
    report.failures.add_to(drift)
}
