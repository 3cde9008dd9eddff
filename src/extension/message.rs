//! Writes and reads an extension's messages.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::ExtensionNotification;
use crate::negotiation::Requirement;

/// The handler of an extension's notification, with the capability that the notification needs.
pub(crate) type Listener = (Vec<Requirement>, Arc<dyn Fn(&str) + Send + Sync>);

/// The members that the protocol itself puts into parameters and results.
const PROTOCOL_MEMBERS: [&str; 2] = ["_meta", "resultType"];

/// An extension's parameters or result as a JSON object, or why it is none. A unit is `{}`.
pub(crate) fn params(message: &impl Serialize) -> Result<String, String> {
    match serde_json::to_value(message).map_err(|error| error.to_string())? {
        Value::Null => Ok("{}".to_owned()),
        Value::Object(object) => match PROTOCOL_MEMBERS.iter().find(|key| object.contains_key(**key)) {
            Some(key) => {
                Err(format!("an extension's message cannot have a field `{key}`, which the library sets"))
            }
            None => Ok(Value::Object(object).to_string()),
        },
        _ => Err("an extension's message must serialize as a JSON object".to_owned()),
    }
}

/// The reverse of [`params`], so that a type that denies unknown fields can be read.
pub(crate) fn parse<T: DeserializeOwned>(json: &str) -> serde_json::Result<T> {
    let mut object: crate::protocol::Object = serde_json::from_str(json)?;
    object.retain(|key, _| !PROTOCOL_MEMBERS.contains(&key.as_str()));
    let is_empty = object.is_empty();
    serde_json::from_value(object.into())
        .or_else(|error| if is_empty { serde_json::from_str("null").map_err(|_| error) } else { Err(error) })
}

/// A panic in `handler` is caught, since it runs on the task that reads the connection.
pub(crate) fn listener<N: ExtensionNotification>(handler: impl Fn(N) + Send + Sync + 'static) -> Listener {
    let listen = move |params: &str| {
        if !matches!(catch_unwind(AssertUnwindSafe(|| parse(params).map(&handler))), Ok(Ok(()))) {
            tracing::warn!(
                method = N::METHOD.as_str(),
                "a notification was malformed, or its handler panicked"
            );
        }
    };
    (Requirement::of::<N::Capability>(), Arc::new(listen))
}
