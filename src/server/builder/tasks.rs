//! The builder's methods for hosting tasks.

use super::ServerBuilder;
use crate::capability::set::members_of;
use crate::caps::bounds::AllowsTasks;
use crate::caps::{TasksCancel, TasksExtension, TasksList, TasksRequestsToolsCall};
use crate::protocol::{TaskSupport, Tool};
use crate::revision::Revisions;
use crate::server::handler::bounds::{Arguments, DefinedArguments, HandlerFn, HandlerFuture};
use crate::server::handler::{IntoToolResult, schema_for};
use crate::server::tasks::{TaskLimits, TaskStore};
use crate::text::Escaped;
use crate::{ClientSide, Provable};

impl<T: Send + Sync + 'static, V: Revisions> ServerBuilder<T, V> {
    /// Adds a tool that runs as a task for a client that wants one, and as an ordinary call for any
    /// other. It advertises `tools` and both task systems: `tasks` in 2025-11-25, and the tasks
    /// extension from 2026-07-28.
    ///
    /// The handler is written as for [`tool`](Self::tool), and can ask for input in the same way.
    ///
    /// ```
    /// use mcp_typestate::protocol::Progress;
    /// use mcp_typestate::server::{Context, HandlerError, NoArguments, Server};
    ///
    /// async fn reindex(cx: Context, _: NoArguments) -> Result<String, HandlerError> {
    ///     // The message becomes the task's status message.
    ///     cx.progress(Progress::new(1.0).message("Reading the files")).await;
    ///     Ok("Indexed 12 files.".to_owned())
    /// }
    ///
    /// let server = Server::builder("search", "1.0").task_tool("reindex", "Rebuilds the index.", reindex).build()?;
    /// # Ok::<(), mcp_typestate::server::BuildError>(())
    /// ```
    pub fn task_tool<S, W, A, R, F>(
        self,
        name: impl Into<String>,
        description: impl Into<String>,
        handler: impl HandlerFn<S, T, W, A, F> + Send + Sync + 'static,
    ) -> Self
    where
        V: AllowsTasks,
        S: Provable<ClientSide, V>,
        W: Revisions,
        A: Arguments,
        R: IntoToolResult,
        F: HandlerFuture<R> + Send + 'static, // drop a lock's guard before the next `await`
    {
        self.define_task_tool(Tool::new(name, schema_for::<A>()).description(description), handler)
    }

    /// As [`task_tool`](Self::task_tool), for a definition that you give in full, or read from JSON.
    ///
    /// Its `execution.taskSupport` is `optional` unless it says `required`, which refuses a client
    /// that could have asked for a task and did not. Once a server hosts tasks, every one of its tools
    /// runs as that field says, also one from [`define_tool`](Self::define_tool) or a handle.
    pub fn define_task_tool<S, W, A, R, F>(
        mut self,
        mut tool: Tool,
        handler: impl HandlerFn<S, T, W, A, F> + Send + Sync + 'static,
    ) -> Self
    where
        V: AllowsTasks,
        S: Provable<ClientSide, V>,
        W: Revisions,
        A: DefinedArguments,
        R: IntoToolResult,
        F: HandlerFuture<R> + Send + 'static, // drop a lock's guard before the next `await`
    {
        let support =
            tool.execution.get_or_insert_default().task_support.get_or_insert(TaskSupport::Optional);
        if *support == TaskSupport::Forbidden {
            let name = Escaped::new(&tool.name);
            self.errors.push(format!("the task tool `{name}` forbids tasks; add it with `define_tool`"));
        }
        self.registry.tasks.is_hosting = true;
        self.advertise(members_of::<(TasksRequestsToolsCall, TasksList, TasksCancel, TasksExtension)>());
        self.define_tool(tool, handler)
    }
}

impl<T, V> ServerBuilder<T, V> {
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
