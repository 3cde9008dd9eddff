//! The work behind the calls that take a contract's types: resource templates, and tools that run as tasks.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;

use serde_json::Value;

use super::call::{Call, typed_output};
use super::task::Task;
use crate::TypedTaskTool;
use crate::capability::marker::PinnedTool;
use crate::client::handle::Handle;
use crate::contract::uri;
use crate::error::Error;
use crate::negotiation::Message;
use crate::protocol::ReadResourceResult;
use crate::protocol::method::Method;
use crate::text::Escaped;

pub(super) fn read(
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
    /// As [`Task::result`], with the result that [`Client::call`](crate::Client::call) gives. A tool that fails gives [`Error::ToolFailed`].
    pub fn result(&self) -> Call<T::Output> {
        self.task.result_as(|result| typed_output(result, T::output))
    }
}

/// Awaiting a task is the same as awaiting its [`result`](TypedTask::result).
impl<T: TypedTaskTool, M, S> IntoFuture for TypedTask<T, M, S> {
    type Output = Result<T::Output, Error>;
    type IntoFuture = Call<T::Output>;

    fn into_future(self) -> Self::IntoFuture {
        self.result()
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
