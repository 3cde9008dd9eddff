//! The blocks of a tool result or a prompt.

use super::{RawJson, Resource, ResourceContents, Shape};
use crate::revision::Revision::{self, V2025_03_26, V2025_06_18};

wire_union! {
    /// One block of a tool result or a prompt.
    ///
    /// A revision that lacks a block's kind is sent a text block that describes it.
    pub enum Content {
        /// Text.
        Text(TextContent) = "text",
        /// An image.
        Image(MediaContent) = "image",
        /// A sound. From 2025-03-26.
        Audio(MediaContent) = "audio",
        /// A resource that the client may read. From 2025-06-18.
        ResourceLink(Resource) = "resource_link",
        /// A resource with its contents.
        Resource(EmbeddedResource) = "resource",
    }
}

impl Content {
    /// A text block.
    pub fn text(text: impl Into<String>) -> Self {
        Content::Text(TextContent::new(text))
    }

    /// An image block. `data` is Base64.
    pub fn image(data: impl Into<String>, mime_type: impl Into<String>) -> Self {
        Content::Image(MediaContent::new(data, mime_type))
    }

    /// An audio block. `data` is Base64.
    pub fn audio(data: impl Into<String>, mime_type: impl Into<String>) -> Self {
        Content::Audio(MediaContent::new(data, mime_type))
    }

    /// A block that embeds a resource.
    pub fn resource(contents: ResourceContents) -> Self {
        Content::Resource(EmbeddedResource::new(contents))
    }

    /// The text, if this is a text block.
    pub fn as_text(&self) -> Option<&str> {
        match self {
            Content::Text(content) => Some(&content.text),
            _ => None,
        }
    }

    /// The text that replaces this block in a revision that lacks its kind.
    pub(crate) fn to_text(&self) -> String {
        match self {
            Content::Text(content) => content.text.clone(),
            Content::Image(media) => format!("[an image of type {}]", media.mime_type),
            Content::Audio(media) => format!("[audio of type {}]", media.mime_type),
            Content::ResourceLink(link) => format!("{}: {}", link.name, link.uri),
            Content::Resource(EmbeddedResource { resource, .. }) => {
                resource.text.clone().unwrap_or_else(|| format!("[the binary resource {}]", resource.uri))
            }
            Content::Other(object) => RawJson::of(object).to_string(),
        }
    }
}

impl From<String> for Content {
    fn from(text: String) -> Self {
        Content::text(text)
    }
}

impl From<&str> for Content {
    fn from(text: &str) -> Self {
        Content::text(text)
    }
}

impl Shape for Content {
    #[inline]
    fn shape(&mut self, revision: Revision) {
        match self {
            Content::Text(content) => content.shape(revision),
            Content::Image(content) => content.shape(revision),
            Content::Audio(content) if revision >= V2025_03_26 => content.shape(revision),
            Content::ResourceLink(content) if revision >= V2025_06_18 => content.shape(revision),
            Content::Resource(content) => content.shape(revision),
            Content::Audio(_) | Content::ResourceLink(_) | Content::Other(_) => {
                *self = Content::text(self.to_text())
            }
        }
    }
}

wire_enum! {
    /// A party to a conversation. The specification calls it `Role`.
    pub enum Speaker {
        /// The person.
        User = "user",
        /// The model.
        Assistant = "assistant",
    }
}

wire_object! {
    /// A text block.
    pub struct TextContent {
        /// The text.
        text: String,
    } optional {
        /// Hints for the client.
        annotations: Annotations,
        /// Metadata.
        #[serde(rename = "_meta")]
        meta: RawJson where V2025_06_18..,
    }

    /// An image or a sound.
    pub struct MediaContent {
        /// The bytes, in Base64.
        data: String,
        /// Their media type, such as `image/png`.
        mime_type: String,
    } optional {
        /// Hints for the client.
        annotations: Annotations,
        /// Metadata.
        #[serde(rename = "_meta")]
        meta: RawJson where V2025_06_18..,
    }

    /// A block that holds a resource.
    pub struct EmbeddedResource {
        /// The resource's contents.
        resource: ResourceContents,
    } optional {
        /// Hints for the client.
        annotations: Annotations,
        /// Metadata.
        #[serde(rename = "_meta")]
        meta: RawJson where V2025_06_18..,
    }

    /// Hints on how to use or show content.
    #[derive(Default)]
    pub struct Annotations {} optional {
        /// Who it is meant for.
        audience: Vec<Speaker>,
        /// How much it matters, from 0 to 1.
        priority: f64,
        /// When it last changed, in ISO 8601.
        last_modified: String where V2025_06_18..,
    }
}
