//! Runs a handler until it has the input that it needs: with real requests in the handshake era, and
//! with `input_required` after it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::InputError;
use super::entry::{Handler, encode};
use super::error::Kind;
use super::input::{Answer, Inputs, Question};
use super::request::{Request, required_text};
use super::seal::fingerprint;
use crate::caps::ElicitationUrl;
use crate::connection::{Incoming, PendingCall, lock};
use crate::protocol::method::Method;
use crate::protocol::{
    CallToolResult, Content, InputRequest, InputRequiredResult, RawJson, ResultType, RpcError,
};
use crate::revision::Revision;
use crate::{Capability, Error, Role};

/// The time for an answer that needs no person.
const MACHINE_TIMEOUT: Duration = Duration::from_secs(10);

/// A request that has been sent to a client of the handshake era.
pub(super) struct Asked {
    call: Result<PendingCall, InputError>,
    incoming: Arc<Incoming>,
    sent: Instant,
    timeout: Duration,
}

impl Request {
    /// The text of the request's result. `is_retry` says whether it came with answers or a state.
    pub(super) async fn run(
        self: &Arc<Self>,
        handler: &Handler,
        arguments: &str,
        is_retry: bool,
    ) -> Result<String, RpcError> {
        let has_handshake = self.client.revision.has_handshake();
        if is_retry && !has_handshake {
            self.resume()?;
        }
        loop {
            match handler.run(self, arguments).await {
                Ok(result) => return Ok(self.complete(result)),
                Err(error) if !matches!(error.0, Kind::Rerun) => return self.failure(error.0),
                Err(_) => self.count_round()?,
            }
            if !has_handshake {
                return self.input_required();
            }
            Box::pin(self.ask_open_questions()).await;
        }
    }

    fn complete(&self, result: String) -> String {
        let is_cacheable = self.method == Some(Method::ResourcesRead);
        self.core.stamp(result, self.client.revision, is_cacheable.then_some(super::stamp::UNCACHED))
    }

    fn count_round(&self) -> Result<(), RpcError> {
        let (mut inputs, most) = (lock(&self.inputs), self.core.settings.limits.round_trips);
        inputs.round += 1;
        inputs.offered.clear();
        if inputs.round > most {
            return Err(RpcError::internal(format_args!(
                "the handler still wants input after {most} rounds; a question that differs in each run is never answered"
            )));
        }
        Ok(())
    }

    /// The answer to a handler's error, as the agreed revision wants it.
    pub(super) fn failure(&self, kind: Kind) -> Result<String, RpcError> {
        let (revision, is_tool) = (self.client.revision, self.method == Some(Method::ToolsCall));
        let for_the_model = |message| {
            Ok(self.complete(encode(CallToolResult::new([Content::text(message)]).is_error(true), revision)))
        };
        match kind {
            Kind::Failed(message) if is_tool => for_the_model(message),
            Kind::Arguments(message) if is_tool && revision >= Revision::V2025_11_25 => {
                for_the_model(message)
            }
            Kind::Arguments(message) => Err(RpcError::invalid_params(message)),
            Kind::Failed(message) => Err(RpcError::internal(message)),
            Kind::Rerun => Err(RpcError::internal("this request cannot wait for input")),
            Kind::Rpc(error) if error.code == RpcError::URL_ELICITATION_REQUIRED => {
                let may = revision.has_handshake()
                    && self.client.gate().capability(Role::Client, ElicitationUrl::NAME).is_ok();
                Err(if may { error } else { RpcError::internal(error.message) })
            }
            // These would tell the client that no handler has run, and that it may send the request again.
            Kind::Rpc(error)
                if matches!(error.code, RpcError::HEADER_MISMATCH | RpcError::UNSUPPORTED_VERSION) =>
            {
                Err(RpcError::internal(error.message))
            }
            Kind::Rpc(error) => Err(self.client.fit(error)),
        }
    }

    /// What a sealed state is bound to.
    fn binding(&self) -> String {
        let params = self.parsed();
        // What no `Value` holds, such as `1e999`, a handler may still skip. It is bound as it was written.
        let mut arguments: serde_json::Value =
            serde_json::from_str(params.arguments()).unwrap_or_else(|_| params.arguments().into());
        crate::policy::make_canonical(&mut arguments);
        let (method, caller) = (self.method.map_or("", Method::name), RawJson::of(&self.origin.caller));
        fingerprint(&[
            &self.core.settings.info.name,
            caller.as_str(),
            method,
            &self.subject(),
            &arguments.to_string(),
        ])
    }

