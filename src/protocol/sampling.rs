//! A server's request that the client run a language model.

use std::collections::HashSet;
use std::ops::Deref;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};

use super::tool::drop_null_before_2026;
use super::{Content, MediaContent, RawJson, Shape, Speaker, TextContent, Tool};
use crate::caps::{SamplingContext, SamplingTools};
use crate::revision::Revision::{self, V2025_03_26, V2025_11_25, V2026_07_28};
use crate::{Capability, CapabilityInfo};

wire_object! {
    /// The parameters of `sampling/createMessage`.
    pub struct CreateMessageParams {
        /// The conversation so far.
        messages: Vec<SamplingMessage>,
        /// The most tokens to produce.
        #[serde(deserialize_with = "super::lenient::integer")]
        max_tokens: i64,
    } optional {
        /// The system prompt, which the client may change.
        system_prompt: String,
        /// Which model the server would like.
        model_preferences: ModelPreferences,
        /// Which of the client's own context to add.
        include_context: IncludeContext,
        /// The sampling temperature.
        temperature: f64,
        /// Texts at which to stop.
        stop_sequences: Vec<String>,
        /// Settings for the model's provider.
        metadata: RawJson,
        /// Tools that the model may ask to use.
        tools: Vec<Tool>,
        /// Whether it must use one.
        tool_choice: ToolChoice,
        /// Metadata.
        #[serde(rename = "_meta")]
        meta: RawJson,
    }

    /// One message to or from the model.
    pub struct SamplingMessage {
        /// Who says it.
        role: Speaker,
        /// What they say.
        content: OneOrMany<SamplingContent>,
    } optional {
        /// Metadata.
        #[serde(rename = "_meta")]
        meta: RawJson where V2025_11_25..,
    }

    /// The model's answer.
    pub struct CreateMessageResult {
        /// Who says it.
        role: Speaker,
        /// What they say.
        content: OneOrMany<SamplingContent>,
        /// The model that was used.
        model: String,
    } optional {
        /// Why it stopped, such as `endTurn`, `maxTokens` or `toolUse`.
        stop_reason: String,
        /// Metadata.
        #[serde(rename = "_meta")]
        meta: RawJson,
    }

    /// What matters in the choice of a model. Each priority is from 0 to 1.
    #[derive(Default)]
    pub struct ModelPreferences {} optional {
        /// Models by name, best first.
        hints: Vec<ModelHint>,
        /// How much a low cost matters.
        cost_priority: f64,
        /// How much speed matters.
        speed_priority: f64,
        /// How much ability matters.
        intelligence_priority: f64,
    }

    /// A suggested model.
    #[derive(Default)]
    pub struct ModelHint {} optional {
        /// A part of its name.
        name: String,
    }

    /// Whether the model uses tools.
    #[derive(Default)]
    pub struct ToolChoice {} optional {
        /// Absent means `auto`.
        mode: ToolChoiceMode,
    }

    /// The model asks for a tool to be run.
    pub struct ToolUseContent {
        /// What the result will refer to.
        id: String,
        /// The tool.
        name: String,
        /// Its arguments.
        input: RawJson,
    } optional {
        /// Metadata.
        #[serde(rename = "_meta")]
        meta: RawJson,
    }

    /// What a tool that the model asked for answered.
    pub struct ToolResultContent {
        /// The `id` of the model's request.
        tool_use_id: String,
        /// The answer.
        #[serde(default)]
        content: Vec<Content>,
    } optional {
        /// The answer, for programs.
        #[serde(default, deserialize_with = "super::lenient::keep_null")]
        structured_content: RawJson,
        /// Whether the tool failed.
        is_error: bool,
        /// Metadata.
        #[serde(rename = "_meta")]
        meta: RawJson,
    } shaped by drop_unsupported_structured_content;
}

wire_enum! {
    /// Which of the client's own context goes into the prompt.
    pub enum IncludeContext {
        /// None.
        None = "none",
        /// That of the server that asks.
        ThisServer = "thisServer",
        /// That of every connected server.
        AllServers = "allServers",
    }

    /// How free the model is to use tools.
    pub enum ToolChoiceMode {
        /// It decides.
        Auto = "auto",
        /// It must use one.
        Required = "required",
        /// It must not.
        None = "none",
    }
}

wire_union! {
    /// One block of a message to or from the model.
    pub enum SamplingContent {
        /// Text.
        Text(TextContent) = "text",
        /// An image.
        Image(MediaContent) = "image",
        /// A sound. From 2025-03-26.
        Audio(MediaContent) = "audio",
        /// A request to run a tool. From 2025-11-25.
        ToolUse(ToolUseContent) = "tool_use",
        /// A tool's answer. From 2025-11-25.
        ToolResult(ToolResultContent) = "tool_result",
    }
}

/// A field that the wire gives as one value or as an array. Either way it reads as a slice.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(untagged)]
pub enum OneOrMany<T> {
    /// A single value.
    One(T),
    /// An array. From 2025-11-25; older revisions are sent one text block.
    Many(Vec<T>),
}

impl CreateMessageParams {
    /// The parameters as a server of `revision` meant them.
    pub(crate) fn received_in(mut self, revision: Revision) -> Self {
        for message in &mut self.messages {
            let blocks = match &mut message.content {
                OneOrMany::One(block) => std::slice::from_mut(block),
                OneOrMany::Many(blocks) => blocks,
            };
            for block in blocks {
                if let SamplingContent::ToolResult(result) = block {
                    drop_null_before_2026(&mut result.structured_content, revision);
                }
            }
        }
        self
    }

