//! `lock`: writes down what has been approved and declined.

use std::collections::BTreeSet;

use mcp_typestate::Lock;
use mcp_typestate::negotiation::{Change, ItemKind, Record};
use mcp_typestate::protocol::Tool;

use crate::failure::{Failure, Outcome};
use crate::page::{BOLD, GREEN, Page, RED, YELLOW};
use crate::server::{self, Server};
use crate::{args, drift, report, text};

pub async fn run(arguments: args::Lock, page: &mut Page) -> Outcome {
    refuse_contradictions(&arguments)?;
    let server = Server::new(&arguments.target)?;
    // A file that cannot even be looked for is read, which gives the reason.
    let exists = arguments.file.try_exists().unwrap_or(true);
    let before = exists.then(|| Lock::read(&arguments.file)).transpose()?;
    let locked = before.as_ref().map(Lock::revision).filter(|_| arguments.target.revision.is_none());
    let policy = super::policy(None, arguments.target.revision.or(locked))?;
    let client = server.connect(policy).await.map_err(|error| {
        match locked.filter(|_| server::may_have_refused_revision(&error)) {
            Some(locked) => Failure::from(&error)
                .hint(format_args!("The lock is at {locked}. To move it, pass `--revision DATE`.")),
            None => Failure::from(&error),
        }
    })?;
    let record = server::survey(client).await?;

    let after = decide(&arguments, before.as_ref(), &record).map_err(|e| e.hint("Nothing was written."))?;
    let verb = match &before {
        // Not rewritten, so that a file keeps the form in which it was saved.
        Some(before) if *before == after => "kept",
        Some(_) => after.write(&arguments.file).map(|()| "updated")?,
        None => after.write(&arguments.file).map(|()| "wrote")?,
    };

    page.styled(BOLD, report::title(&record));
    show_decisions(page, before.as_ref(), &after, &record);
    page.gap();
    let (approved, declined) = (text::count(after.tools().count(), "tool"), after.declined_tools().count());
    page.line(format_args!("{verb} {}: {approved} approved, {declined} declined", arguments.file.display()));
    if after.tools().next().is_none() && declined > 0 {
        page.line("To approve tools, run this again with `--allow NAME` or `--allow-all`.");
    }
    show_pending(page, &after, &record);
    Ok(())
}

fn refuse_contradictions(arguments: &args::Lock) -> Outcome {
    let tool = arguments.allow.iter().find(|name| arguments.decline.contains(name));
    let capability = arguments.allow_capability.iter().find(|path| {
        let is_at_or_under = |parent| format!("{path}.").starts_with(&format!("{parent}."));
        arguments.decline_capability.iter().any(is_at_or_under)
    });
    match tool.or(capability) {
        Some(name) => Err(Failure::usage(format!("`{name}` is both allowed and declined; choose one"))),
        None => Ok(()),
    }
}

/// `record` was made under a policy that allows everything, so what is effective is what is on offer.
fn decide(arguments: &args::Lock, before: Option<&Lock>, record: &Record) -> Outcome<Lock> {
    let tools: BTreeSet<_> = record.listed.tool_digests().map(|(name, _)| name).collect();
    let capabilities: BTreeSet<_> = record.decision.effective.iter().map(String::as_str).collect();
    all_among(&arguments.allow, ItemKind::Tool, &tools)?;
    all_among(&arguments.allow_capability, ItemKind::Capability, &capabilities)?;
    // What has gone from the server can still be declined.
    let (locked_tools, locked_capabilities) = (Names::tools(before), Names::capabilities(before));
    all_among(&arguments.decline, ItemKind::Tool, &(&tools | &locked_tools.all()))?;
    all_among(
        &arguments.decline_capability,
        ItemKind::Capability,
        &(&capabilities | &locked_capabilities.all()),
    )?;

    let approve = |tool: &Tool| arguments.allow_all || arguments.allow.contains(&tool.name);
    let mut lock = match before.filter(|_| !arguments.allow_all).cloned() {
        Some(mut lock) => {
            lock.update(record, approve);
            lock
        }
        None => Lock::new(record, approve).ok_or_else(|| Failure::refused("no revision was agreed"))?,
    };
    if !arguments.allow.is_empty() {
        lock.approve_capability("tools");
    }
    arguments.allow_capability.iter().for_each(|path| _ = lock.approve_capability(path));
    arguments.decline_capability.iter().for_each(|path| _ = lock.decline_capability(path));
    arguments.decline.iter().for_each(|name| lock.decline_tool(name));

    if lock.tools().next().is_some() && !lock.capabilities().any(|path| path == "tools") {
        let approved = text::names(lock.tools().map(|tool| tool.name.as_str()));
        return Err(Failure::usage(format!(
            "approved tools need the capability `tools`; allow it, or decline these too: {approved}"
        )));
    }
    Ok(lock)
}

