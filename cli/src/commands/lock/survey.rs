//! Lists the server that is being locked.

use std::sync::Arc;

use mcp_typestate::negotiation::{ItemKind, Record};
use mcp_typestate::{Lock, Policy};

use crate::config::ToolFilter;
use crate::declared::Declared;
use crate::failure::{Failure, Outcome};
use crate::server::{self, Lists, Server};
use crate::{args, diagnostics, text};

/// All that is needed to decide about a server.
pub struct Survey {
    /// It was made under a policy that allows everything.
    pub record: Arc<Record>,
    /// The capabilities that the client declared.
    pub declared: Vec<String>,
    /// The tools that the config file leaves to the server.
    pub filter: ToolFilter,
}

/// Lists the whole server, at the revision of `--revision` or else that of `lock`.
pub async fn survey(arguments: &args::Lock, server: &Server, lock: Option<&Lock>) -> Outcome<Survey> {
    let locked = lock.map(Lock::revision).filter(|_| arguments.target.revision.is_none());
    let policy = arguments.target.revision.or(locked).into_iter().fold(Policy::allow_all(), Policy::revision);
    let declared = server.declared(lock);
    let client = server.connect(policy, &declared).await.map_err(|error| {
        match locked.filter(|_| server::may_have_refused_revision(&error)) {
            Some(locked) => Failure::from(&error)
                .hint(format_args!("The lock is at {locked}. To move it, pass `--revision DATE`.")),
            None => Failure::from(&error),
        }
    })?;
    let approved = lock.into_iter().flat_map(|lock| lock.approved(ItemKind::Tool));
    let expected: Vec<_> = approved.chain(arguments.allow.iter().map(String::as_str)).collect();
    let needs = |kind, capability| {
        let is_declined = arguments.decline_capability.iter().any(|path| path == capability);
        !is_declined && lock.is_some_and(|lock| lock.approved(kind).next().is_some())
    };
    let lists = Lists::All {
        needs_prompts: needs(ItemKind::Prompt, "prompts"),
        needs_templates: needs(ItemKind::Template, "resources"),
    };
    let record = server.survey(client, &expected, lists).await?;

    let wants_more = arguments.allow_all || expected.iter().any(|name| record.listed.tool(name).is_none());
    if wants_more && declared.is_empty() && arguments.target.client.is_none() {
        warn_of_hidden_tools(server, &record).await;
    }
    let declared = declared.in_force(&record).into_iter().map(str::to_owned).collect();
    Ok(Survey { record, declared, filter: server.tool_filter().clone() })
}

/// After a handshake, a server may list a tool only to a client that has what the tool needs. The only way to
/// learn of such a tool is to connect again as that client.
async fn warn_of_hidden_tools(server: &Server, record: &Record) {
    let Some(revision) = record.decision.revision.filter(|revision| revision.has_handshake()) else { return };
    let Ok(client) = server.connect(Policy::allow_all().revision(revision), &Declared::everything()).await
    else {
        return;
    };
    let capable = client.record();
    client.close().await;
    let listed = capable.listed.tool_digests().map(|(name, _)| name);
    let hidden: Vec<_> = listed
        .filter(|name| record.listed.tool(name).is_none() && server.tool_filter().allows(name))
        .collect();
    if !hidden.is_empty() {
        diagnostics::warning(&format!(
            "the server lists {} only to a client with more capabilities; to lock such a tool, declare those of \
             your application, as in `--client elicitation,roots,sampling`",
            text::names(hidden)
        ));
    }
}
