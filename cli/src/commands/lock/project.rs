//! `lock` for all of a config file's servers.

use std::collections::BTreeMap;

use mcp_typestate::ProjectLock;

use super::survey::{Survey, survey};
use super::{conflict, decision, exclusive, summary, unwritten};
use crate::commands::tool_counts;
use crate::failure::{Failure, Outcome};
use crate::page::{BOLD, Page, RED};
use crate::project::Project;
use crate::{args, lock_file, report, text};

/// Comes between a server's name and an item's, as in the names that the proxy gives.
const SEPARATOR: &str = "__";

/// The options that apply to each server that is to be listed.
type Options<'a> = BTreeMap<&'a str, args::Lock>;

pub async fn run(arguments: &args::Lock, project: &Project, page: &mut Page) -> Outcome {
    project.refuse_proxy_under(&arguments.file)?;
    let at_start = read(arguments, project).await?;
    let options = split_options(arguments, project, at_start.as_ref())?;
    let at_start = at_start.unwrap_or_default();
    let input = |name| Some((options.get(name)?, at_start.get(name)));
    let surveys =
        project.for_each(input, async |server, (options, lock)| survey(options, server, lock).await).await;

    // Another run may have written the file while we waited for the servers, so it is read again.
    let guard = exclusive::acquire(&arguments.file, arguments.target.timeout()).await?;
    let file = read(arguments, project).await?;
    let (is_new, before) = (file.is_none(), file.unwrap_or_default());
    let mut after = before.clone();
    for (name, survey) in &surveys.done {
        let (options, locks) = (&options[name], [at_start.get(name), before.get(name)]);
        let lock = match locks {
            [Some(_), None] => {
                Err(Failure::usage("another run has just removed it; review that, and run this again"))
            }
            [at_start, before] => decision::decide(options, before, survey)
                .and_then(|lock| conflict::refuse_undoing(options, at_start, before, &lock).map(|()| lock)),
        };
        after.insert(*name, lock.map_err(|failure| unwritten(failure.of_server(name)))?);
    }
    let gone = at_start.iter().map(|(name, _)| name).filter(|name| arguments.allow_all && !project.has(name));
    gone.chain(arguments.remove_server.iter().map(String::as_str)).for_each(|name| _ = after.remove(name));
    let verb = match (after == before, is_new) {
        (true, true) => return surveys.failed.add_to(Ok(())).map_err(unwritten),
        (true, false) => "kept",
        (false, false) => after.write(&arguments.file).map(|()| "updated")?,
        (false, true) => after.write(&arguments.file).map(|()| "wrote")?,
    };
    drop(guard);

    show_decisions(page, [&before, &after], &surveys.done);
    let (servers, tools) =
        (text::count(after.iter().count(), "server"), tool_counts(after.iter().map(|(_, lock)| lock)));
    page.line(format_args!("{verb} {}: {servers}, {tools}", arguments.file.display()));
    if after.iter().any(|(_, lock)| summary::declines_every_tool(lock)) {
        page.line("To approve tools, run this again with `--allow SERVER__TOOL` or `--allow-all`.");
    }
    summary::show_pending(page, pending(project, &after, &surveys.done));
    surveys.failed.add_to(Ok(()))
}

async fn read(arguments: &args::Lock, project: &Project) -> Outcome<Option<ProjectLock>> {
    let file = lock_file::read_if_present(&arguments.file).await?;
    file.map(|file| lock_file::for_project(&arguments.file, file, project)).transpose()
}

/// Gives each server the options that name it, without that name, and those that name no item.
///
/// An update leaves out a new server that no option names, so that editing the config file runs nothing
/// and approves nothing.
fn split_options<'a>(
    arguments: &args::Lock,
    project: &'a Project,
    lock: Option<&ProjectLock>,
) -> Outcome<Options<'a>> {
    if arguments.allow_instructions || arguments.decline_instructions {
        return Err(Failure::usage(
            "instructions are approved and declined for one server; add `--server NAME`",
        ));
    }
    let is_locked = |name: &str| lock.is_some_and(|lock| lock.get(name).is_some());
    if let Some(name) = arguments.remove_server.iter().find(|name| !is_locked(name)) {
        let known = text::names(lock.into_iter().flat_map(ProjectLock::iter).map(|(name, _)| name));
        return Err(Failure::usage(format!("the lock has no server `{name}`; choose from: {known}")));
    }
    let mut shared = arguments.clone();
    let lists = shared.item_lists().map(std::mem::take);
    let listed = project.names().filter(|name| lock.is_none() || arguments.allow_all || is_locked(name));
    let mut options: Options<'_> = listed.map(|name| (name, shared.clone())).collect();
    let is_removed = |name: &str| arguments.remove_server.iter().any(|removed| removed == name);
    options.retain(|name, _| !is_removed(name));
    for (index, values) in lists.iter().enumerate() {
        for value in values {
            let (server, item) = split_name(value, project)?;
            if is_removed(server) {
                return Err(Failure::usage(format!(
                    "`{value}` names a server that is being removed; choose one"
                )));
            }
            options.entry(server).or_insert_with(|| shared.clone()).item_lists()[index].push(item.to_owned());
        }
    }
    for (name, options) in &options {
        if let Some(server) = project.server(name) {
            decision::refuse_contradictions(options, server.tool_filter())
                .map_err(|failure| failure.of_server(name))?;
        }
    }
    Ok(options)
}

/// The server and the item in `SERVER__ITEM`. Either name may have the separator in it.
fn split_name<'a, 'b>(value: &'b str, project: &'a Project) -> Outcome<(&'a str, &'b str)> {
    let readings =
        project.names().filter_map(|name| Some((name, value.strip_prefix(name)?.strip_prefix(SEPARATOR)?)));
    match readings.collect::<Vec<_>>().as_slice() {
        [only] => Ok(*only),
        [] => Err(Failure::usage(format!(
            "`{value}` names no server; write `SERVER{SEPARATOR}{value}`, or add `--server NAME`; the servers: {}",
            text::names(project.names())
        ))),
        several => Err(Failure::usage(format!(
            "`{value}` could belong to any of {}; add `--server NAME`, and name the item alone",
            text::names(several.iter().map(|(name, _)| *name))
        ))),
    }
}

fn show_decisions(page: &mut Page, [before, after]: [&ProjectLock; 2], surveys: &BTreeMap<&str, Survey>) {
    for (name, lock) in after.iter() {
        if let Some(Survey { record, .. }) = surveys.get(name) {
            page.styled(BOLD, format_args!("{name}: {}", report::title(record)));
            summary::show_decisions(page, before.get(name), lock, record);
            page.gap();
        }
    }
    for (name, _) in before.iter().filter(|(name, _)| after.get(name).is_none()) {
        page.styled(RED, format_args!("dropped server `{name}`"));
    }
    page.gap();
}

fn pending(project: &Project, lock: &ProjectLock, surveys: &BTreeMap<&str, Survey>) -> Vec<String> {
    let mut lines = Vec::new();
    for name in project.names().filter(|name| lock.get(name).is_none()) {
        lines.push(format!(
            "new server `{name}`: not started until you lock it with `--server` or `--allow-all`"
        ));
    }
    for (name, lock) in lock.iter() {
        if let Some(survey) = surveys.get(name) {
            lines.extend(summary::pending(lock, &survey.record).iter().map(|line| format!("{name}: {line}")));
        } else if !project.has(name) {
            lines.push(format!("missing server `{name}`: drop it with `--remove-server`"));
        }
    }
    lines
}
