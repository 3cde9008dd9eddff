//! Prompts and their messages.

use super::{CacheScope, Content, Icon, RawJson, ResultType, Speaker};
use crate::revision::Revision::{V2025_06_18, V2025_11_25, V2026_07_28};

wire_object! {
    /// The definition of a prompt.
    pub struct Prompt {
        /// The name by which it is fetched.
        name: String,
    } optional {
        /// A name for people.
        title: String where V2025_06_18..,
        /// What it is for.
        description: String,
        /// What it is filled in with.
        arguments: Vec<PromptArgument>,
        /// Icons for it.
        icons: Vec<Icon> where V2025_11_25..,
        /// Metadata.
        #[serde(rename = "_meta")]
        meta: RawJson where V2025_06_18..,
    }

    /// One argument of a prompt. Its value is a string.
    pub struct PromptArgument {
        /// Its key.
        name: String,
    } optional {
        /// A name for people.
        title: String where V2025_06_18..,
        /// What to put there.
        description: String,
        /// Whether it must be given.
        required: bool,
    }

    /// One message of a prompt.
    pub struct PromptMessage {
        /// Who says it.
        role: Speaker,
        /// What they say.
        content: Content,
    } optional {}

    /// The answer to `prompts/get`.
    pub struct GetPromptResult {
        /// The conversation.
        messages: Vec<PromptMessage>,
    } optional {
        /// What it is for.
        description: String,
        /// The kind of result.
        result_type: ResultType where V2026_07_28..,
        /// Metadata.
        #[serde(rename = "_meta")]
        meta: RawJson,
    }
}

wire_page! {
    /// One page of prompts.
    pub struct ListPromptsResult { prompts: Prompt }
}

impl PromptMessage {
    /// A message from the user.
    pub fn user(content: impl Into<Content>) -> Self {
        PromptMessage::new(Speaker::User, content)
    }

    /// A message from the model.
    pub fn assistant(content: impl Into<Content>) -> Self {
        PromptMessage::new(Speaker::Assistant, content)
    }
}

/// A result with one message from the user.
impl From<String> for GetPromptResult {
    fn from(text: String) -> Self {
        GetPromptResult::new([PromptMessage::user(text)])
    }
}

impl From<&str> for GetPromptResult {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}
