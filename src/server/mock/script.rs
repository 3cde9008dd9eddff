//! What a mock answers, and what it has been asked.

use std::collections::HashMap;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};

use crate::negotiation::ItemKind;
use crate::protocol::{CallToolResult, GetPromptResult, Object, RawJson, RpcError};
use crate::server::error::HandlerError;
use crate::server::service::ResourceOutput;
use crate::sync::lock;
use crate::text::Escaped;

/// One call that a [`Mock`](super::Mock) has received.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct MockCall {
    /// A tool, a prompt, a resource template or a resource.
    pub kind: ItemKind,
    /// Its name, its `uriTemplate` or its URI.
    pub name: String,
    /// The arguments, or the variables of a template.
    pub arguments: Object,
}

/// The part of a mock that its handlers share.
pub(super) struct Script {
    pub tools: Replies<CallToolResult>,
    pub prompts: Replies<GetPromptResult>,
    pub templates: Replies<ResourceOutput>,
    pub resources: Replies<ResourceOutput>,
    pub calls: Mutex<Vec<MockCall>>,
    /// A sentence for each call that had no reply, or whose reply panicked.
    pub failures: Mutex<Vec<String>>,
}

/// The replies for one kind of item, by name.
pub(super) struct Replies<R> {
    pub kind: ItemKind,
    /// The method of `Mock` that adds one.
    method: &'static str,
    by_name: Mutex<HashMap<String, Arc<Reply<R>>>>,
}

/// Each reply has its own lock, so that one that is slow does not hold up the others.
type Reply<R> = Mutex<dyn FnMut(Object) -> Result<R, HandlerError> + Send>;

impl Script {
    pub(super) fn new() -> Self {
        Script {
            tools: Replies::new(ItemKind::Tool, "on_tool"),
            prompts: Replies::new(ItemKind::Prompt, "on_prompt"),
            templates: Replies::new(ItemKind::Template, "on_template"),
            resources: Replies::new(ItemKind::Resource, "on_resource"),
            calls: Mutex::default(),
            failures: Mutex::default(),
        }
    }

    /// Records a call, and runs its reply.
    pub(super) fn answer<R>(
        &self,
        replies: &Replies<R>,
        name: &str,
        arguments: Object,
    ) -> Result<R, HandlerError> {
        let call = MockCall { kind: replies.kind, name: name.to_owned(), arguments: arguments.clone() };
        lock(&self.calls).push(call.clone());
        let reply = lock(&replies.by_name).get(name).cloned();
        let failure = match reply.map(|reply| catch_unwind(AssertUnwindSafe(|| lock(&reply)(arguments)))) {
            Some(Ok(outcome)) => return outcome,
            Some(Err(_)) => format!("the mock's reply panicked for {call}"),
            None => format!("the mock did not expect {call}; give it a reply with `{}`", replies.method),
        };
        // A protocol error, so that a client cannot take it for a failure that the tool reported.
        let error = RpcError::internal(&failure);
        lock(&self.failures).push(failure);
        Err(error.into())
    }
}

impl<R> Replies<R> {
    fn new(kind: ItemKind, method: &'static str) -> Self {
        Replies { kind, method, by_name: Mutex::default() }
    }

    pub(super) fn set(
        &self,
        name: &str,
        reply: impl FnMut(Object) -> Result<R, HandlerError> + Send + 'static,
    ) {
        // The old reply is dropped after the lock is released, because its `Drop` is user code.
        let _replaced = lock(&self.by_name).insert(name.to_owned(), Arc::new(Mutex::new(reply)));
    }
}

impl fmt::Display for MockCall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the {} `{}`", self.kind, Escaped::long(&self.name))?;
        if !self.arguments.is_empty() {
            write!(f, " with {}", Escaped::long(RawJson::of(&self.arguments).as_str()))?;
        }
        Ok(())
    }
}
