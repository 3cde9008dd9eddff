//! `lock`: writes down what has been approved and declined.

mod conflict;
mod decision;
mod exclusive;
mod names;
mod project;
mod summary;
mod survey;

use mcp_typestate::{Lock, LockFile};

pub use names::{KINDS, exemption_for, options_for};

use crate::failure::{Failure, Outcome};
use crate::page::{BOLD, Page};
use crate::project::Project;
use crate::server::Server;
use crate::{args, lock_file, report};

pub async fn run(arguments: args::Lock, page: &mut Page) -> Outcome {
    if let Some(project) = Project::of(&arguments.target).await? {
        return project::run(&arguments, &project, page).await;
    }
    if !arguments.remove_server.is_empty() {
        return Err(Failure::usage("`--remove-server` needs `--config FILE` with no `--server`"));
    }
    let server = Server::new(&arguments.target).await?;
    decision::refuse_contradictions(&arguments, server.tool_filter())?;
    let at_start = lock_in(lock_file::read_if_present(&arguments.file).await?.as_ref(), &arguments)?;
    let survey = survey::survey(&arguments, &server, at_start.as_ref()).await?;

    // Another run may have written the file while we waited for the server, so it is read again.
    let guard = exclusive::acquire(&arguments.file, arguments.target.timeout()).await?;
    let file = lock_file::read_if_present(&arguments.file).await?;
    let before = lock_in(file.as_ref(), &arguments)?;
    let after = decision::decide(&arguments, before.as_ref(), &survey).map_err(unwritten)?;
    conflict::refuse_undoing(&arguments, at_start.as_ref(), before.as_ref(), &after).map_err(unwritten)?;
    let verb = match (file, &arguments.target.server) {
        // Not rewritten, so that a file keeps the form in which it was saved.
        _ if before.as_ref() == Some(&after) => "kept",
        (Some(LockFile::Project(mut project)), Some(name)) => {
            project.insert(name, after.clone());
            project.write(&arguments.file).map(|()| "updated")?
        }
        (Some(_), _) => after.write(&arguments.file).map(|()| "updated")?,
        (None, _) => after.write(&arguments.file).map(|()| "wrote")?,
    };
    drop(guard);

    page.styled(BOLD, report::title(&survey.record));
    page.gap();
    summary::show_decisions(page, before.as_ref(), &after, &survey.record);
    page.gap();
    page.line(format_args!("{verb} {}: {}", arguments.file.display(), super::tool_counts([&after])));
    if summary::declines_every_tool(&after) {
        page.line("To approve tools, run this again with `--allow NAME` or `--allow-all`.");
    }
    summary::show_pending(page, summary::pending(&after, &survey.record));
    Ok(())
}

/// The lock of the one server that the target names, if `file` has it.
fn lock_in(file: Option<&LockFile>, arguments: &args::Lock) -> Outcome<Option<Lock>> {
    Ok(match file {
        None => None,
        Some(LockFile::Server(lock)) => Some(lock.clone()),
        Some(LockFile::Project(project)) => {
            project.get(lock_file::entry_name(&arguments.file, project, &arguments.target)?).cloned()
        }
    })
}

fn unwritten(failure: Failure) -> Failure {
    failure.hint("Nothing was written.")
}
