//! Pairs the methods of a generated `Service` trait with the definitions in its lock file.

#![allow(missing_docs, reason = "only generated code uses these items")]

use std::collections::BTreeSet;
use std::marker::PhantomData;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{ContractService, ErasedResource, ResourceOutput, tool_result};
use crate::capability::{Invariant, path};
use crate::caps::{Elicitation, ElicitationForm, ElicitationUrl};
use crate::protocol::GetPromptResult;
use crate::server::error::HandlerError;
use crate::server::handler::{Context, Shared};
use crate::server::registry::LockedItems;
use crate::{Capability, CapabilitySet, Lock, TypedPrompt, TypedTemplate, TypedTool};

/// `T` implements the trait, and its methods take a `Context<S>`.
pub struct Methods<T, S> {
    implementation: Arc<T>,
    /// What the lock's client declares.
    declared: Arc<Shared<()>>,
    items: LockedItems,
    needs: Invariant<S>,
}

/// Calls one method. It takes an `Arc`, because a handler's future cannot borrow.
type Method<T, S, A, F> = fn(Arc<T>, Context<S>, A) -> F;

/// `add` gives each item its method. `lock` is a text that the macro has already checked.
pub fn service<T, S>(lock: &str, implementation: T, add: impl FnOnce(&mut Methods<T, S>)) -> ContractService {
    ContractService(Lock::parse_at_most(lock, usize::MAX).map_err(|error| error.to_string()).map(|lock| {
        let mut methods = Methods {
            implementation: Arc::new(implementation),
            declared: Shared::limited_to(declared_by_client(&lock)),
            items: LockedItems::new(&lock),
            needs: PhantomData,
        };
        add(&mut methods);
        (lock, methods.items)
    }))
}

impl<T: Send + Sync + 'static, S: CapabilitySet> Methods<T, S> {
    pub fn tool<A, F>(&mut self, method: Method<T, S, A, F>)
    where
        A: TypedTool<Output: Serialize> + DeserializeOwned,
        F: Future<Output = Result<A::Output, HandlerError>> + Send + 'static,
    {
        let method = self.bind(method);
        self.items.tool(A::NAME, move |cx, arguments| {
            let output = method(cx, arguments);
            async move { tool_result(output.await?) }
        });
    }

    pub fn prompt<A, F>(&mut self, method: Method<T, S, A, F>)
    where
        A: TypedPrompt + DeserializeOwned,
        F: Future<Output = Result<GetPromptResult, HandlerError>> + Send + 'static,
    {
        self.items.prompt(A::NAME, self.bind(method));
    }

    pub fn template<A, F>(&mut self, method: Method<T, S, A, F>)
    where
        A: TypedTemplate + DeserializeOwned,
        F: Future<Output = Result<ResourceOutput, HandlerError>> + Send + 'static,
    {
        let method = self.bind(method);
        self.items.template(A::NAME, move |cx, variables| {
            let output = method(cx, variables);
            async move { output.await.map(ErasedResource) }
        });
    }

    /// `method` as a handler, whose context proves nothing that the lock's client does not declare.
    fn bind<A, F>(&self, method: Method<T, S, A, F>) -> impl Fn(Context<S>, A) -> F + use<T, S, A, F> {
        let (implementation, declared) = (Arc::clone(&self.implementation), Arc::clone(&self.declared));
        move |cx, arguments| method(Arc::clone(&implementation), cx.with_shared(&declared), arguments)
    }
}

/// The lock's client capabilities, with those that they imply.
fn declared_by_client(lock: &Lock) -> BTreeSet<String> {
    let with_parents = lock.client_capabilities().flat_map(|name| path::ancestors(name).chain([name]));
    let mut declared: BTreeSet<_> = with_parents.map(str::to_owned).collect();
    if declared.contains(Elicitation::NAME) && !declared.contains(ElicitationUrl::NAME) {
        declared.insert(ElicitationForm::NAME.to_owned());
    }
    declared
}
