//! `lock`: writes down what has been approved and declined.

mod decision;
mod exclusive;
mod names;
mod summary;

use std::path::Path;

use mcp_typestate::{Lock, Policy};

use crate::failure::{Failure, Outcome};
use crate::page::{BOLD, Page};
use crate::server::{self, Server};
use crate::{args, report, text};

pub async fn run(arguments: args::Lock, page: &mut Page) -> Outcome {
    let server = Server::new(&arguments.target).await?;
    decision::refuse_contradictions(&arguments, server.tool_filter())?;
    let at_start = read_if_present(&arguments.file).await?;
    let locked = at_start.as_ref().map(Lock::revision).filter(|_| arguments.target.revision.is_none());
    let policy = arguments.target.revision.or(locked).into_iter().fold(Policy::allow_all(), Policy::revision);
    let client = server.connect(policy).await.map_err(|error| {
        match locked.filter(|_| server::may_have_refused_revision(&error)) {
            Some(locked) => Failure::from(&error)
                .hint(format_args!("The lock is at {locked}. To move it, pass `--revision DATE`.")),
            None => Failure::from(&error),
        }
    })?;
    let expected = at_start.iter().flat_map(Lock::tools).map(|tool| &tool.name).chain(&arguments.allow);
    server.wait_for_tools(&client, &expected.map(String::as_str).collect::<Vec<_>>()).await;
    let record = server::survey(client).await?;

    // Another run may have written the file while we waited for the server, so it is read again.
    let guard = exclusive::acquire(&arguments.file, arguments.target.timeout).await?;
    let before = read_if_present(&arguments.file).await?;
    let unwritten = |failure: Failure| failure.hint("Nothing was written.");
    let after =
        decision::decide(&arguments, server.tool_filter(), before.as_ref(), &record).map_err(unwritten)?;
    decision::refuse_undoing(&arguments, at_start.as_ref(), before.as_ref(), &after).map_err(unwritten)?;
    let verb = match &before {
        // Not rewritten, so that a file keeps the form in which it was saved.
        Some(before) if *before == after => "kept",
        Some(_) => after.write(&arguments.file).map(|()| "updated")?,
        None => after.write(&arguments.file).map(|()| "wrote")?,
    };
    drop(guard);

    page.styled(BOLD, report::title(&record));
    summary::show_decisions(page, before.as_ref(), &after, &record);
    page.gap();
    let (approved, declined) = (text::count(after.tools().count(), "tool"), after.declined_tools().count());
    page.line(format_args!("{verb} {}: {approved} approved, {declined} declined", arguments.file.display()));
    if after.tools().next().is_none() && declined > 0 {
        page.line("To approve tools, run this again with `--allow NAME` or `--allow-all`.");
    }
    summary::show_pending(page, &after, &record);
    Ok(())
}

async fn read_if_present(file: &Path) -> Outcome<Option<Lock>> {
    match file.try_exists() {
        Ok(false) => Ok(None),
        // If the check itself failed, reading the file gives the reason.
        _ => super::read_lock(file).await.map(Some),
    }
}