    /// The sub-flags of `sampling` that this request needs of the client in `revision`.
    pub(crate) fn sub_flags(&self, revision: Revision) -> [Option<&'static str>; 2] {
        let is_tool =
            |block: &_| matches!(block, SamplingContent::ToolUse(_) | SamplingContent::ToolResult(_));
        let tools = self.tools.is_some()
            || self.tool_choice.is_some()
            || self.messages.iter().any(|message| message.content.iter().any(is_tool));
        // Before `sampling.context` existed, `includeContext` needed nothing.
        let context = self.include_context.is_some_and(|context| context != IncludeContext::None)
            && CapabilityInfo::of::<SamplingContext>().exists_in(revision);
        [tools.then_some(SamplingTools::NAME), context.then_some(SamplingContext::NAME)]
    }

    /// Checks that each `tool_use` block has its `tool_result` in the next message, and that a message
    /// with tool results has no other content.
    pub(crate) fn check_tool_results(&self) -> Result<(), &'static str> {
        const MISSING: &str = "each use of a tool needs its result in the next message";
        let mut unanswered = HashSet::new();
        for SamplingMessage { content, .. } in &self.messages {
            let results = content.iter().filter_map(|block| match block {
                SamplingContent::ToolResult(result) => Some(unanswered.remove(&result.tool_use_id)),
                _ => None,
            });
            if (1..content.len()).contains(&results.count()) {
                return Err("a message that has results of tools can have no other content");
            }
            if !unanswered.is_empty() {
                return Err(MISSING);
            }
            unanswered.extend(content.iter().filter_map(|block| match block {
                SamplingContent::ToolUse(call) => Some(&call.id),
                _ => None,
            }));
        }
        if unanswered.is_empty() { Ok(()) } else { Err(MISSING) }
    }
}

impl CreateMessageResult {
    /// An answer of plain text from `model`.
    pub fn from_text(text: impl Into<String>, model: impl Into<String>) -> Self {
        CreateMessageResult::new(Speaker::Assistant, SamplingContent::from(Content::text(text)), model)
    }

    /// The text blocks, with a newline between them.
    pub fn text(&self) -> String {
        self.content.text()
    }
}

impl SamplingMessage {
    /// The text blocks, with a newline between them.
    pub fn text(&self) -> String {
        self.content.text()
    }
}

impl From<CreateMessageResult> for SamplingMessage {
    fn from(answer: CreateMessageResult) -> Self {
        SamplingMessage::new(answer.role, answer.content)
    }
}

/// A model cannot be sent resources, so they become text.
impl From<Content> for SamplingContent {
    fn from(content: Content) -> Self {
        match content {
            Content::Text(content) => SamplingContent::Text(content),
            Content::Image(content) => SamplingContent::Image(content),
            Content::Audio(content) => SamplingContent::Audio(content),
            other => SamplingContent::Text(TextContent::new(other.to_text())),
        }
    }
}

impl SamplingContent {
    fn to_text(&self) -> String {
        match self {
            SamplingContent::Text(content) => content.text.clone(),
            SamplingContent::Image(content) => Content::Image(content.clone()).to_text(),
            SamplingContent::Audio(content) => Content::Audio(content.clone()).to_text(),
            other => RawJson::of(other).to_string(),
        }
    }
}

impl Shape for SamplingContent {
    #[inline]
    fn shape(&mut self, revision: Revision) {
        match self {
            SamplingContent::Text(content) => content.shape(revision),
            SamplingContent::Image(content) => content.shape(revision),
            SamplingContent::Audio(content) if revision >= V2025_03_26 => content.shape(revision),
            SamplingContent::ToolUse(content) if revision >= V2025_11_25 => content.shape(revision),
            SamplingContent::ToolResult(content) if revision >= V2025_11_25 => content.shape(revision),
            _ => *self = Content::text(self.to_text()).into(),
        }
    }
}

impl OneOrMany<SamplingContent> {
    fn text(&self) -> String {
        let texts = self.iter().filter_map(|block| match block {
            SamplingContent::Text(content) => Some(content.text.as_str()),
            _ => None,
        });
        texts.collect::<Vec<_>>().join("\n")
    }
}

impl Shape for OneOrMany<SamplingContent> {
    #[inline]
    fn shape(&mut self, revision: Revision) {
        match self {
            OneOrMany::One(block) => block.shape(revision),
            OneOrMany::Many(blocks) if revision >= V2025_11_25 => blocks.shape(revision),
            OneOrMany::Many(blocks) => {
                let mut block = match blocks.as_slice() {
                    [only] => only.clone(),
                    _ => Content::text(
                        blocks.iter().map(SamplingContent::to_text).collect::<Vec<_>>().join("\n"),
                    )
                    .into(),
                };
                block.shape(revision);
                *self = OneOrMany::One(block);
            }
        }
    }
}

impl<T> Deref for OneOrMany<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        match self {
            OneOrMany::One(item) => std::slice::from_ref(item),
            OneOrMany::Many(items) => items,
        }
    }
}

impl<T> From<T> for OneOrMany<T> {
    fn from(item: T) -> Self {
        OneOrMany::One(item)
    }
}

impl<T> From<Vec<T>> for OneOrMany<T> {
    fn from(items: Vec<T>) -> Self {
        OneOrMany::Many(items)
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for OneOrMany<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let json = RawJson::deserialize(deserializer)?;
        let read = if json.is_object() {
            json.parse().map(OneOrMany::One)
        } else {
            json.parse().map(OneOrMany::Many)
        };
        read.map_err(serde::de::Error::custom)
    }
}

/// Before 2026-07-28, structured content must be an object.
fn drop_unsupported_structured_content(result: &mut ToolResultContent, revision: Revision) {
    result.structured_content.take_if(|json| revision < V2026_07_28 && !json.is_object());
}
