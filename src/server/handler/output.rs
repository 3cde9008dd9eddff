//! What handlers may return.

use std::fmt;

use base64::Engine as _;
use schemars::JsonSchema;
use serde::Serialize;

use crate::json::check_finite;
use crate::protocol::{
    CallToolResult, Content, GetPromptResult, PromptMessage, RawJson, ReadResourceResult, ResourceContents,
};
use crate::server::error::HandlerError;

/// A tool's result that has a schema. It is sent as `structuredContent`, and as JSON text for
/// clients that do not read that.
///
/// JSON has no NaN and no infinity, so a value that holds one fails the call.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[doc(alias = "Json")]
pub struct Structured<T>(pub T);

/// What a tool may return: text, content, a [`Structured`] value, nothing, or a whole result.
#[diagnostic::on_unimplemented(
    message = "a tool cannot return `{Self}`",
    label = "return text, `Content`, `Vec<Content>`, `CallToolResult`, or `Structured<T>` of a `T` that derives both `Serialize` and `JsonSchema`"
)]
pub trait IntoToolResult {
    /// Makes the result.
    ///
    /// # Errors
    ///
    /// If the value has no JSON form.
    fn into_tool_result(self) -> Result<CallToolResult, HandlerError>;

    /// The schema of the result's `structuredContent`, if it has one.
    fn output_schema() -> Option<RawJson> {
        None
    }
}

macro_rules! tool_results {
    ($($type:ty: |$value:pat_param| $result:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl IntoToolResult for $type {
            fn into_tool_result(self) -> Result<CallToolResult, HandlerError> {
                let $value = self;
                Ok($result)
            }
        }
    )*};
}

tool_results! {
    CallToolResult: |result| result;
    Vec<Content>: |content| CallToolResult::new(content);
    Content: |content| CallToolResult::new([content]);
    String: |text| CallToolResult::new([Content::text(text)]);
    &str: |text| CallToolResult::new([Content::text(text)]);
    (): |()| CallToolResult::new([]);
}

#[diagnostic::do_not_recommend]
impl<T: Serialize + JsonSchema> IntoToolResult for Structured<T> {
    fn into_tool_result(self) -> Result<CallToolResult, HandlerError> {
        structured_result(&self.0)
    }

    fn output_schema() -> Option<RawJson> {
        Some(super::arguments::result_schema::<T>())
    }
}

pub(crate) fn structured_result(value: &impl Serialize) -> Result<CallToolResult, HandlerError> {
    let json = RawJson::new(value)?;
    check_finite(value, json.as_str()).map_err(|cause| {
        unsent(format_args!("{cause}, which JSON cannot hold; return a finite number, `None` or an error"))
    })?;
    Ok(CallToolResult::new([Content::text(json.as_str())]).structured_content(json))
}

/// The error for a result that must not be sent. That is the server's own fault, so it is logged too.
pub(super) fn unsent(cause: fmt::Arguments<'_>) -> HandlerError {
    let message = format!("the tool has run, but its result was not sent: {cause}");
    tracing::error!("{message}");
    HandlerError::msg(message)
}

/// What a prompt may return: the user's text, messages, or a whole result.
#[diagnostic::on_unimplemented(
    message = "a prompt cannot return `{Self}`",
    label = "return a `String`, `Vec<PromptMessage>` or `GetPromptResult`"
)]
pub trait IntoPrompt {
    /// Makes the result.
    fn into_prompt(self) -> GetPromptResult;
}

#[diagnostic::do_not_recommend]
impl IntoPrompt for GetPromptResult {
    fn into_prompt(self) -> GetPromptResult {
        self
    }
}

#[diagnostic::do_not_recommend]
impl IntoPrompt for Vec<PromptMessage> {
    fn into_prompt(self) -> GetPromptResult {
        GetPromptResult::new(self)
    }
}

#[diagnostic::do_not_recommend]
impl IntoPrompt for String {
    fn into_prompt(self) -> GetPromptResult {
        GetPromptResult::new([PromptMessage::user(self)])
    }
}

#[diagnostic::do_not_recommend]
impl IntoPrompt for &str {
    fn into_prompt(self) -> GetPromptResult {
        self.to_owned().into_prompt()
    }
}

/// What a resource may return: text, bytes, contents, or a whole result. `None` means that there is
/// no such resource.
#[diagnostic::on_unimplemented(
    message = "a resource cannot return `{Self}`",
    label = "return a `String`, `Vec<u8>`, `Vec<ResourceContents>` or `ReadResourceResult`, or an `Option` of one"
)]
pub trait IntoResource {
    /// Makes the result. `empty` has the URI that was read and the media type that was declared.
    fn into_resource(self, empty: ResourceContents) -> Option<ReadResourceResult>;
}

#[diagnostic::do_not_recommend]
impl IntoResource for ReadResourceResult {
    fn into_resource(self, _: ResourceContents) -> Option<ReadResourceResult> {
        Some(self)
    }
}

#[diagnostic::do_not_recommend]
impl IntoResource for Vec<ResourceContents> {
    fn into_resource(self, _: ResourceContents) -> Option<ReadResourceResult> {
        Some(ReadResourceResult::new(self))
    }
}

#[diagnostic::do_not_recommend]
impl IntoResource for String {
    fn into_resource(self, empty: ResourceContents) -> Option<ReadResourceResult> {
        Some(ReadResourceResult::new([empty.text(self)]))
    }
}

#[diagnostic::do_not_recommend]
impl IntoResource for &str {
    fn into_resource(self, empty: ResourceContents) -> Option<ReadResourceResult> {
        self.to_owned().into_resource(empty)
    }
}

#[diagnostic::do_not_recommend]
impl IntoResource for Vec<u8> {
    fn into_resource(self, empty: ResourceContents) -> Option<ReadResourceResult> {
        Some(ReadResourceResult::new([empty.blob(base64::engine::general_purpose::STANDARD.encode(self))]))
    }
}

#[diagnostic::do_not_recommend]
impl<T: IntoResource> IntoResource for Option<T> {
    fn into_resource(self, empty: ResourceContents) -> Option<ReadResourceResult> {
        self?.into_resource(empty)
    }
}
