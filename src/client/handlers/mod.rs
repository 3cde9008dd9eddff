//! The application's handlers for what a server asks of it. The client's advertisement is computed from them.

mod input;
mod params;
mod roots;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, Weak};

use serde::Serialize;

pub(super) use input::InputRound;
use params::{Params, Prepared, ServerRequest};
pub use roots::RootsNotifier;
pub(super) use roots::RootsObserver;

use crate::capability::path;
use crate::capability::set::members_of;
use crate::caps::{
    ClientExperimental, ClientExtensions, Elicitation, ElicitationForm, ElicitationUrl, Roots,
    RootsListChanged,
};
use crate::connection::Listener;
use crate::negotiation::{Denied, Gate, HandlerPermit, Received, Refusal, capabilities};
use crate::protocol::method::Method;
use crate::protocol::{
    CreateMessageParams, CreateMessageResult, ElicitAction, ElicitFormParams, ElicitResult, ElicitUrlParams,
    Object, Root, RpcError, Shape,
};
use crate::revision::Revision;
use crate::sync::BoxFuture;
use crate::{Capability, CapabilityInfo, CapabilitySet, Role};

/// The handlers that were given to the builder.
#[derive(Clone, Default)]
pub(super) struct Handlers {
    pub sampling: Option<Handler<CreateMessageParams, CreateMessageResult>>,
    /// `sampling` and the sub-flags that its handler supports.
    pub sampling_features: Vec<CapabilityInfo>,
    pub form: Option<Handler<ElicitFormParams, ElicitResult>>,
    pub url: Option<Handler<ElicitUrlParams, ElicitAction>>,
    roots: Option<Handler<(), Vec<Root>>>,
    roots_notifier: Option<RootsNotifier>,
    /// The members of the extensions' markers.
    pub extensions: Vec<CapabilityInfo>,
    pub extension_settings: BTreeMap<&'static str, Object>,
    /// The handlers of the extensions' notifications, by method.
    pub listeners: HashMap<&'static str, Listener>,
}

/// One handler with its type erased. It cannot be called without a permit.
#[derive(Clone)]
pub(super) struct Handler<A, R> {
    function: Arc<dyn Fn(A) -> BoxFuture<Result<R, RpcError>> + Send + Sync>,
    /// [`Params::prepare`] of `A`.
    prepare: fn(&Handlers, ServerRequest<'_>) -> Prepared,
}

/// A handler's run, which begins when it is first polled. It gives the result as JSON text.
pub(super) type PreparedHandler = BoxFuture<Result<String, RpcError>>;

/// Why no handler runs for a server's request.
pub(super) enum Rejection {
    /// The gate refused it. `code` is the error code that the specification gives for that.
    Refused {
        code: i64,
        refusal: Refusal,
    },
    Invalid(RpcError),
}

impl Handlers {
    pub(super) fn set_roots(&mut self, handler: Handler<(), Vec<Root>>) {
        (self.roots, self.roots_notifier) = (Some(handler), None);
    }

    /// Advertises `roots.listChanged`, and returns the notifier that implements it.
    pub(super) fn new_roots_notifier(&mut self) -> RootsNotifier {
        self.roots_notifier.insert(RootsNotifier::without_sessions()).clone()
    }

    /// Has `session` told of each change of the roots, if they can change.
    pub(super) fn observe_roots(&self, session: Weak<dyn RootsObserver>) {
        if let Some(notifier) = &self.roots_notifier {
            notifier.add(session);
        }
    }

    /// The `capabilities` object for `revision`: what has a handler, plus `extra`, as far as it is `allowed`.
    pub(super) fn advertisement(
        &self,
        revision: Revision,
        extra: &[CapabilityInfo],
        allowed: impl Fn(&str) -> bool,
    ) -> Object {
        fn members_if<X: CapabilitySet>(is_installed: bool) -> Vec<CapabilityInfo> {
            if is_installed { members_of::<X>() } else { Vec::new() }
        }
        let installed = [
            members_if::<ElicitationForm>(self.form.is_some()),
            members_if::<ElicitationUrl>(self.url.is_some()),
            members_if::<Roots>(self.roots.is_some()),
            members_if::<RootsListChanged>(self.roots_notifier.is_some()),
        ];
        let mut paths = BTreeSet::new();
        for members in [&installed.concat(), &self.sampling_features, &self.extensions, extra] {
            let usable = members.iter().filter(|member| member.exists_in(revision) && allowed(member.name()));
            paths.extend(usable.map(CapabilityInfo::name));
        }
        let is_written = |name: &&str| match *name {
            // These parents are left out if no child is left. A bare `elicitation` would claim that we
            // show forms, and an empty map of extensions would say nothing.
            Elicitation::NAME | ClientExtensions::NAME | ClientExperimental::NAME => {
                paths.iter().any(|other| path::ancestors(other).any(|above| above == *name))
            }
            // Before 2025-11-25 there is no `form` key: a bare `elicitation` means forms.
            ElicitationForm::NAME => revision >= Revision::V2025_11_25,
            _ => true,
        };
        let written = paths.iter().copied().filter(is_written);
        capabilities::write(Role::Client, written, |name| self.extension_settings.get(name).cloned())
    }

    /// Takes one of the server's requests through the gate, and picks its handler.
    pub(super) fn prepare(
        &self,
        gate: Gate<'_>,
        revision: Revision,
        method: Method,
        params: &str,
    ) -> Result<PreparedHandler, Rejection> {
        let received = gate
            .receive(Received::Core(method))
            .map_err(|denied| Rejection::new(denied, method, RpcError::METHOD_NOT_FOUND))?;
        let prepare = match method {
            Method::RootsList => self.roots.as_ref().map(|handler| handler.prepare),
            Method::CreateMessage => self.sampling.as_ref().map(|handler| handler.prepare),
            Method::Elicit => {
                let form = self.form.as_ref().map(|handler| handler.prepare);
                form.or(self.url.as_ref().map(|handler| handler.prepare))
            }
            _ => None,
        };
        let request = ServerRequest { gate, received, revision, method, params };
        let prepared = prepare.map_or(Ok(None), |prepare| prepare(self, request))?;
        prepared.ok_or_else(|| Rejection::Invalid(RpcError::method_not_found(method.name())))
    }
}

impl<A: Send + 'static, R: 'static> Handler<A, R> {
    pub(super) fn new<F>(handler: impl Fn(A) -> F + Send + Sync + 'static) -> Self
    where
        A: Params,
        F: Future<Output = Result<R, RpcError>> + Send + 'static,
    {
        Handler { function: Arc::new(move |params| Box::pin(handler(params))), prepare: A::prepare }
    }

    fn run<W: Serialize + Shape + 'static>(
        self,
        _permit: HandlerPermit,
        params: A,
        revision: Revision,
        to_wire: fn(R) -> W,
    ) -> PreparedHandler {
        Box::pin(async move {
            let mut result = to_wire((self.function)(params).await?);
            result.shape(revision);
            serde_json::to_string(&result).map_err(RpcError::internal)
        })
    }
}

impl Rejection {
    fn new(denied: Denied, method: Method, code: i64) -> Self {
        match denied.into_refusal() {
            Some(refusal) => Rejection::Refused { code, refusal },
            None => Rejection::Invalid(RpcError::method_not_found(method.name())),
        }
    }

    /// The error with which the server's request is answered.
    pub(super) fn into_reply(self) -> RpcError {
        match self {
            Rejection::Refused { code, refusal } => RpcError::new(code, refusal),
            Rejection::Invalid(error) => error,
        }
    }
}
