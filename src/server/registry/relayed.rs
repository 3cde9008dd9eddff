//! Entries that another server defines.
//!
//! Such a definition may break a rule that ours keep, so nothing is checked, added or made portable.

use std::sync::Arc;

use super::entry::{Entry, TemplateDefinition};
use crate::CapabilitySet;
use crate::protocol::{RawJson, ResourceTemplate, RpcError, Shape};
use crate::revision::Revisions;
use crate::server::error::HandlerError;
use crate::server::handler::{Context, Handler, arguments};
use crate::server::request::{Request, encode};

impl<D> Entry<D> {
    /// A tool or a prompt whose arguments and results are passed on unread.
    pub(crate) fn relayed<S, W, R, F>(
        definition: D,
        handler: impl Fn(Context<S, (), W>, RawJson) -> F + Send + Sync + 'static,
    ) -> Arc<Self>
    where
        S: CapabilitySet,
        W: Revisions,
        R: Shape + serde::Serialize,
        F: Future<Output = Result<R, HandlerError>> + Send + 'static,
    {
        let finish = |result: R, request: &Request| Ok(encode(result, request.client.revision));
        Entry::foreign(definition, Handler::new(&Arc::new(()), arguments::parse, handler, finish))
    }
}

impl Entry<TemplateDefinition> {
    /// A template that matches no URI.
    pub(crate) fn listed_only(listed: ResourceTemplate) -> Arc<Self> {
        let never_run = |cx: Context, ()| async move {
            Err::<String, _>(RpcError::resource_not_found(&cx.request().item()).into())
        };
        let handler = Handler::new(&Arc::new(()), |_| Ok(()), never_run, |json, _: &Request| Ok(json));
        Entry::foreign(TemplateDefinition { listed, matcher: None }, handler)
    }
}
