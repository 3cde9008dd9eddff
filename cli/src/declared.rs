//! The capabilities that the command declares as a client.
//!
//! A server may list some tools only to a client that can answer its questions. The command has no model
//! and asks its user nothing, so its handlers turn each question down.

use std::collections::BTreeSet;

use mcp_typestate::caps::{
    ClientTasksExtension, Elicitation, ElicitationForm, ElicitationUrl, Roots, RootsListChanged, Sampling,
    SamplingContext, SamplingTools,
};
use mcp_typestate::client::ClientBuilder;
use mcp_typestate::negotiation::Record;
use mcp_typestate::protocol::{CreateMessageParams, CreateMessageResult, ElicitAction, RpcError};
use mcp_typestate::{Capability, Lock};

use crate::failure::{Failure, Outcome};
use crate::{diagnostics, text};

/// The capabilities for which the command has a handler.
const HANDLED: [&str; 8] = [
    Elicitation::NAME,
    ElicitationForm::NAME,
    ElicitationUrl::NAME,
    Roots::NAME,
    RootsListChanged::NAME,
    Sampling::NAME,
    SamplingContext::NAME,
    SamplingTools::NAME,
];

/// Wire paths of a client's capabilities.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Declared(BTreeSet<String>);

impl Declared {
    /// The value of `--client`. An empty one declares nothing.
    pub fn parse(paths: &[String]) -> Outcome<Self> {
        let mut paths: BTreeSet<_> =
            paths.iter().map(|path| path.trim()).filter(|path| !path.is_empty()).collect();
        if let Some(path) = paths.iter().find(|path| !can_declare(path)) {
            let known = text::names(HANDLED.into_iter().chain([ClientTasksExtension::NAME]));
            return Err(Failure::usage(format!(
                "`{path}` is not a client capability that the command can declare; choose from: {known}"
            )));
        }
        // On the wire too, `elicitation` with no mode means forms.
        if paths.contains(Elicitation::NAME) && !paths.contains(ElicitationUrl::NAME) {
            paths.insert(ElicitationForm::NAME);
        }
        Ok(Declared(paths.into_iter().map(str::to_owned).collect()))
    }

    pub fn of(lock: &Lock) -> Self {
        // A lock that the library wrote can name the application's own extensions.
        for path in lock.client_capabilities().filter(|path| path.contains('.') && !can_declare(path)) {
            diagnostics::warning(&format!(
                "the command cannot declare the lock's client capability `{path}`, so the server may list less"
            ));
        }
        Declared(lock.client_capabilities().map(str::to_owned).collect())
    }

    pub fn everything() -> Self {
        Declared(HANDLED.map(str::to_owned).into())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The paths that the revision of `record` has. Each other one gets a warning.
    pub fn in_force<'a>(&'a self, record: &Record) -> Vec<&'a str> {
        let is_stateless = record.decision.revision.is_some_and(|revision| !revision.has_handshake());
        // A client declares the tasks extension with each call that may become a task, and not when it lists.
        let exists = |path: &&str| {
            record.decision.provided.contains(*path) || (*path == ClientTasksExtension::NAME && is_stateless)
        };
        let (kept, left_out): (_, Vec<_>) = self.0.iter().map(String::as_str).partition(exists);
        if let (Some(revision), [_, ..]) = (record.decision.revision, left_out.as_slice()) {
            let paths = text::names(left_out);
            diagnostics::warning(&format!(
                "not declared, since revision {revision} does not have it: {paths}"
            ));
        }
        kept
    }

    /// Installs the handlers, which is what makes a client declare their capabilities.
    pub fn install(&self, mut builder: ClientBuilder) -> ClientBuilder {
        let has = |path: &str| self.0.contains(path);
        if has(ElicitationForm::NAME) || (has(Elicitation::NAME) && !has(ElicitationUrl::NAME)) {
            builder = builder.on_elicitation_form(|_| async { Ok(cancel_question().into()) });
        }
        if has(ElicitationUrl::NAME) {
            builder = builder.on_elicitation_url(|_| async { Ok(cancel_question()) });
        }
        let no_roots = || async { Ok(Vec::new()) };
        if has(RootsListChanged::NAME) {
            builder = builder.on_changing_roots(no_roots).0;
        } else if has(Roots::NAME) {
            builder = builder.on_roots(no_roots);
        }
        match (has(SamplingTools::NAME), has(SamplingContext::NAME)) {
            (true, true) => builder.on_sampling_with((SamplingTools, SamplingContext), reject_sampling),
            (true, false) => builder.on_sampling_with(SamplingTools, reject_sampling),
            (false, true) => builder.on_sampling_with(SamplingContext, reject_sampling),
            (false, false) if has(Sampling::NAME) => builder.on_sampling(reject_sampling),
            (false, false) => builder,
        }
    }
}

fn can_declare(path: &str) -> bool {
    HANDLED.contains(&path) || path == ClientTasksExtension::NAME
}

fn cancel_question() -> ElicitAction {
    diagnostics::warning("the server asked the user a question, which the command answers with `cancel`");
    ElicitAction::Cancel
}

async fn reject_sampling(_: CreateMessageParams) -> Result<CreateMessageResult, RpcError> {
    diagnostics::warning("the server asked for a model's answer, and the command has no model");
    Err(RpcError::new(RpcError::USER_REJECTED, "this client has no model"))
}
