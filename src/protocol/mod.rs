//! The objects that travel on the wire, named as the specification names them.
//!
//! One type serves every revision. It has the fields of them all, and what the agreed revision lacks
//! is left out on sending. Fields that no revision defines are kept in `extra`.
//!
//! Each struct has `new`, which takes the required fields, and a setter for each optional one:
//!
//! ```
//! use mcp_typestate::protocol::Resource;
//!
//! let readme = Resource::new("file:///README.md", "readme").mime_type("text/markdown");
//! assert_eq!(readme.mime_type.as_deref(), Some("text/markdown"));
//! ```

#[macro_use]
mod object;

mod completion;
mod content;
pub(crate) mod digest_check;
mod elicitation;
mod error;
mod input;
mod json;
mod lenient;
mod lifecycle;
pub(crate) mod method;
mod notification;
mod prompt;
mod read;
mod resource;
mod roots;
mod sampling;
mod task;
mod tool;

pub use completion::{
    CompleteArgument, CompleteContext, CompleteParams, CompleteResult, Completion, Reference,
};
pub use content::{Annotations, Content, EmbeddedResource, MediaContent, Speaker, TextContent};
pub use elicitation::{ElicitAction, ElicitFormParams, ElicitParams, ElicitResult, ElicitUrlParams};
pub use error::RpcError;
pub use input::{InputRequest, InputRequiredResult};
pub use json::{Object, RawJson};
pub(crate) use lenient::{as_integer, from_peer, milliseconds};
pub(crate) use lifecycle::meta_key;
pub use lifecycle::{CacheScope, DiscoverResult, Icon, Implementation, InitializeResult, ResultType};
pub use notification::{LogLevel, LogMessage, Progress, ResourceUpdated, SubscriptionFilter};
pub(crate) use object::Shape;
pub use prompt::{GetPromptResult, ListPromptsResult, Prompt, PromptArgument, PromptMessage};
pub(crate) use resource::enclosing_uris;
pub use resource::{
    ListResourceTemplatesResult, ListResourcesResult, ReadResourceResult, Resource, ResourceContents,
    ResourceTemplate,
};
pub use roots::{ListRootsResult, Root};
pub use sampling::{
    CreateMessageParams, CreateMessageResult, IncludeContext, ModelHint, ModelPreferences, OneOrMany,
    SamplingContent, SamplingMessage, ToolChoice, ToolChoiceMode, ToolResultContent, ToolUseContent,
};
pub use task::{TaskState, TaskStatus};
pub(crate) use tool::is_tool_error;
pub use tool::{CallToolResult, ListToolsResult, TaskSupport, Tool, ToolAnnotations, ToolExecution};
