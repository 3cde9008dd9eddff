//! The work behind each of the client's methods.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;

use super::filter::Filtered;
use super::operation::{Operation, Subject};
use super::session::Handle;
use super::sinks::Topic;
use super::subscription::{Feed, parse, uri_params};
use super::{Call, ListChanged, Subscription};
use crate::capability::marker::PinnedTool;
use crate::caps::Logging;
use crate::connection::Members;
use crate::negotiation::Requirement;
use crate::protocol::method::Method;
use crate::protocol::{
    CallToolResult, CompleteParams, CompleteResult, Completion, GetPromptResult, ListPromptsResult,
    ListResourceTemplatesResult, ListResourcesResult, ListToolsResult, LogLevel, Prompt, RawJson,
    ReadResourceResult, Resource, ResourceTemplate, ResourceUpdated, Shape, Tool,
};
use crate::{Capability, Error, Role};

/// The parameters of `tools/call` or `prompts/get`, and after them the bare name, in one allocation.
pub(super) struct Named {
    text: String,
    name_at: usize,
}

impl Named {
    pub(super) fn new(name: &str, arguments: &impl Serialize) -> Result<Self, Error> {
        Named::written(name, &|bytes| serde_json::to_writer(bytes, arguments))
    }

    fn written(
        name: &str,
        arguments: &dyn Fn(&mut Vec<u8>) -> serde_json::Result<()>,
    ) -> Result<Self, Error> {
        let mut bytes = Vec::with_capacity(256);
        bytes.extend_from_slice(br#"{"name":"#);
        let _ = serde_json::to_writer(&mut bytes, name);
        bytes.extend_from_slice(br#","arguments":"#);
        let start = bytes.len();
        arguments(&mut bytes)
            .map_err(|error| Error::InvalidCall(format!("the arguments are not JSON: {error}")))?;
        match &bytes[start..] {
            b"null" => drop(bytes.splice(start.., *b"{}")),
            [b'{', ..] => {}
            _ => {
                return Err(Error::InvalidCall(
                    "the arguments must be an object: a struct, a map or `json!({..})`".to_owned(),
                ));
            }
        }
        bytes.push(b'}');
        let text = String::from_utf8(bytes).unwrap_or_default();
        Ok(Named { name_at: text.len(), text: text + name })
    }

    /// The name and the parameters.
    pub(super) fn parts(&self) -> (&str, &str) {
        let (params, name) = self.text.split_at(self.name_at);
        (name, params)
    }
}

pub(super) fn typed_call<T: 'static>(
    handle: &Arc<Handle>,
    pin: Option<&'static PinnedTool>,
    named: Result<Named, Error>,
    output: fn(CallToolResult) -> serde_json::Result<T>,
) -> Call<T> {
    Call::new(handle, Method::ToolsCall.name(), move |mut operation| async move {
        let named = named?;
        let (name, params) = named.parts();
        let result: CallToolResult = operation.call(Subject::Tool(name, pin), params).await?;
        if result.failed() {
            return Err(Error::ToolFailed(Box::new(result)));
        }
        output(result).map_err(|error| {
            Error::invalid_reply(format_args!("it does not fit the tool's output schema: {error}"))
        })
    })
}

impl Handle {
    pub(super) fn tools_list(self: &Arc<Self>) -> Call<Vec<Tool>> {
        Call::new(self, Method::ToolsList.name(), |mut operation| async move {
            let session = Arc::clone(&operation.session);
            let (mut tools, _) = session.relist::<ListToolsResult>(&mut operation).await?;
            operation.keep_usable_tools(&mut tools)?;
            Ok(tools)
        })
    }

    pub(super) fn tools_list_page(self: &Arc<Self>, cursor: Option<&str>) -> Call<ListToolsResult> {
        let cursor = cursor.map(str::to_owned);
        Call::new(self, Method::ToolsList.name(), |mut operation| async move {
            operation.tools_page(cursor.as_deref()).await
        })
    }

    pub(super) fn tools_call(self: &Arc<Self>, named: Result<Named, Error>) -> Call<CallToolResult> {
        Call::new(self, Method::ToolsCall.name(), |mut operation| async move {
            let named = named?;
            let (name, params) = named.parts();
            operation.call(Subject::Tool(name, None), params).await
        })
    }

    pub(super) fn prompts_list(self: &Arc<Self>) -> Call<Vec<Prompt>> {
        Call::new(self, Method::PromptsList.name(), |mut operation| async move {
            let session = Arc::clone(&operation.session);
            let (mut prompts, _) = session.relist::<ListPromptsResult>(&mut operation).await?;
            operation.keep_usable::<ListPromptsResult>(&mut prompts)?;
            Ok(prompts)
        })
    }

    pub(super) fn prompts_list_page(self: &Arc<Self>, cursor: Option<&str>) -> Call<ListPromptsResult> {
        self.page(cursor)
    }

