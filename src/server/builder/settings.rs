//! The builder's settings. None of them advertises anything.

use std::time::Duration;

use super::ServerBuilder;
use crate::Limits;
use crate::protocol::{CacheScope, Implementation, Object, TaskSupport, Tool};
use crate::server::config::CacheHint;
use crate::server::tasks::{TaskLimits, TaskStore};
use crate::text::Escaped;

impl<T, V> ServerBuilder<T, V> {
    /// Replaces how the server introduces itself, to add a title or icons.
    pub fn info(mut self, info: Implementation) -> Self {
        self.settings.info = info;
        self
    }

    /// Tells clients how to use the server, in words for the model.
    pub fn instructions(mut self, instructions: impl Into<String>) -> Self {
        self.settings.instructions = Some(instructions.into());
        self
    }

    /// Replaces the bounds on what a client can make this server hold.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.settings.limits = limits;
        self
    }

    /// Suits the server to hosts that you do not control. It applies to every tool, whether that is added
    /// before this call, after it, or later through a [`ServerHandle`](crate::server::ServerHandle).
    ///
    /// - Schemas have no `oneOf`, `anyOf` or `allOf` at the root, no `format` that JSON Schema does not
    ///   define, and no `$ref` unless they are recursive.
    /// - A quoted argument, such as `"1"` for an integer or `"[1, 2]"` for an array, is read as that
    ///   value wherever the schema cannot accept the string itself.
    ///
    /// It is off by default, because a changed schema is drift for each lock file that pins the tool.
    pub fn portable(mut self) -> Self {
        self.settings.is_portable = true;
        self
    }

    /// Checks each tool's arguments against its `inputSchema` before its handler runs, and its structured
    /// result against its `outputSchema` before that is sent. It applies to every tool but a relayed one.
    ///
    /// [`build`](Self::build) then fails for a schema that is not valid, or that refers to another document.
    #[cfg(feature = "validation")]
    pub fn validate_schemas(mut self) -> Self {
        self.settings.validates_schemas = true;
        self
    }

    /// Gives `extract` the span and the `_meta` of each request, before the span is entered, so that it
    /// can make the client's `traceparent` the span's parent.
    ///
    /// It runs only if a subscriber wants the span. It must not block or panic.
    pub fn extract_trace_context(
        mut self,
        extract: impl Fn(&tracing::Span, &Object) + Send + Sync + 'static,
    ) -> Self {
        self.settings.extract_trace_context = Some(Box::new(extract));
        self
    }

    /// Sends lists in pages of this many items. By default a list is one page, since many hosts
    /// read no more.
    pub fn page_size(mut self, items: usize) -> Self {
        self.settings.page_size = items.max(1);
        self
    }

    /// For how long, and by whom, the advertisement and the lists may be cached, from 2026-07-28.
    /// The default is for no time and privately, as it is for a resource that says nothing else.
    pub fn cache_lists(mut self, ttl: Duration, scope: CacheScope) -> Self {
        self.settings.list_cache = CacheHint { ttl, scope };
        self
    }

    /// How long a client has for one round of input: 10 minutes. It has at most 10 s for `roots/list`
    /// and `ping`, which no person answers.
    pub fn input_timeout(mut self, timeout: Duration) -> Self {
        self.settings.input_timeout = timeout;
        self
    }

    /// The secret that seals `requestState`. Replicas that share it can continue each other's
    /// requests. Make it from a secure source of randomness; by default each server makes its own.
    pub fn state_key(mut self, key: [u8; 32]) -> Self {
        self.settings.state_key = Some(key);
        self
    }

    /// Lets the variables of `uri_template`, which must have been added already, have `..` segments.
    /// Its handler must then keep them from reaching what the client should not read.
    pub fn allow_parent_segments(mut self, uri_template: &str) -> Self {
        self.note_error(self.registry.catalog.allow_parent_segments(uri_template));
        self
    }

    /// Lets the handler of the task tool `name`, which must have been added already, run inside the
    /// call until it awaits [`Context::start_task`](crate::server::Context::start_task). Until then it can
    /// ask for input, or return a result that needs no task.
    pub fn defer_task(mut self, name: &str) -> Self {
        let tool = self.registry.catalog.entry::<Tool>(name);
        let allows_tasks = tool.is_ok_and(|tool| tool.task_support() != TaskSupport::Forbidden);
        if !(self.registry.tasks.is_hosting && allows_tasks) {
            let name = Escaped::new(name);
            self.errors.push(format!("`defer_task` names `{name}`; add that task tool before it"));
        }
        self.registry.tasks.deferred.insert(name.to_owned());
        self
    }

    /// Keeps tasks in `store` instead of this server's memory. Replicas that share a store and a name
    /// can answer for each other's tasks. By itself this advertises nothing.
    pub fn task_store(mut self, store: impl TaskStore) -> Self {
        self.registry.tasks.set_store(store);
        self
    }

    /// Replaces the bounds on the number, the size and the lifetime of tasks.
    pub fn task_limits(mut self, limits: TaskLimits) -> Self {
        self.registry.tasks.limits = limits;
        self
    }
}
