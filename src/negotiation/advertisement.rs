//! What a peer says about itself.

use std::marker::PhantomData;

use serde_json::Value;

use super::{Listed, Party};
use crate::policy::Definition;
use crate::policy::{Item, ItemKind};
use crate::protocol::{Object, Prompt, ResourceTemplate, Tool, meta_key};
use crate::{ClientSide, ServerSide};

/// A peer's revisions and capabilities, read from its JSON. `D` is the side that the peer is on.
///
/// Reading never fails. What is malformed counts as not advertised, with a warning in the record.
#[derive(Debug, Clone)]
pub struct Advertisement<D = ServerSide> {
    pub(crate) info: PeerInfo,
    side: PhantomData<D>,
}

/// An [`Advertisement`] without the type of its side.
#[derive(Debug, Clone, Default)]
pub(crate) struct PeerInfo {
    pub party: Party,
    pub listed: Listed,
    pub warnings: Vec<String>,
}

impl Advertisement<ServerSide> {
    /// Reads the `result` of `initialize`.
    pub fn from_initialize_result(result: &Value) -> Self {
        Advertisement::new(&result["protocolVersion"], &result["capabilities"], &result["serverInfo"])
            .of_handshake(true)
            .with_instructions_of(result)
    }

    /// Reads the `result` of `server/discover`.
    pub fn from_discover_result(result: &Value) -> Self {
        let info = &result["_meta"][meta_key::SERVER_INFO];
        Advertisement::new(&result["supportedVersions"], &result["capabilities"], info)
            .of_handshake(false)
            .with_instructions_of(result)
    }

    /// Adds all pages of the server's `tools/list`, so that a policy's tools and a contract can be checked.
    #[must_use]
    pub fn with_tools(mut self, tools: impl IntoIterator<Item = Tool>) -> Self {
        self.info.listed.set_items(
            ItemKind::Tool,
            &mut tools.into_iter().map(Item::from),
            &mut self.info.warnings,
        );
        self
    }

    /// Adds the names from all pages of the server's `prompts/list`.
    #[must_use]
    pub fn with_prompts(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.info.listed.set_prompt_names(names.into_iter().map(Into::into).collect());
        self
    }

    /// As [`with_prompts`](Self::with_prompts), with the definitions that a lock of version 2 pins.
    #[must_use]
    pub fn with_prompt_definitions(mut self, prompts: impl IntoIterator<Item = Prompt>) -> Self {
        self.info.listed.set_items(
            ItemKind::Prompt,
            &mut prompts.into_iter().map(Item::from),
            &mut self.info.warnings,
        );
        self
    }

    /// Adds all pages of the server's `resources/templates/list`, which a lock of version 2 pins.
    #[must_use]
    pub fn with_resource_templates(mut self, templates: impl IntoIterator<Item = ResourceTemplate>) -> Self {
        self.info.listed.set_items(
            ItemKind::Template,
            &mut templates.into_iter().map(Item::from),
            &mut self.info.warnings,
        );
        self
    }

    /// Adds the URIs from all pages of the server's `resources/list`.
    #[must_use]
    pub fn with_resources(mut self, uris: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.info.listed.resources = Some(uris.into_iter().map(Into::into).collect());
        self
    }

    fn with_instructions_of(mut self, result: &Value) -> Self {
        self.info.listed.instructions = Some(Definition::of_instructions(result["instructions"].as_str()));
        self
    }
}

impl Advertisement<ClientSide> {
    /// Reads the `params` of `initialize`.
    ///
    /// A proof needs the revision that was agreed. If the server made a counter-offer, put that into
    /// `protocolVersion` first.
    pub fn from_initialize_params(params: &Value) -> Self {
        Advertisement::new(&params["protocolVersion"], &params["capabilities"], &params["clientInfo"])
            .of_handshake(true)
    }

    /// Reads the `_meta` of a request, from 2026-07-28. The proof holds for that request alone.
    pub fn from_request_meta(meta: &Value) -> Self {
        let [version, capabilities, info] =
            [meta_key::PROTOCOL_VERSION, meta_key::CLIENT_CAPABILITIES, meta_key::CLIENT_INFO]
                .map(|key| &meta[key]);
        Advertisement::new(version, capabilities, info).of_handshake(false)
    }
}

impl<D> Advertisement<D> {
    fn new(versions: &Value, capabilities: &Value, info: &Value) -> Self {
        let mut warnings = Vec::new();
        let versions = versions.as_array().map_or(std::slice::from_ref(versions), Vec::as_slice);
        let capabilities = capabilities.as_object().cloned().unwrap_or_else(|| {
            warnings.push(
                "`capabilities` is missing or is not an object, so nothing counts as advertised".to_owned(),
            );
            Object::new()
        });
        let text = |key| info.get(key).and_then(Value::as_str).map(str::to_owned);
        let party = Party {
            name: text("name"),
            version: text("version"),
            revisions: versions.iter().filter_map(Value::as_str).map(str::to_owned).collect(),
            capabilities,
            handshake: None,
        };
        Advertisement { info: PeerInfo { party, listed: Listed::default(), warnings }, side: PhantomData }
    }

    fn of_handshake(mut self, handshake: bool) -> Self {
        self.info.party.handshake = Some(handshake);
        self
    }

    /// The revisions that the peer named, which may include some that this release does not know.
    pub fn revisions(&self) -> &[String] {
        &self.info.party.revisions
    }

    /// The `capabilities` object, as it was sent.
    pub fn capabilities(&self) -> &Object {
        &self.info.party.capabilities
    }
}
