//! Gets the input that a handler has asked for, between two of its runs.

use std::collections::BTreeMap;

use super::params::required_string;
use super::{Request, encode};
use crate::protocol::method::Method;
use crate::protocol::{InputRequiredResult, RawJson, ResultType, RpcError};
use crate::server::input::{InputError, Inputs, PendingAnswer, fingerprint};
use crate::sync::lock;

/// The rounds of input of one request.
///
/// In the handshake era, a round is a set of requests to the client. From 2026-07-28 it is an
/// `input_required` result, after which the client retries its request with the answers.
#[derive(Clone, Copy)]
pub(crate) struct InputRounds<'a>(pub &'a Request);

impl InputRounds<'_> {
    /// Counts a run of the handler that ended by asking for input. Fails after too many.
    pub(crate) fn end_round(self) -> Result<(), RpcError> {
        let max_rounds = self.0.config.settings.limits.round_trips;
        if lock(self.0.inputs()).end_round() > max_rounds {
            return Err(RpcError::internal(format_args!(
                "the handler still wants input after {max_rounds} rounds; a question that differs in each run is never answered"
            )));
        }
        Ok(())
    }

    /// Sends the open questions to a client of the handshake era, and stores its answers.
    pub(crate) async fn ask_client(self) -> Result<(), RpcError> {
        let Request { incoming, config, transport, .. } = self.0;
        transport.require_stream("to ask the client for input")?;
        incoming.outbox.wait_for_room().await;
        let (questions, timeout) = (lock(self.0.inputs()).take_questions(), config.settings.input_timeout);
        // All of them are sent before any answer is awaited.
        let sent: Vec<_> = questions
            .map(|(id, question)| {
                (id, PendingAnswer::send(incoming, &question.permit, question.params.as_str(), timeout))
            })
            .collect();
        for (id, answer) in sent {
            let outcome = tokio::select! {
                outcome = answer.wait() => outcome,
                () = incoming.cancelled() => Err(InputError::Closed),
            };
            lock(self.0.inputs()).store_outcome(id, outcome);
        }
        Ok(())
    }

    /// The result that asks a stateless client the open questions, and gives it our sealed state.
    pub(crate) fn input_required(self) -> Result<String, RpcError> {
        let Request { client, config, .. } = self.0;
        let inputs = lock(self.0.inputs());
        let state = config.sealer.seal(&*inputs, &self.binding(), config.settings.input_timeout)?;
        let result = InputRequiredResult::new()
            .result_type(ResultType::InputRequired)
            .request_state(state)
            .input_requests(inputs.input_requests());
        Ok(client.era.add_required_fields(encode(result, client.revision), None))
    }

    /// Restores the state of a stateless client's retry, and adds the answers that came with it.
    pub(crate) fn resume(self) -> Result<(), RpcError> {
        let params = self.0.params();
        let responses = parse_input_responses(params.input_responses.unwrap_or("{}"))?;
        let inputs = if params.request_state.is_some() {
            let sealed = required_string(params.request_state, "requestState")?;
            let mut inputs: Inputs = self.0.config.sealer.open(&sealed, &self.binding())?;
            inputs.accept_responses(responses);
            inputs
        } else {
            Inputs::with_unsolicited(responses)
        };
        *lock(self.0.inputs()) = inputs;
        Ok(())
    }

    /// A hash of what must be the same in a retry: the server, caller, method, item and arguments.
    fn binding(self) -> String {
        let (request, params) = (self.0, self.0.params());
        // A `Value` cannot hold a number such as `1e999`, which the handler may ignore. Arguments
        // that have one are hashed as they were written.
        let mut arguments: serde_json::Value =
            serde_json::from_str(params.arguments()).unwrap_or_else(|_| params.arguments().into());
        crate::policy::make_canonical(&mut arguments);
        fingerprint(&[
            &request.config.settings.info.name,
            RawJson::of(&request.transport.caller).as_str(),
            request.method.map_or("", Method::name),
            &request.item(),
            &arguments.to_string(),
        ])
    }
}

/// Reads the value of the parameter `inputResponses`.
pub(crate) fn parse_input_responses(json: &str) -> Result<BTreeMap<String, RawJson>, RpcError> {
    serde_json::from_str(json)
        .ok()
        .filter(|responses: &BTreeMap<String, RawJson>| responses.values().all(RawJson::is_object))
        .ok_or_else(|| {
            RpcError::invalid_params("`inputResponses` must be an object whose values are results")
        })
}
