//! Holds a tool's results to its approved output schema, for `ClientBuilder::validate_results`.

use crate::client::request::Sender;
use crate::error::Error;
use crate::negotiation::{ItemKind, Message};
use crate::policy::Definition;
use crate::protocol::{CallToolResult, from_peer};
use crate::revision::Revision;

/// The definitions whose output schemas a result of one tool must fit.
#[derive(Clone)]
pub(super) struct OutputSchemas {
    definitions: Vec<Definition>,
    revision: Revision,
}

impl OutputSchemas {
    /// Those that are approved for the tool that `message` calls or, if none is, the one that was last
    /// listed. `None` if there is nothing to check.
    pub(super) fn of(sender: &Sender, message: Message<'_>) -> Option<Self> {
        let (true, Message::Tool { name, pin, .. }) = (sender.session.config.validates_results, message)
        else {
            return None;
        };
        sender.with_gate(|gate, state| {
            let pins = gate.effective().pins(ItemKind::Tool, name, pin.map(|pin| pin.definition()));
            let mut definitions: Vec<_> =
                pins.definitions().filter(|pin| pin.tool().is_some()).cloned().collect();
            if definitions.is_empty() {
                definitions.extend(state.record.listed.definition(ItemKind::Tool, name).cloned());
            }
            definitions.dedup();
            definitions
                .retain(|definition| definition.tool().is_some_and(|tool| tool.output_schema.is_some()));
            (!definitions.is_empty()).then_some(OutputSchemas { definitions, revision: state.revision })
        })
    }

    /// Fails if a schema cannot be validated against, so that no tool runs for a result that would be refused.
    pub(super) fn compile(&self) -> Result<(), Error> {
        let mut validators = self.definitions.iter().filter_map(Definition::output_validator);
        validators.try_for_each(|validator| validator.map(drop)).map_err(|cause| {
            Error::InvalidCall(format!(
                "the tool's output schema cannot be enforced: {cause}; call it without `validate_results`"
            ))
        })
    }

    /// As [`check`](Self::check), for JSON text.
    pub(super) fn check_text(&self, result: &str) -> Result<(), Error> {
        let result: CallToolResult = from_peer(result).map_err(Error::invalid_reply)?;
        self.check(&result.received_in(self.revision))
    }

    /// A result with `isError` is not checked.
    pub(super) fn check(&self, result: &CallToolResult) -> Result<(), Error> {
        if result.failed() {
            return Ok(());
        }
        let check =
            |definition: &Definition| match (&result.structured_content, definition.output_validator()) {
                (Some(json), Some(validator)) => validator?.check_text(json.as_str()),
                _ => match definition.tool().and_then(|tool| tool.output_schema_listed_from()) {
                    Some(first) if self.revision >= first => Err("there is no structured content".to_owned()),
                    _ => Ok(()),
                },
            };
        self.definitions.iter().try_for_each(check).map_err(|cause| {
            Error::invalid_reply(format_args!("it does not fit the tool's output schema: {cause}"))
        })
    }
}