    fn resume(&self) -> Result<(), RpcError> {
        let params = self.parsed();
        let mut responses: BTreeMap<String, RawJson> =
            serde_json::from_str(params.input_responses.unwrap_or("{}"))
                .ok()
                .filter(|responses: &BTreeMap<_, RawJson>| responses.values().all(RawJson::is_object))
                .ok_or_else(|| {
                    RpcError::invalid_params("`inputResponses` must be an object whose values are results")
                })?;
        let mut inputs = Inputs::default();
        if params.request_state.is_some() {
            inputs = self
                .core
                .sealer
                .open(&required_text(params.request_state, "requestState")?, &self.binding())?;
            // Only what was asked is taken. What is missing will be asked again.
            for (key, Question { fingerprint, .. }) in std::mem::take(&mut inputs.open) {
                inputs
                    .answers
                    .extend(responses.remove(&key).map(|value| (key, Answer { fingerprint, value })));
            }
        } else {
            inputs.offered = responses;
        }
        *lock(&self.inputs) = inputs;
        Ok(())
    }

    fn input_required(&self) -> Result<String, RpcError> {
        let inputs = lock(&self.inputs);
        let questions = inputs.open.iter().filter_map(|(key, question)| {
            let (method, params) = question.request.clone()?;
            Some((key.clone(), InputRequest::new(method.name()).params(params)))
        });
        let state = self.core.sealer.seal(&*inputs, &self.binding(), self.core.settings.input_timeout)?;
        let result = InputRequiredResult::new().result_type(ResultType::InputRequired).request_state(state);
        let result = result.input_requests(questions.collect::<BTreeMap<_, _>>());
        Ok(self.core.stamp(encode(result, self.client.revision), self.client.revision, None))
    }

    async fn ask_open_questions(&self) {
        self.incoming.outbox.room().await;
        let open = std::mem::take(&mut lock(&self.inputs).open);
        let send = |(key, Question { fingerprint, request }): (String, Question)| {
            request.map(|(method, params)| (key, fingerprint, self.ask_now(method, params.as_str())))
        };
        // All are sent before any is waited for.
        let sent: Vec<_> = open.into_iter().filter_map(send).collect();
        for (key, fingerprint, asked) in sent {
            let outcome = tokio::select! {
                outcome = asked.answer() => outcome,
                () = self.incoming.cancelled() => Err(InputError::Closed),
            };
            let mut inputs = lock(&self.inputs);
            match outcome {
                Ok(value) => _ = inputs.answers.insert(key, Answer { fingerprint, value }),
                Err(error) => _ = inputs.failures.insert(key, (fingerprint, error)),
            }
        }
    }

    /// Sends a real request, if the gate lets it through.
    pub(super) fn ask_now(&self, method: Method, params: &str) -> Asked {
        let Request { incoming, client, core, .. } = self;
        let send = || {
            client
                .gate()
                .method(method, Role::Server)
                .map_err(|refusal| InputError::Unaskable(refusal.to_string()))?;
            let mut call = incoming.peer.call(Some(method), false).map_err(|_| InputError::Closed)?;
            call.send(incoming.open_outbox(), method.name(), |members| _ = members.merge(params));
            Ok(call)
        };
        let most =
            if matches!(method, Method::Ping | Method::RootsList) { MACHINE_TIMEOUT } else { Duration::MAX };
        let call = if incoming.is_cancelled() { Err(InputError::Closed) } else { send() };
        Asked {
            call,
            incoming: Arc::clone(incoming),
            sent: Instant::now(),
            timeout: core.settings.input_timeout.min(most),
        }
    }
}

impl Asked {
    pub(super) async fn answer(mut self) -> Result<RawJson, InputError> {
        let call = self.call.as_mut().map_err(|error| error.clone())?;
        let left = self.timeout.saturating_sub(self.sent.elapsed());
        match tokio::time::timeout(left, call.reply()).await {
            Ok(Ok(json)) => {
                serde_json::from_str(&json).map_err(|error| InputError::Invalid(error.to_string()))
            }
            Ok(Err(Error::Rpc(error))) => Err(InputError::Refused(error)),
            Ok(Err(Error::Closed(_))) => Err(InputError::Closed),
            Ok(Err(error)) => Err(InputError::Invalid(error.to_string())),
            Err(_) => Err(InputError::Timeout(self.timeout)),
        }
    }
}

impl Drop for Asked {
    fn drop(&mut self) {
        if let Ok(call) = &mut self.call {
            call.redirect_cancellation(self.incoming.open_outbox());
        }
    }
}
