//! The work behind the client's methods, apart from calling a tool.
//!
//! Each is `#[inline]`, so that a program compiles only those that it calls. Nearly all programs list tools.

use serde_json::Value;

use super::call::{Call, Operation};
use crate::capability::marker::PinnedTool;
use crate::caps::Logging;
use crate::client::catalog::{self, Filtered, drift_for, keep_usable, read_page};
use crate::client::handle::Handle;
use crate::client::request::{Sender, single_param};
use crate::client::session::Era;
use crate::client::subscription::{Event, Feed, ListChanged, Subscription, Topic, decode_params};
use crate::error::Error;
use crate::negotiation::{Drift, Message, Record, Requirement};
use crate::policy::Listable;
use crate::protocol::method::Method;
use crate::protocol::{
    CompleteParams, CompleteResult, Completion, GetPromptResult, ListPromptsResult,
    ListResourceTemplatesResult, ListResourcesResult, ListToolsResult, LogLevel, LogMessage, Object, Prompt,
    ReadResourceResult, Resource, ResourceTemplate, ResourceUpdated, Shape, Tool,
};
use crate::{Capability, Role};

pub(super) fn tools_list(handle: &Handle) -> Call<Vec<Tool>> {
    Call::new(handle, Method::ToolsList.name(), |Operation { catalog, mut sender }| async move {
        let (mut tools, _) = catalog.relist::<ListToolsResult>(&mut sender).await?;
        keep_usable::<ListToolsResult>(&sender, &mut tools).map(|()| tools)
    })
}

#[inline]
pub(super) fn tools_list_page(handle: &Handle, cursor: Option<&str>) -> Call<ListToolsResult> {
    page(handle, cursor)
}

#[inline]
pub(super) fn prompts_list(handle: &Handle) -> Call<Vec<Prompt>> {
    Call::new(handle, Method::PromptsList.name(), |Operation { catalog, mut sender }| async move {
        let (mut prompts, _) = catalog.relist::<ListPromptsResult>(&mut sender).await?;
        keep_usable::<ListPromptsResult>(&sender, &mut prompts).map(|()| prompts)
    })
}

#[inline]
pub(super) fn prompts_list_page(handle: &Handle, cursor: Option<&str>) -> Call<ListPromptsResult> {
    page(handle, cursor)
}

#[inline]
pub(super) fn prompts_get(
    handle: &Handle,
    name: String,
    arguments: serde_json::Result<Value>,
    pin: Option<&'static PinnedTool>,
) -> Call<GetPromptResult> {
    Call::new(handle, Method::PromptsGet.name(), move |mut operation| async move {
        let arguments = prompt_arguments(arguments)?;
        operation.call(Message::Prompt { name: &name, arguments: Some(&arguments), pin }, "").await
    })
}

/// A prompt's arguments as the wire has them: a JSON object of strings. A number or a boolean is
/// written as its text, and a `null` is left out.
fn prompt_arguments(arguments: serde_json::Result<Value>) -> Result<String, Error> {
    let invalid = |cause: &dyn std::fmt::Display| {
        Error::InvalidCall(format!(
            "a prompt's arguments must be an object of strings, numbers and booleans: {cause}"
        ))
    };
    let arguments: Option<Object> =
        arguments.and_then(serde_json::from_value).map_err(|error| invalid(&error))?;
    let mut strings = Object::new();
    for (name, value) in arguments.into_iter().flatten() {
        let text = match value {
            Value::Null => continue,
            Value::String(text) => text,
            Value::Bool(_) | Value::Number(_) => value.to_string(),
            Value::Array(_) | Value::Object(_) => {
                return Err(invalid(&format_args!("`{name}` is none of these")));
            }
        };
        strings.insert(name, text.into());
    }
    Ok(Value::Object(strings).to_string())
}

#[inline]
pub(super) fn resources_list(handle: &Handle) -> Call<Vec<Resource>> {
    Call::new(handle, Method::ResourcesList.name(), |mut operation| async move {
        operation.catch_up(Method::ResourcesList).await?;
        let mut items =
            operation.catalog.read_list::<ListResourcesResult>(&mut operation.sender).await?.items;
        keep_usable::<ListResourcesResult>(&operation.sender, &mut items).map(|()| items)
    })
}

#[inline]
pub(super) fn resources_list_page(handle: &Handle, cursor: Option<&str>) -> Call<ListResourcesResult> {
    let cursor = cursor.map(str::to_owned);
    Call::new(handle, Method::ResourcesList.name(), |mut operation| async move {
        usable_resources(&mut operation, cursor.as_deref()).await
    })
}

/// One page of resources, with only what the handle may read.
pub(super) async fn usable_resources(
    operation: &mut Operation,
    cursor: Option<&str>,
) -> Result<ListResourcesResult, Error> {
    operation.catch_up(Method::ResourcesList).await?;
    let mut page: ListResourcesResult = read_page(&mut operation.sender, cursor).await?;
    keep_usable::<ListResourcesResult>(&operation.sender, &mut page.resources).map(|()| page)
}

#[inline]
pub(super) fn templates_list(handle: &Handle) -> Call<Vec<ResourceTemplate>> {
    Call::new(handle, Method::TemplatesList.name(), |mut operation| async move {
        operation.catch_up(Method::TemplatesList).await?;
        let (mut templates, _) =
            operation.catalog.relist::<ListResourceTemplatesResult>(&mut operation.sender).await?;
        keep_usable::<ListResourceTemplatesResult>(&operation.sender, &mut templates).map(|()| templates)
    })
}

#[inline]
pub(super) fn templates_list_page(
    handle: &Handle,
    cursor: Option<&str>,
) -> Call<ListResourceTemplatesResult> {
    page(handle, cursor)
}

