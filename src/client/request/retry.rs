//! Decides whether a request that failed is sent again. It is, only if the server did not act on it.

use std::pin::Pin;
use std::sync::Arc;

use super::{Failure, Negotiation, Sender};
use crate::Role;
use crate::error::{Error, RetryHint};
use crate::negotiation::{Denied, Message, MethodName};
use crate::protocol::RpcError;
use crate::protocol::method::Method;
use crate::revision::Revision;

/// How often one request is sent again.
const MAX_RESENDS: u32 = 2;

/// Counts the failed attempts at one request.
#[derive(Default)]
pub(crate) struct Retry {
    resends: u32,
}

/// What must happen before a request goes to the gate again.
#[derive(PartialEq)]
pub(crate) enum Recovery {
    /// Nothing: the session has been negotiated again.
    Renewed,
    /// The tools must be listed again, since this one may now mirror other arguments in headers.
    ListTools,
}

impl Retry {
    /// Deals with a failed attempt. `Ok` means that the request did not run, and is to be tried again.
    ///
    /// The future is boxed, so that this rare path does not enlarge the future of every call.
    pub(crate) fn recover<'a>(
        &'a mut self,
        sender: &'a mut Sender,
        message: Message<'a>,
        failure: Failure,
    ) -> Pin<Box<dyn Future<Output = Result<Recovery, Error>> + Send + 'a>> {
        Box::pin(async move {
            let session = Arc::clone(&sender.session);
            let may_resend = session.renewal.is_enabled() && self.resends < MAX_RESENDS;
            self.resends += 1;
            let (error, sent_under) = match failure {
                Failure::Answered(error, sent_under) => (error, sent_under),
                Failure::Expired if may_resend => {
                    return session.wait_for_renewal().await.map(|()| Recovery::Renewed);
                }
                failure => return Err(failure.into_error(&session)),
            };
            match (error.retry_hint(), error) {
                (Some(RetryHint::Expired), _) if may_resend => {
                    session.wait_for_renewal().await.map(|()| Recovery::Renewed)
                }
                (Some(RetryHint::MaybeExpired), error) if may_resend => {
                    if renew_if_expired(sender, message, sent_under).await? {
                        Ok(Recovery::Renewed)
                    } else {
                        Err(error)
                    }
                }
                (Some(RetryHint::WrongHeaders(_)), _)
                    if may_resend && matches!(message, Message::Tool { .. }) =>
                {
                    Ok(Recovery::ListTools)
                }
                (Some(RetryHint::WrongHeaders(answer)), _) => Err(answer.into()),
                (_, Error::Rpc(answer)) => Err(explain(sender, message, answer, sent_under).await),
                (_, error) => Err(error),
            }
        })
    }
}

/// Finds out whether an answer that looks like an expired session means that, or is about the request.
/// Returns `true` if the session had expired, once it has been negotiated again.
async fn renew_if_expired(
    sender: &mut Sender,
    message: Message<'_>,
    sent_under: Negotiation,
) -> Result<bool, Error> {
    let session = Arc::clone(&sender.session);
    let has_ping = Method::Ping.exists_in(sent_under.revision);
    if !has_ping {
        session.expire_generation(sent_under.generation);
    } else if session.state().generation == sent_under.generation {
        // If a ping gets the same answer, the transport reports the session as lost.
        let _slot = session.peer.wait_to_send().await;
        let _ = Sender::new(&session, None).attempt(&Message::Plain(Method::Ping), "").await;
    }
    let renewed = session.wait_for_renewal().await;
    // Without a ping, the only evidence is a server that now speaks another revision.
    let has_expired = (has_ping && session.renewal.was_lost(sent_under.generation))
        || session.state().revision != sent_under.revision;
    if !has_expired {
        sender.note_run(message);
    }
    renewed.map(|()| has_expired)
}

/// The caller's error for a JSON-RPC error. If that suggests that the server has changed, the session
/// is negotiated again first. The request is never sent again, since a handler could have given any code.
async fn explain(
    sender: &mut Sender,
    message: Message<'_>,
    answer: RpcError,
    sent_under: Negotiation,
) -> Error {
    let session = Arc::clone(&sender.session);
    sender.note_run(message);
    let is_suspicious = matches!(answer.code, RpcError::UNSUPPORTED_VERSION | RpcError::METHOD_NOT_FOUND);
    let suggests_change = (is_suspicious && session.server_may_change_silently())
        || rejects_revision(&answer, sent_under.revision);
    let known_method = match message.method() {
        MethodName::Core(method) => Some(method.name()),
        MethodName::Extension(name) => Some(name),
        MethodName::Unknown(_) => None,
    };
    if let Some(method) = known_method.filter(|_| suggests_change && session.renewal.is_enabled()) {
        if session.state().generation == sent_under.generation {
            session.recheck_after(method);
        }
        if let Some(refused) = refusal_after_renewal(sender, message).await {
            return refused;
        }
    }
    let method = message.method().core();
    let rule = method.and_then(|method| method.rule(Role::Client, sent_under.revision));
    match (method, rule.and_then(|rule| rule.capability)) {
        (Some(method), Some((_, capability))) if answer.code == RpcError::METHOD_NOT_FOUND => {
            Error::NotImplemented { method: method.name(), capability, answer }
        }
        _ => answer.into(),
    }
}

/// Whether the server says outright that it does not speak `revision`, by naming those that it does.
fn rejects_revision(answer: &RpcError, revision: Revision) -> bool {
    answer.code == RpcError::UNSUPPORTED_VERSION
        && supported_revisions(answer).is_some_and(|named| named.iter().all(|date| date != revision.as_str()))
}

/// Waits for any new negotiation. Returns an error if that refuses the server, or rules `message` out.
async fn refusal_after_renewal(sender: &mut Sender, message: Message<'_>) -> Option<Error> {
    match sender.session.wait_for_renewal().await {
        Ok(()) => match sender.with_gate(|gate, _| gate.send(message)).err()? {
            Denied::NotOpen => None,
            denied => Some(sender.session.error_for(denied)),
        },
        Err(error) => matches!(error, Error::Negotiation(_)).then_some(error),
    }
}

/// The revisions that an error's `data.supported` names, if it names any.
pub(crate) fn supported_revisions(error: &RpcError) -> Option<Vec<String>> {
    #[derive(serde::Deserialize)]
    struct Data {
        supported: Vec<String>,
    }
    error.data.as_ref()?.parse().ok().map(|Data { supported }| supported).filter(|named| !named.is_empty())
}