fn all_among(asked: &[String], kind: ItemKind, known: &BTreeSet<&str>) -> Outcome {
    let unknown: Vec<_> = asked.iter().map(String::as_str).filter(|name| !known.contains(name)).collect();
    if unknown.is_empty() {
        return Ok(());
    }
    let has_comma = unknown.iter().any(|name| name.contains(','));
    let (unknown, known) = (text::names(unknown), text::names(known.iter().copied()));
    let failure = Failure::usage(format!("the server offers no {kind} {unknown}; choose from: {known}"));
    Err(if has_comma { failure.hint("Repeat the option for each name.") } else { failure })
}

/// What a lock says of one kind of thing.
#[derive(Default)]
struct Names<'a> {
    approved: BTreeSet<&'a str>,
    declined: BTreeSet<&'a str>,
}

impl<'a> Names<'a> {
    fn tools(lock: Option<&'a Lock>) -> Self {
        lock.map_or_else(Names::default, |lock| Names {
            approved: lock.tools().map(|tool| tool.name.as_str()).collect(),
            declined: lock.declined_tools().collect(),
        })
    }

    fn capabilities(lock: Option<&'a Lock>) -> Self {
        lock.map_or_else(Names::default, |lock| Names {
            approved: lock.capabilities().collect(),
            declined: lock.declined_capabilities().collect(),
        })
    }

    fn all(&self) -> BTreeSet<&'a str> {
        &self.approved | &self.declined
    }
}

fn show_decisions(page: &mut Page, before: Option<&Lock>, after: &Lock, record: &Record) {
    page.gap();
    if let Some(old) = before.map(Lock::revision).filter(|old| *old != after.revision()) {
        page.styled(YELLOW, format_args!("moved from revision {old} to {}", after.revision()));
    }
    let kinds = [
        (ItemKind::Capability, Names::capabilities(before), Names::capabilities(Some(after))),
        (ItemKind::Tool, Names::tools(before), Names::tools(Some(after))),
    ];
    for (kind, old, new) in &kinds {
        let decisions = [
            (GREEN, "approved", &new.approved - &old.approved),
            (YELLOW, "declined", &new.declined - &old.declined),
            (RED, "dropped", &old.all() - &new.all()),
        ];
        for (style, verb, names) in decisions {
            for name in names {
                let tool = record.listed.tool(name).filter(|_| *kind == ItemKind::Tool);
                let is_alarming = tool.is_some_and(Tool::claims_to_be_destructive);
                let alarm = if is_alarming { " (says that it is destructive)" } else { "" };
                page.styled(style, format_args!("{verb} {kind} `{name}`{alarm}"));
            }
        }
    }
    let [_, (_, _, tools)] = &kinds;
    let pending: BTreeSet<_> = after.drift(record).into_iter().map(|item| (item.kind, item.name)).collect();
    for item in before.map(|before| before.drift(record)).unwrap_or_default() {
        if (item.kind, item.change) == (ItemKind::Tool, Change::Changed)
            && tools.approved.contains(item.name.as_str())
            && !pending.contains(&(item.kind, item.name.clone()))
        {
            page.styled(GREEN, format_args!("approved {}", drift::headline(&item)));
            drift::show_fields(page, &item.differences);
        }
    }
}

fn show_pending(page: &mut Page, lock: &Lock, record: &Record) {
    let pending = lock.drift(record);
    if pending.is_empty() {
        return;
    }
    page.gap();
    page.styled(BOLD, "Still pending, so `check` will fail:");
    for item in &pending {
        let remedy = match (item.kind, item.change) {
            (ItemKind::Capability, _) => "drop it with `--decline-capability`",
            (_, Change::Changed) => "withheld until you pass `--allow` or `--decline`",
            _ => "drop it with `--decline`",
        };
        page.styled(YELLOW, format_args!("  {}: {remedy}", drift::headline(item)));
    }
}
