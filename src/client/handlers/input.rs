//! Answers the questions that a server puts into a result or a task, from 2026-07-28.

use std::collections::BTreeMap;

use super::{Handlers, PreparedHandler, Rejection};
use crate::error::Error;
use crate::negotiation::{Gate, ItemKind, Reason, Refusal};
use crate::protocol::method::Method;
use crate::protocol::{InputRequest, RawJson};
use crate::revision::Revision;

/// One round of `inputRequests`, all of which have passed the gate.
pub(crate) struct InputRound(Vec<(String, PreparedHandler)>);

impl InputRound {
    /// Fails if the gate refuses any of the requests. No handler has run then.
    pub(crate) fn new(
        handlers: &Handlers,
        gate: Gate<'_>,
        revision: Revision,
        requests: BTreeMap<String, InputRequest>,
    ) -> Result<Self, Error> {
        let prepare = |(key, request): (String, InputRequest)| {
            let method = Method::parse(&request.method)
                .ok_or_else(|| Refusal::new(ItemKind::Method, &request.method, Reason::NotInRevision))?;
            let params = request.params.as_ref().map_or("{}", RawJson::as_str);
            match handlers.prepare(gate, revision, method, params) {
                Ok(handler) => Ok((key, handler)),
                Err(Rejection::Refused { refusal, .. }) => Err(refusal.into()),
                Err(Rejection::Invalid(error)) => {
                    Err(Error::invalid_reply(format_args!("it asks for input wrongly: {error}")))
                }
            }
        };
        requests.into_iter().map(prepare).collect::<Result<_, Error>>().map(InputRound)
    }

    /// Runs the handlers one after another, and returns the `inputResponses`.
    pub(crate) async fn answer(self) -> Result<BTreeMap<String, RawJson>, Error> {
        let mut responses = BTreeMap::new();
        for (key, handler) in self.0 {
            let json = handler.await.map_err(Error::InputFailed)?;
            responses.insert(key, serde_json::from_str(&json).map_err(Error::invalid_reply)?);
        }
        Ok(responses)
    }
}
