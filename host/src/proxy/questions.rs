//! A server's questions, on their way to the proxy's client.
//!
//! A client can be asked only in the course of one of its requests. So each question waits in its server's
//! queue until a running call to that server takes it. From 2026-07-28 that is the call that caused it, since
//! it is queued while that call is polled. Before that, a question does not say which call it belongs to.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use mcp_typestate::caps::{
    Elicitation, ElicitationForm, ElicitationUrl, Roots, Sampling, SamplingContext, SamplingTools,
};
use mcp_typestate::client::ClientBuilder;
use mcp_typestate::negotiation::Unproven;
use mcp_typestate::protocol::{
    CreateMessageParams, CreateMessageResult, ElicitAction, ElicitFormParams, ElicitResult, ElicitUrlParams,
    Root, RpcError,
};
use mcp_typestate::server::{Context, Elicited, HandlerError, Input, InputError};
use mcp_typestate::{Capability, Lock};
use tokio::sync::{Notify, oneshot, watch};

use super::lock;

/// The questions of one server that no call has taken yet.
#[derive(Default)]
pub(super) struct Questions {
    queue: Mutex<VecDeque<Question>>,
    arrived: Notify,
    /// Each running call holds a receiver.
    calls: watch::Sender<()>,
}

/// What a server has asked, and where the answer goes. Dropping it answers with an error.
pub(super) enum Question {
    Form(Box<ElicitFormParams>, Reply<ElicitResult>),
    Url(Box<ElicitUrlParams>, Reply<ElicitAction>),
    Sampling(Box<CreateMessageParams>, Reply<CreateMessageResult>),
    Roots(Reply<Vec<Root>>),
}

type Reply<T> = oneshot::Sender<Result<T, RpcError>>;

impl Questions {
    /// Gives `client` a handler for each capability that `lock` has. The host's policy removes the
    /// sub-flags that it lacks.
    pub(super) fn install(self: &Arc<Self>, lock: &Lock, mut client: ClientBuilder) -> ClientBuilder {
        let has = |path: &str| lock.client_capabilities().any(|declared| declared == path);
        if has(Elicitation::NAME) || has(ElicitationForm::NAME) {
            let queue = Arc::clone(self);
            client =
                client.on_elicitation_form(move |form| queue.ask(|reply| Question::Form(form.into(), reply)));
        }
        if has(ElicitationUrl::NAME) {
            let queue = Arc::clone(self);
            client =
                client.on_elicitation_url(move |page| queue.ask(|reply| Question::Url(page.into(), reply)));
        }
        if [Sampling::NAME, SamplingTools::NAME, SamplingContext::NAME].into_iter().any(has) {
            let queue = Arc::clone(self);
            client = client.on_sampling_with((SamplingTools, SamplingContext), move |params| {
                queue.ask(|reply| Question::Sampling(params.into(), reply))
            });
        }
        if has(Roots::NAME) {
            let queue = Arc::clone(self);
            client = client.on_roots(move || queue.ask(Question::Roots));
        }
        client
    }

    /// Counts a call as running until the result is dropped.
    pub(super) fn begin_call(&self) -> watch::Receiver<()> {
        self.calls.subscribe()
    }

    #[cfg(test)]
    pub(super) fn running_calls(&self) -> usize {
        self.calls.receiver_count()
    }

    pub(super) fn try_take(&self) -> Option<Question> {
        let mut queue = lock(&self.queue);
        std::iter::from_fn(|| queue.pop_front()).find(|question| !question.is_withdrawn())
    }

    /// Dropping this future loses no question.
    pub(super) async fn take(&self) -> Question {
        loop {
            let arrived = self.arrived.notified();
            if let Some(question) = self.try_take() {
                return question;
            }
            arrived.await;
        }
    }

