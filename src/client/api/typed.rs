//! The calls that take a contract's types: prompts, resource templates, and tools that run as tasks.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;

use super::ToolCall;
use super::call::{Call, typed_output};
use super::task::{Task, TaskSystem};
use crate::TypedTaskTool;
use crate::caps::bounds::{HasTaskSystem, HasTool};
use crate::client::handle::Client;

#[rustfmt::skip] // A `where` on its own line adds three lines to each error that quotes it.
impl<S, V> Client<S, V> {
    /// Calls a tool of a contract as a task, in the task system of the contract's revision.
    pub fn call_as_task<T: TypedTaskTool<System = M>, M: TaskSystem>(&self, tool: T) -> Call<TypedTask<T, M, S>> where S: HasTool<T> + HasTaskSystem<M> {
        Task::start(&self.handle, ToolCall::new(T::NAME, &tool), T::pinned_tool(), TypedTask::from)
    }
}

/// A [`Task`] of the contract's tool `T`, whose result is typed. It has the other methods of a `Task` too.
///
/// To find one again by its id, write `TypedTask::<T, _, _>::from(client.task(id))`.
pub struct TypedTask<T, M, S> {
    task: Task<M, S>,
    tool: PhantomData<fn() -> T>,
}

impl<T: TypedTaskTool, M, S> TypedTask<T, M, S> {
    /// As [`Task::result`], with the result that [`Client::call`] gives. A tool that fails gives [`Error::ToolFailed`].
    pub fn result(&self) -> Call<T::Output> {
        self.task.result_as(|result| typed_output(result, T::output))
    }
}

impl<T, M, S> Deref for TypedTask<T, M, S> {
    type Target = Task<M, S>;

    fn deref(&self) -> &Self::Target {
        &self.task
    }
}

impl<T: TypedTaskTool<System = M>, M, S> From<Task<M, S>> for TypedTask<T, M, S> {
    fn from(task: Task<M, S>) -> Self {
        TypedTask { task, tool: PhantomData }
    }
}

impl<T: TypedTaskTool, M, S> fmt::Debug for TypedTask<T, M, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("TypedTask").field(&T::NAME).field(&self.task).finish()
    }
}