    pub(super) fn prompts_get(
        self: &Arc<Self>,
        name: String,
        arguments: serde_json::Result<serde_json::Value>,
    ) -> Call<GetPromptResult> {
        Call::new(self, Method::PromptsGet.name(), |mut operation| async move {
            let arguments: Option<BTreeMap<String, Option<String>>> =
                arguments.and_then(serde_json::from_value).map_err(|error| {
                    Error::InvalidCall(format!("a prompt's arguments must be an object of strings: {error}"))
                })?;
            let given: BTreeMap<_, _> =
                arguments.into_iter().flatten().filter_map(|(key, value)| Some((key, value?))).collect();
            operation.call(Subject::Prompt(&name), Named::new(&name, &given)?.parts().1).await
        })
    }

    pub(super) fn resources_list(self: &Arc<Self>) -> Call<Vec<Resource>> {
        self.list::<ListResourcesResult>()
    }

    pub(super) fn resources_list_page(self: &Arc<Self>, cursor: Option<&str>) -> Call<ListResourcesResult> {
        self.page(cursor)
    }

    pub(super) fn templates_list(self: &Arc<Self>) -> Call<Vec<ResourceTemplate>> {
        self.list::<ListResourceTemplatesResult>()
    }

    pub(super) fn templates_list_page(
        self: &Arc<Self>,
        cursor: Option<&str>,
    ) -> Call<ListResourceTemplatesResult> {
        self.page(cursor)
    }

    fn list<P: Filtered + 'static>(self: &Arc<Self>) -> Call<Vec<P::Item>> {
        Call::new(self, P::METHOD.name(), |mut operation| async move {
            let mut items = operation.listing::<P>().await?.items;
            operation.keep_usable::<P>(&mut items)?;
            Ok(items)
        })
    }

    fn page<P: Filtered + 'static>(self: &Arc<Self>, cursor: Option<&str>) -> Call<P> {
        let cursor = cursor.map(str::to_owned);
        Call::new(self, P::METHOD.name(), |mut operation| async move {
            operation.usable_page(cursor.as_deref()).await
        })
    }

    pub(super) fn resources_read(self: &Arc<Self>, uri: String) -> Call<ReadResourceResult> {
        Call::new(self, Method::ResourcesRead.name(), |mut operation| async move {
            operation.call(Subject::Resource(Method::ResourcesRead, &uri), &uri_params(&uri)).await
        })
    }

    pub(super) fn resources_subscribe(self: &Arc<Self>, uri: String) -> Call<Subscription<ResourceUpdated>> {
        // A part of the resource may be one that the policy does not allow.
        let decode = |event, operation: &Operation| {
            parse(event, operation).filter(|update: &ResourceUpdated| {
                operation.with_gate(|gate| gate.resource(&update.uri)).is_ok()
            })
        };
        Call::new(self, Method::Subscribe.name(), move |operation| async move {
            Ok(Subscription::new(
                Feed::open(operation, Method::ResourceUpdated, Topic::Resource(uri)).await?,
                decode,
            ))
        })
    }

    pub(super) fn list_changed(self: &Arc<Self>, method: Method) -> Call<Subscription<ListChanged>> {
        Call::new(self, Method::Listen.name(), move |operation| async move {
            Ok(Subscription::new(Feed::open(operation, method, Topic::Every(method)).await?, parse))
        })
    }

    pub(super) fn complete(self: &Arc<Self>, mut params: CompleteParams) -> Call<Completion> {
        Call::new(self, Method::Complete.name(), |mut operation| async move {
            if !params.extra.is_empty() {
                return Err(Error::InvalidCall(
                    "the policy cannot judge unknown parameters; leave `extra` empty".to_owned(),
                ));
            }
            params.shape(operation.session.state().revision);
            let result: CompleteResult =
                operation.call(Subject::Complete(&params.reference), RawJson::of(&params).as_str()).await?;
            Ok(result.completion)
        })
    }

    pub(super) fn set_level(self: &Arc<Self>, level: LogLevel) -> Call<()> {
        Call::new(self, Method::SetLevel.name(), move |mut operation| async move {
            operation.with_gate(|gate| gate.capability(Role::Server, Logging::NAME))?;
            if operation.session.state().revision.has_handshake() {
                let params = Members::text(32, |params| _ = params.value("level", &level));
                operation.exchange(Subject::Method(Method::SetLevel), &[&params]).await?;
            }
            operation.session.amend(|state| state.log_level = Some(level));
            Ok(())
        })
    }

    pub(super) fn ping(self: &Arc<Self>) -> Call<()> {
        Call::new(self, Method::Ping.name(), |mut operation| async move {
            operation.exchange(Subject::Method(Method::Ping), &[]).await.map(drop)
        })
    }

    pub(super) fn elicitation_complete(self: &Arc<Self>) -> Subscription<String> {
        #[derive(serde::Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Params {
            elicitation_id: String,
        }
        let decode = |event, operation: &Operation| {
            parse(event, operation).map(|params: Params| params.elicitation_id)
        };
        Subscription::new(
            Feed::passive(Operation::of(self), Topic::Every(Method::ElicitationComplete)),
            decode,
        )
    }

    pub(super) fn notify(
        self: &Arc<Self>,
        method: &'static str,
        needs: Vec<Requirement>,
        params: Result<String, String>,
    ) -> Call<()> {
        Call::new(self, method, move |mut operation| async move {
            operation.notify(Subject::Extension(method, &needs), &params.map_err(Error::InvalidCall)?).await
        })
    }
}
