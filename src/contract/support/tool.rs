//! Makes a tool's struct a [`TypedTool`].

use serde::Serialize;
use serde_json::Error;

use super::Read;
use crate::capability::known::{Decoy, Never};
use crate::capability::membership::ChildOf;
use crate::caps::Tools;
use crate::protocol::CallToolResult;
use crate::{Capability, Has, TypedTool};

/// What `contract!` implements for a tool.
///
/// The compiler proves the supertraits of each impl that it sees, and `Has<Self>` takes it some milliseconds.
/// Through the one impl below, it proves them only for the tools that a program uses.
pub trait GeneratedTool {
    type Output: ToolOutput;
}

#[diagnostic::do_not_recommend]
impl<T: GeneratedTool + Capability + Has<T> + ChildOf<Tools> + Serialize> TypedTool for T {
    type Output = <T as GeneratedTool>::Output;

    fn output(result: CallToolResult) -> Result<Self::Output, Error> {
        ToolOutput::from_result(result)
    }
}

// With this, a wrong argument of `call` is reported as "not a tool", and not as a tool that has not been proven.
#[diagnostic::do_not_recommend]
impl<T: Capability + Has<T> + ChildOf<Tools> + Serialize> TypedTool for T
where
    Decoy<T>: Never,
{
    type Output = CallToolResult;

    fn output(result: CallToolResult) -> Result<Self::Output, Error> {
        Ok(result)
    }
}

/// The type of a tool's output schema, or the whole result for a tool that has none.
pub trait ToolOutput: Sized + Send + 'static {
    fn from_result(result: CallToolResult) -> Result<Self, Error>;
}

impl<T: Read + Send + 'static> ToolOutput for T {
    fn from_result(result: CallToolResult) -> Result<Self, Error> {
        super::output(&result)
    }
}

impl ToolOutput for CallToolResult {
    fn from_result(result: CallToolResult) -> Result<Self, Error> {
        Ok(result)
    }
}
