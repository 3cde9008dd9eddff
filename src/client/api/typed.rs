//! The calls that take a contract's types: prompts, resource templates, and tools that run as tasks.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;

use serde_json::Value;

use super::call::{Call, typed_output};
use super::task::{Task, TaskSystem};
use super::{ToolCall, requests};
use crate::capability::marker::PinnedTool;
use crate::caps::bounds::{HasPrompt, HasTaskSystem, HasTemplate, HasTool};
use crate::client::handle::{Client, Handle};
use crate::contract::uri;
use crate::error::Error;
use crate::negotiation::Message;
use crate::protocol::method::Method;
use crate::protocol::{GetPromptResult, ReadResourceResult};
use crate::text::Escaped;
use crate::{TypedPrompt, TypedTaskTool, TypedTemplate};

#[rustfmt::skip] // A `where` on its own line adds three lines to each error that quotes it.
impl<S, V> Client<S, V> {
    /// Fetches a prompt of a contract, with checked arguments.
    pub fn prompt<P: TypedPrompt>(&self, prompt: P) -> Call<GetPromptResult> where S: HasPrompt<P> {
        requests::prompts_get(&self.handle, P::NAME.to_owned(), serde_json::to_value(prompt), P::pinned_tool())
    }

    /// Reads the resource whose URI a template of a contract gives for these values.
    ///
    /// A value with a `..` segment could lead out of the template, so outside a query it gives
    /// [`Error::InvalidCall`]. If that is meant, pass [`TypedTemplate::uri`] to [`resources_read`](Self::resources_read).
    pub fn read<T: TypedTemplate>(&self, template: T) -> Call<ReadResourceResult> where S: HasTemplate<T> {
        read(&self.handle, T::NAME, serde_json::to_value(template), T::pinned_tool())
    }

    /// Calls a tool of a contract as a task, in the task system of the contract's revision.
    pub fn call_as_task<T: TypedTaskTool<System = M>, M: TaskSystem>(&self, tool: T) -> Call<TypedTask<T, M, S>> where S: HasTool<T> + HasTaskSystem<M> {
        Task::start(&self.handle, ToolCall::new(T::NAME, &tool), T::pinned_tool(), TypedTask::from)
    }
}

fn read(
    handle: &Handle,
    template: &'static str,
    values: serde_json::Result<Value>,
    pin: Option<&'static PinnedTool>,
) -> Call<ReadResourceResult> {
    Call::new(handle, Method::ResourcesRead.name(), move |mut operation| async move {
        let values =
            values.map_err(|error| Error::InvalidCall(format!("the values are not JSON: {error}")))?;
        if let Some(name) = uri::climbing_variable(template, &values) {
            return Err(Error::InvalidCall(format!(
                "the value of `{}` has a `..` segment, which could lead out of `{}`; remove it, or use `resources_read`",
                Escaped::new(name),
                Escaped::new(template)
            )));
        }
        operation.call(Message::Template { template, uri: &uri::expand(template, &values), pin }, "").await
    })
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
