//! The application's handler for an extension's notification, in either role.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use crate::capability::revision::RevisionRange;
use crate::extension::{self, ExtensionNotification};
use crate::negotiation::{Denied, Gate, HandlerPermit, Received, Requirement};

type Handler = dyn Fn(HandlerPermit, &str) + Send + Sync;

/// A notification handler with its type erased.
#[derive(Clone)]
pub(crate) struct Listener {
    /// The extension that we must have advertised.
    needs: Vec<Requirement>,
    handler: Arc<Handler>,
}

impl Listener {
    /// A panic in `handler` is caught, since it runs on the task that reads the connection.
    pub(crate) fn new<N: ExtensionNotification>(handler: impl Fn(N) + Send + Sync + 'static) -> Self {
        let handler = move |_: HandlerPermit, params: &str| {
            let outcome = catch_unwind(AssertUnwindSafe(|| extension::parse(params).map(&handler)));
            if !matches!(outcome, Ok(Ok(()))) {
                tracing::warn!(
                    method = N::METHOD.as_str(),
                    "a notification was malformed, or its handler panicked"
                );
            }
        };
        Listener { needs: Requirement::of::<N::Capability>(), handler: Arc::new(handler) }
    }

    /// Runs the handler, if the gate permits it.
    pub(crate) fn run(&self, gate: Gate<'_>, params: &str) -> Result<(), Denied> {
        let received = gate.receive(Received::Extension(&self.needs))?;
        (self.handler)(gate.run_handler(&received, RevisionRange::ALL, &[])?, params);
        Ok(())
    }
}
