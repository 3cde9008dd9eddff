//! Reads a server's request for one kind of handler, and gets the permit to run it.
//!
//! Only `Handler::new` names these functions, and they are `#[inline]`. So the readers and writers of
//! sampling, elicitation and roots are compiled only for a program that has such a handler.

use std::fmt;

use super::{Handlers, PreparedHandler, Rejection};
use crate::Capability;
use crate::capability::revision::RevisionRange;
use crate::caps::SamplingContext;
use crate::negotiation::{Gate, HandlerPermit, ReceivePermit, Requirement};
use crate::protocol::method::Method;
use crate::protocol::{
    CreateMessageParams, ElicitFormParams, ElicitParams, ElicitResult, ElicitUrlParams, ListRootsResult,
    RpcError, from_peer,
};
use crate::revision::Revision;

/// A request of the server's that the gate has received.
pub(crate) struct ServerRequest<'a> {
    pub(super) gate: Gate<'a>,
    pub(super) received: ReceivePermit,
    pub(super) revision: Revision,
    pub(super) method: Method,
    pub(super) params: &'a str,
}

/// `None` if there is no handler for the request.
pub(super) type Prepared = Result<Option<PreparedHandler>, Rejection>;

/// What one kind of handler is given.
pub(in crate::client) trait Params {
    fn prepare(handlers: &Handlers, request: ServerRequest<'_>) -> Prepared;
}

impl ServerRequest<'_> {
    fn permit(&self, sub_flags: &[Option<&'static str>]) -> Result<HandlerPermit, Rejection> {
        let needs: Vec<_> = sub_flags.iter().flatten().map(|flag| Requirement::capability(flag)).collect();
        self.gate
            .run_handler(&self.received, RevisionRange::ALL, &needs)
            .map_err(|denied| Rejection::new(denied, self.method, RpcError::INVALID_PARAMS))
    }
}

/// `roots/list` has no parameters.
impl Params for () {
    #[inline]
    fn prepare(handlers: &Handlers, request: ServerRequest<'_>) -> Prepared {
        let permit = request.permit(&[])?;
        Ok(handlers
            .roots
            .clone()
            .map(|handler| handler.run(permit, (), request.revision, ListRootsResult::new)))
    }
}

impl Params for CreateMessageParams {
    #[inline]
    fn prepare(handlers: &Handlers, request: ServerRequest<'_>) -> Prepared {
        let revision = request.revision;
        let mut params = from_peer::<Self>(request.params).map_err(invalid)?.received_in(revision);
        // A client without `sampling.context` may ignore the field, so the handler never sees it.
        let context = Some(SamplingContext::NAME);
        if params.sub_flags(revision).contains(&context) && request.permit(&[context]).is_err() {
            params.include_context = None;
        }
        let permit = request.permit(&params.sub_flags(revision))?;
        params.check_tool_results().map_err(invalid)?;
        Ok(handlers.sampling.clone().map(|handler| handler.run(permit, params, revision, |result| result)))
    }
}

impl Params for ElicitFormParams {
    #[inline]
    fn prepare(handlers: &Handlers, request: ServerRequest<'_>) -> Prepared {
        let params: ElicitParams = from_peer(request.params).map_err(invalid)?;
        let (permit, revision) = (request.permit(&[Some(params.needs())])?, request.revision);
        Ok(match params {
            ElicitParams::Form(params) => {
                handlers.form.clone().map(|handler| handler.run(permit, params, revision, |result| result))
            }
            ElicitParams::Url(params) => {
                handlers.url.clone().map(|handler| handler.run(permit, params, revision, ElicitResult::new))
            }
        })
    }
}

/// Both modes of elicitation have one method.
impl Params for ElicitUrlParams {
    #[inline]
    fn prepare(handlers: &Handlers, request: ServerRequest<'_>) -> Prepared {
        ElicitFormParams::prepare(handlers, request)
    }
}

fn invalid(cause: impl fmt::Display) -> Rejection {
    Rejection::Invalid(RpcError::invalid_params(cause))
}
