//! Requests that are given as a method's name and JSON. They take the same paths as the typed ones.
//!
//! [`request`] is `#[inline]`, so that only a program that calls it compiles this.

use serde::Serialize;
use serde_json::Value;

use super::call::{Call, Operation};
use super::requests::{usable_completions, usable_resources};
use crate::client::handle::Handle;
use crate::client::subscription::Topic;
use crate::error::Error;
use crate::negotiation::{Message, TaskSystemKind};
use crate::policy::{Item, ItemKind};
use crate::protocol::method::Method;
use crate::protocol::{
    ListPromptsResult, ListResourceTemplatesResult, ListToolsResult, Object, RawJson, meta_key,
};

#[inline]
pub(super) fn request(handle: &Handle, method: &str, params: Value) -> Call<Value> {
    let name = method.to_owned();
    Call::new(handle, name.clone(), |mut operation| async move {
        let mut params = match params {
            Value::Null => Object::new(),
            Value::Object(params) => params,
            _ => return Err(invalid(&name, "needs parameters that are an object")),
        };
        if let Some(Value::Object(meta)) = params.remove("_meta") {
            operation.sender.meta.extend(meta.into_iter().filter(|(key, _)| !meta_key::is_reserved(key)));
        }
        match Method::parse(&name) {
            Some(method) => core_request(&mut operation, method, params).await,
            None => operation.call(Message::Unknown(&name), RawJson::of(&params).as_str()).await,
        }
    })
}

async fn core_request(operation: &mut Operation, method: Method, mut params: Object) -> Result<Value, Error> {
    check_keys(method, &params)?;
    let cursor = params.get("cursor").and_then(Value::as_str);
    let Operation { catalog, sender } = operation;
    match method {
        Method::ToolsList => to_value(&catalog.page::<ListToolsResult>(sender, cursor).await?),
        Method::PromptsList => to_value(&catalog.page::<ListPromptsResult>(sender, cursor).await?),
        Method::TemplatesList => {
            to_value(&catalog.page::<ListResourceTemplatesResult>(sender, cursor).await?)
        }
        Method::ResourcesList => to_value(&usable_resources(operation, cursor).await?),
        Method::Complete => {
            // Parsed and written again, so that the reference holds nothing but what the gate judges.
            let wrong = |error| invalid(method.name(), format_args!("has wrong parameters: {error}"));
            to_value(&usable_completions(operation, RawJson::of(&params).parse().map_err(wrong)?).await?)
        }
        Method::SetLevel => {
            let result = operation.call(Message::Plain(method), RawJson::of(&params).as_str()).await?;
            // The session keeps the level, to set it again after a new negotiation.
            if let Some(Ok(level)) = params.remove("level").map(serde_json::from_value) {
                operation.sender.session.update(|state| state.log_level = Some(level));
            }
            Ok(result)
        }
        Method::Discover => discover(operation).await,
        _ => match method.item_key() {
            Some(key) => request_about_item(operation, method, key, params).await,
            None => operation.call(Message::Plain(method), RawJson::of(&params).as_str()).await,
        },
    }
}

/// Under a lock, the result of `server/discover` shows the approved instructions or none.
async fn discover(operation: &mut Operation) -> Result<Value, Error> {
    let mut result: Value = operation.call(Message::Plain(Method::Discover), "{}").await?;
    if let Value::Object(fields) = &mut result
        && let Some(given) = fields.remove("instructions")
    {
        operation.sender.with_gate(|gate, _| {
            let pins = gate.effective().pins(ItemKind::Instructions, Item::INSTRUCTIONS, None);
            let shown = pins.approved_instructions(given.as_str());
            fields.extend(shown.map(|text| ("instructions".to_owned(), text.into())));
        });
    }
    Ok(result)
}

/// A request whose parameter `key` names a tool, a prompt, a resource or a task.
async fn request_about_item(
    operation: &mut Operation,
    method: Method,
    key: &str,
    mut params: Object,
) -> Result<Value, Error> {
    let Some(Value::String(item)) = params.remove(key) else {
        return Err(invalid(method.name(), format_args!("needs a string `{key}`")));
    };
    let arguments = params.remove("arguments").map(RawJson::from);
    let arguments = arguments.as_ref().map(RawJson::as_str);
    let message = match method {
        Method::ToolsCall => Message::Tool { name: &item, arguments, pin: None, task: None },
        Method::PromptsGet => Message::Prompt { name: &item, arguments, pin: None },
        Method::Unsubscribe if operation.catalog.router.has(&Topic::Resource(item.clone())) => {
            return Err(invalid(method.name(), "would silence an open `Subscription`; drop that instead"));
        }
        Method::ResourcesRead | Method::Subscribe | Method::Unsubscribe => Message::Resource(method, &item),
        _ => Message::Task {
            method,
            id: &item,
            system: TaskSystemKind::of(operation.sender.session.state().revision),
        },
    };
    operation.call(message, RawJson::of(&params).as_str()).await
}

/// Refuses a parameter that the specification does not give this method. Some servers match keys
/// without regard to case, so `Name` could overrule the `name` that the gate judged.
fn check_keys(method: Method, params: &Object) -> Result<(), Error> {
    let known: &[&str] = match method {
        Method::ToolsCall | Method::PromptsGet => &["name", "arguments"],
        Method::ResourcesRead | Method::Subscribe | Method::Unsubscribe => &["uri"],
        Method::Complete => &["ref", "argument", "context"],
        Method::ToolsList
        | Method::PromptsList
        | Method::ResourcesList
        | Method::TemplatesList
        | Method::TasksList => &["cursor"],
        Method::TasksGet | Method::TasksCancel | Method::TasksResult => &["taskId"],
        Method::TasksUpdate => &["taskId", "inputResponses"],
        Method::SetLevel => &["level"],
        Method::Ping | Method::Discover => &[],
        _ => return Err(invalid(method.name(), "is not a request that an application sends")),
    };
    match params.keys().find(|key| !known.contains(&key.as_str())) {
        Some(key) => Err(invalid(
            method.name(),
            format_args!("cannot be sent with the parameter `{key}`, which the policy cannot judge"),
        )),
        None => Ok(()),
    }
}

fn invalid(method: &str, cause: impl std::fmt::Display) -> Error {
    Error::InvalidCall(format!("`{method}` {cause}"))
}

fn to_value(result: &impl Serialize) -> Result<Value, Error> {
    serde_json::to_value(result).map_err(Error::invalid_reply)
}
