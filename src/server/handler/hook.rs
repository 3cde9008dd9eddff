//! Erases the types of the application's hook.

use std::sync::Arc;

use super::{Context, Shared};
use crate::capability::revision::RevisionRange;
use crate::revision::Revisions;
use crate::server::error::HandlerError;
use crate::server::request::{Hook, Invocation, Next, Outcome, Request, Running};

/// The hook's context has a permit of its own. In a revision outside `W` it gets none, and no handler runs.
pub(crate) fn erase<T: Send + Sync + 'static, W: Revisions, F>(
    state: &Arc<T>,
    hook: impl Fn(Context<(), T, W>, Invocation, Next) -> F + Send + Sync + 'static,
) -> Arc<Hook>
where
    F: Future<Output = Result<Outcome, HandlerError>> + Send + 'static,
{
    let (shared, revisions) = (Shared::new(state), RevisionRange::of::<W>());
    Arc::new(move |request: &Arc<Request>, invocation, next| {
        let (permit, request) = (request.permit_handler(revisions, &[])?, Arc::clone(request));
        let work = hook(Context::new(permit, Arc::clone(&request), Arc::clone(&shared)), invocation, next);
        Ok(Box::pin(async move { work.await?.into_result(&request) }) as Running)
    })
}