    /// Queues a question. It is refused once no call is running, except that one for the roots waits for the
    /// next call, because servers ask for them as soon as they start.
    fn ask<T, F: FnOnce(Reply<T>) -> Question>(
        self: &Arc<Self>,
        question: F,
    ) -> impl Future<Output = Result<T, RpcError>> + use<T, F> {
        let (reply, answer) = oneshot::channel();
        let question = question(reply);
        let (needs_call, questions) = (!matches!(question, Question::Roots(_)), Arc::clone(self));
        let mut queue = lock(&self.queue);
        queue.retain(|earlier| !earlier.is_withdrawn());
        queue.push_back(question);
        self.arrived.notify_waiters();
        async move {
            tokio::select! {
                biased;
                answer = answer => answer.unwrap_or_else(|_| Err(RpcError::internal("the call ended before the question was answered"))),
                () = questions.calls.closed(), if needs_call => {
                    Err(RpcError::new(RpcError::INVALID_REQUEST, "this client can be asked only during a call"))
                }
            }
        }
    }
}

impl Question {
    /// Asks the client of `cx`. If its answer is there, or cannot be had, the server gets it.
    ///
    /// Otherwise the question comes back, with the error that has the handler run again after the answer.
    pub(super) fn put_to(self, cx: &Context, key: &str) -> Result<(), (Question, HandlerError)> {
        match self {
            Question::Form(form, reply) => {
                let schema = form.requested_schema.parse().unwrap_or_default();
                let input = cx.try_with::<ElicitationForm>();
                let input = input.map(|cx| cx.elicit_with_schema(key, &form.message, schema));
                let result = |answer| match answer {
                    Elicited::Accepted(content) => ElicitResult::accept(content),
                    other => action(other).into(),
                };
                answer(input, reply, result).map_err(|(reply, rerun)| (Question::Form(form, reply), rerun))
            }
            Question::Url(page, reply) => {
                let input = cx.try_with::<ElicitationUrl>().map(|cx| cx.elicit_url(key, (*page).clone()));
                answer(input, reply, action).map_err(|(reply, rerun)| (Question::Url(page, reply), rerun))
            }
            Question::Sampling(params, reply) => {
                let input = cx.try_with::<Sampling>().map(|cx| cx.sample_raw(key, (*params).clone()));
                answer(input, reply, |result| result)
                    .map_err(|(reply, rerun)| (Question::Sampling(params, reply), rerun))
            }
            Question::Roots(reply) => {
                let input = cx.try_with::<Roots>().map(|cx| cx.roots(key));
                answer(input, reply, |roots| roots).map_err(|(reply, rerun)| (Question::Roots(reply), rerun))
            }
        }
    }

    /// Whether the server no longer waits for the answer.
    fn is_withdrawn(&self) -> bool {
        match self {
            Question::Form(_, reply) => reply.is_closed(),
            Question::Url(_, reply) => reply.is_closed(),
            Question::Sampling(_, reply) => reply.is_closed(),
            Question::Roots(reply) => reply.is_closed(),
        }
    }
}

/// `input` is an error if the client lacks the capability. `reply` comes back if the client has yet to answer.
fn answer<A, T>(
    input: Result<Input<A>, Unproven>,
    reply: Reply<T>,
    convert: impl FnOnce(A) -> T,
) -> Result<(), (Reply<T>, HandlerError)> {
    let outcome = match input.map(Input::outcome_or_rerun) {
        Ok(Err(rerun)) => return Err((reply, rerun)),
        Ok(Ok(Ok(answer))) => Ok(convert(answer)),
        Ok(Ok(Err(InputError::Refused(error)))) => Err(error),
        Ok(Ok(Err(error))) => Err(RpcError::internal(error)),
        Err(missing) => Err(RpcError::new(RpcError::METHOD_NOT_FOUND, missing)),
    };
    // It fails only if the server has withdrawn the question.
    let _ = reply.send(outcome);
    Ok(())
}

fn action<T>(answer: Elicited<T>) -> ElicitAction {
    match answer {
        Elicited::Accepted(_) => ElicitAction::Accept,
        Elicited::Declined => ElicitAction::Decline,
        Elicited::Cancelled => ElicitAction::Cancel,
    }
}