fn page<P: Filtered<Item: Listable> + 'static>(handle: &Handle, cursor: Option<&str>) -> Call<P> {
    let cursor = cursor.map(str::to_owned);
    Call::new(handle, P::METHOD.name(), |Operation { catalog, mut sender }| async move {
        catalog.page(&mut sender, cursor.as_deref()).await
    })
}

#[inline]
pub(super) fn resources_read(handle: &Handle, uri: String) -> Call<ReadResourceResult> {
    Call::new(handle, Method::ResourcesRead.name(), |mut operation| async move {
        operation.call(Message::Resource(Method::ResourcesRead, &uri), "").await
    })
}

#[inline]
pub(super) fn resources_subscribe(handle: &Handle, uri: String) -> Call<Subscription<ResourceUpdated>> {
    // An update may name a part of the resource that the policy does not allow.
    let decode = |event, sender: &Sender| {
        let is_allowed = |uri| sender.with_gate(|gate, _| gate.effective().resource(uri).is_ok());
        let update: ResourceUpdated = decode_params(event, sender)?;
        is_allowed(&update.uri).then_some(update)
    };
    Call::new(handle, Method::Subscribe.name(), move |operation| async move {
        Ok(Subscription::new(
            operation.subscribe(Method::ResourceUpdated, Topic::Resource(uri)).await?,
            decode,
        ))
    })
}

#[inline]
pub(super) fn list_changed(handle: &Handle, notification: Method) -> Call<Subscription<ListChanged>> {
    Call::new(handle, Method::Listen.name(), move |operation| async move {
        Ok(Subscription::new(
            operation.subscribe(notification, Topic::Every(notification)).await?,
            decode_params,
        ))
    })
}

#[inline]
pub(super) fn complete(handle: &Handle, params: CompleteParams) -> Call<Completion> {
    Call::new(handle, Method::Complete.name(), |mut operation| async move {
        Ok(usable_completions(&mut operation, params).await?.completion)
    })
}

/// Asks for completions, and keeps those that lead to a URI that the handle may read.
pub(super) async fn usable_completions(
    operation: &mut Operation,
    mut params: CompleteParams,
) -> Result<CompleteResult, Error> {
    if !params.extra.is_empty() {
        return Err(Error::InvalidCall(
            "the policy cannot judge unknown parameters; leave `extra` empty".to_owned(),
        ));
    }
    params.shape(operation.sender.session.state().revision);
    let mut result: CompleteResult = operation.call(Message::Complete(&params), "").await?;
    let Completion { values, total, .. } = &mut result.completion;
    let received = values.len();
    operation
        .sender
        .with_gate(|gate, _| values.retain(|value| gate.effective().shows_completion(&params, value)));
    // The server's total counts the values that are hidden.
    total.take_if(|_| values.len() < received);
    Ok(result)
}

#[inline]
pub(super) fn set_level(handle: &Handle, level: LogLevel) -> Call<()> {
    Call::new(handle, Method::SetLevel.name(), move |mut operation| async move {
        let era = operation.sender.with_gate(|gate, state| {
            gate.check_revision()?;
            gate.effective().capability(Role::Server, Logging::NAME).map(|()| state.era.clone())
        })?;
        if matches!(era, Era::Handshake) {
            operation.send(Message::Plain(Method::SetLevel), &single_param("level", &level)).await?;
        }
        operation.sender.session.update(|state| state.log_level = Some(level));
        Ok(())
    })
}

#[inline]
pub(super) fn logging_messages(handle: &Handle) -> Subscription<LogMessage> {
    Subscription::new(passive_feed(handle, Topic::Every(Method::Log)), decode_params)
}

#[inline]
pub(super) fn ping(handle: &Handle) -> Call<()> {
    Call::new(handle, Method::Ping.name(), |mut operation| async move {
        operation.send(Message::Plain(Method::Ping), "").await
    })
}

#[inline]
pub(super) fn elicitation_complete(handle: &Handle) -> Subscription<String> {
    #[derive(serde::Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Params {
        elicitation_id: String,
    }
    let decode =
        |event, sender: &Sender| decode_params(event, sender).map(|params: Params| params.elicitation_id);
    Subscription::new(passive_feed(handle, Topic::Every(Method::ElicitationComplete)), decode)
}

/// An extension's notification. `params` is its JSON text, or why it has none.
#[inline]
pub(super) fn notify(
    handle: &Handle,
    method: &'static str,
    needs: Vec<Requirement>,
    params: Result<String, String>,
) -> Call<()> {
    Call::new(handle, method, move |Operation { catalog, mut sender }| async move {
        let (message, params) = (Message::Extension(method, &needs), params.map_err(Error::InvalidCall)?);
        catalog.catch_up(&mut sender, message).await?;
        sender.notify(message, &params).await
    })
}

#[inline]
pub(super) fn drift(handle: &Handle) -> Subscription<Drift> {
    let decode = |event, sender: &Sender| match event {
        Event::Drift(drift) => Some(drift_for(sender, *drift)),
        Event::Json(_) => None,
    };
    Subscription::new(passive_feed(handle, Topic::Drift), decode)
}

#[inline]
pub(super) fn recheck(handle: &Handle) -> Call<Vec<Drift>> {
    Call::new(handle, Method::ToolsList.name(), |Operation { catalog, sender }| async move {
        Ok(catalog.recheck().await?.into_iter().map(|drift| drift_for(&sender, drift)).collect())
    })
}

#[inline]
pub(super) fn survey(handle: &Handle) -> Call<Record> {
    Call::new(handle, Method::PromptsList.name(), |operation| async move {
        catalog::survey(&operation.catalog).await
    })
}

fn passive_feed(handle: &Handle, topic: Topic) -> Feed {
    Feed::passive(&handle.connection.router, handle.sender(), topic)
}
