//! Requests that have no typed method. They pass the same gate.

use serde::Serialize;
use serde_json::Value;

use super::operation::{Operation, Subject};
use super::{Call, Client};
use crate::Error;
use crate::protocol::method::Method;
use crate::protocol::{
    CompleteParams, ListPromptsResult, ListResourceTemplatesResult, ListResourcesResult, Object, RawJson,
};

impl<S, V> Client<S, V> {
    /// Sends any request, with no help from the compiler. It is for proxies and for experiments.
    ///
    /// The capability, the revision and the policy are still checked, at run time, and listings are
    /// still filtered. A method that the specification does not have is sent only under a policy
    /// that restricts nothing. The handshake, notifications and `subscriptions/listen` belong to the
    /// library, and are refused.
    pub fn request_raw(&self, method: &str, params: Value) -> Call<Value> {
        let name = method.to_owned();
        Call::new(
            &self.handle,
            name.clone(),
            |mut operation| async move { operation.raw(&name, params).await },
        )
    }
}

impl Operation {
    async fn raw(&mut self, name: &str, params: Value) -> Result<Value, Error> {
        let invalid = |cause: &dyn std::fmt::Display| Error::InvalidCall(format!("`{name}` {cause}"));
        let mut params: Object = match params {
            Value::Null => Object::new(),
            Value::Object(params) => params,
            _ => return Err(invalid(&"needs parameters that are an object")),
        };
        if let Some(Value::Object(meta)) = params.remove("_meta") {
            self.meta
                .extend(meta.into_iter().filter(|(key, _)| !crate::protocol::meta_key::is_reserved(key)));
        }
        let Some(method) = Method::parse(name) else {
            return self.call(Subject::Unknown(name), RawJson::of(&params).as_str()).await;
        };
        // Some servers match keys in any case of letters, so `Name` could overrule the `name` that we checked.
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
            _ => return Err(invalid(&"is not a request that an application sends")),
        };
        if let Some(key) = params.keys().find(|key| !known.contains(&key.as_str())) {
            return Err(invalid(&format_args!(
                "cannot be sent with the parameter `{key}`, which the policy cannot judge"
            )));
        }
        let text = |key| params.get(key).and_then(Value::as_str);
        let required = |key| text(key).ok_or_else(|| invalid(&format_args!("needs a string `{key}`")));
        let (cursor, json) = (text("cursor"), RawJson::of(&params));
        let subject = match method {
            Method::ToolsList => return value(&self.tools_page(cursor).await?),
            Method::PromptsList => return value(&self.usable_page::<ListPromptsResult>(cursor).await?),
            Method::ResourcesList => return value(&self.usable_page::<ListResourcesResult>(cursor).await?),
            Method::TemplatesList => {
                return value(&self.usable_page::<ListResourceTemplatesResult>(cursor).await?);
            }
            Method::Complete => {
                // Written anew, so that nothing but what was checked is in the reference.
                let params: CompleteParams =
                    json.parse().map_err(|error| invalid(&format_args!("has wrong parameters: {error}")))?;
                return self.call(Subject::Complete(&params.reference), RawJson::of(&params).as_str()).await;
            }
            Method::ToolsCall => Subject::Tool(required("name")?, None),
            Method::PromptsGet => Subject::Prompt(required("name")?),
            Method::ResourcesRead | Method::Subscribe | Method::Unsubscribe => {
                Subject::Resource(method, required("uri")?)
            }
            _ => {
                self.for_task = known.contains(&"taskId");
                Subject::Method(method)
            }
        };
        self.call(subject, json.as_str()).await
    }
}

fn value(page: &impl Serialize) -> Result<Value, Error> {
    serde_json::to_value(page).map_err(Error::invalid_reply)
}
