//! What the methods of a service and the replies of a mock return.

use std::any::Any;
use std::fmt;

use serde::Serialize;

use crate::protocol::{CallToolResult, ReadResourceResult, ResourceContents};
use crate::server::error::HandlerError;
use crate::server::handler::{IntoResource, structured_result};

/// What a service's method for a resource template returns. `.into()` makes one from any [`IntoResource`]:
/// text, bytes, a whole result, or an `Option` of one, where `None` means that there is no such resource.
pub struct ResourceOutput(Box<dyn FnOnce(ResourceContents) -> Option<ReadResourceResult> + Send>);

/// [`ResourceOutput`] cannot be an `IntoResource` itself, because its `From` would then overlap `From<T> for T`.
pub(crate) struct ErasedResource(pub ResourceOutput);

impl<R: IntoResource + Send + 'static> From<R> for ResourceOutput {
    fn from(resource: R) -> Self {
        ResourceOutput(Box::new(|empty| resource.into_resource(empty)))
    }
}

impl fmt::Debug for ResourceOutput {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ResourceOutput").finish_non_exhaustive()
    }
}

impl IntoResource for ErasedResource {
    fn into_resource(self, empty: ResourceContents) -> Option<ReadResourceResult> {
        (self.0.0)(empty)
    }
}

/// The result for the `Output` of a `TypedTool`. That is a whole result already if the tool has no output schema.
pub(crate) fn tool_result<O: Serialize + 'static>(mut output: O) -> Result<CallToolResult, HandlerError> {
    if let Some(whole) = (&mut output as &mut dyn Any).downcast_mut() {
        return Ok(std::mem::replace(whole, CallToolResult::new([])));
    }
    structured_result(&output)
}
