//! One request while its handler runs. Each message that a handler causes passes the gate here.

use std::borrow::Cow;
use std::sync::{Arc, Mutex};

use serde::Deserialize;

use super::builder::Core;
use super::context::Sending;
use super::input::{Inputs, unique_page_id};
use super::session::{ClientView, Origin};
use super::{HandlerError, InputError};
use crate::Role;
use crate::connection::{Cursor, Incoming, Members, lock, text, unless_null, write_notification};
use crate::negotiation::Requirement;
use crate::protocol::method::Method;
use crate::protocol::{
    ElicitUrlParams, LogLevel, LogMessage, Object, Progress, RawJson, RpcError, Shape, meta_key,
};

pub(super) struct Request {
    pub core: Arc<Core>,
    pub client: Arc<ClientView>,
    pub incoming: Arc<Incoming>,
    pub origin: Origin,
    pub method: Option<Method>,
    pub params: String,
    pub progress_token: Option<String>,
    /// From 2026-07-28 the level comes with the request. Before, it is the session's.
    pub log_level: Option<LogLevel>,
    pub last_progress: Mutex<f64>,
    pub inputs: Mutex<Inputs>,
}

/// The parameters that the library itself reads, each still as text: an extension's request may
/// have the same names with other types.
#[derive(Default)]
pub(super) struct Params<'a> {
    pub name: Option<&'a str>,
    pub uri: Option<&'a str>,
    pub arguments: Option<&'a str>,
    pub cursor: Option<&'a str>,
    pub level: Option<&'a str>,
    pub notifications: Option<&'a str>,
    pub input_responses: Option<&'a str>,
    pub request_state: Option<&'a str>,
    pub meta: Meta<'a>,
}

#[derive(Default, Clone, Copy)]
pub(super) struct Meta<'a> {
    pub version: Option<&'a str>,
    pub capabilities: Option<&'a str>,
    pub info: Option<&'a str>,
    pub log_level: Option<&'a str>,
    pub progress_token: Option<&'a str>,
}

/// The string that a parameter must be.
pub(super) fn required_text<'a>(value: Option<&'a str>, name: &str) -> Result<Cow<'a, str>, RpcError> {
    value.and_then(text).ok_or_else(|| RpcError::invalid_params(format_args!("`{name}` must be a string")))
}

impl<'a> Params<'a> {
    pub(super) fn parse(json: &'a str) -> Result<Self, RpcError> {
        let mut meta = Meta::default();
        let read = |key: &str, cursor: &mut Cursor<'a>| match key {
            "_meta" if cursor.rest().starts_with('{') => {
                Meta::read(cursor).map(|read| meta = read).and(Some(""))
            }
            "_meta" => cursor.value().filter(|json| matches!(*json, "null" | "[]")),
            _ => cursor.value(),
        };
        let keys = [
            "name",
            "arguments",
            "_meta",
            "uri",
            "cursor",
            "level",
            "notifications",
            "inputResponses",
            "requestState",
        ];
        let found = Cursor::new(json).object(keys, read).ok_or_else(|| {
            RpcError::invalid_params("`_meta` must be an object, and no key may be given twice")
        })?;
        let [name, arguments, _, uri, cursor, level, notifications, input_responses, request_state] =
            found.map(unless_null);
        Ok(Params {
            name,
            uri,
            arguments,
            cursor,
            level,
            notifications,
            input_responses,
            request_state,
            meta,
        })
    }

    /// PHP writes an empty object as `[]`.
    pub(super) fn arguments(&self) -> &str {
        self.arguments.filter(|json| *json != "[]").unwrap_or("{}")
    }
}

impl<'a> Meta<'a> {
    fn read(cursor: &mut Cursor<'a>) -> Option<Self> {
        use meta_key::{CLIENT_CAPABILITIES, CLIENT_INFO, LOG_LEVEL, PROTOCOL_VERSION};
        let keys = [PROTOCOL_VERSION, CLIENT_CAPABILITIES, CLIENT_INFO, LOG_LEVEL, "progressToken"];
        let [version, capabilities, info, log_level, progress_token] =
            cursor.object(keys, |_, cursor| cursor.value())?.map(unless_null);
        Some(Meta { version, capabilities, info, log_level, progress_token })
    }
}

impl Request {
    pub(super) fn parsed(&self) -> Params<'_> {
        Params::parse(&self.params).unwrap_or_default()
    }

    /// The name or the URI that the request is about.
    pub(super) fn subject(&self) -> Cow<'_, str> {
        let params = self.parsed();
        let subject = if self.method == Some(Method::ResourcesRead) { params.uri } else { params.name };
        subject.and_then(text).unwrap_or_default()
    }

    pub(super) fn meta(&self) -> Object {
        #[derive(Deserialize)]
        struct WithMeta {
            #[serde(rename = "_meta")]
            meta: Object,
        }
        serde_json::from_str(&self.params).map(|WithMeta { meta }| meta).unwrap_or_default()
    }

    /// Sends a notification that belongs to this request, if `params` gives one once there is room.
    fn notify(
        self: &Arc<Self>,
        method: &'static str,
        params: impl FnOnce(&Self) -> Option<String> + Send + 'static,
    ) -> Sending {
        let request = Arc::clone(self);
        Sending(Box::pin(async move {
            let outbox = &request.incoming.outbox;
            outbox.room().await;
            // A handler that only ever reports must still let the connection run.
            tokio::task::coop::consume_budget().await;
            let passes = Method::parse(method)
                .is_none_or(|method| request.client.gate().method(method, Role::Server).is_ok());
            if let Some(params) = params(&request).filter(|_| passes && !request.incoming.is_over()) {
                outbox.push(|bytes| write_notification(bytes, method, |members| _ = members.merge(&params)));
            }
        }))
    }

    pub(super) fn progress(self: &Arc<Self>, mut report: Progress) -> Sending {
        self.notify(Method::Progress.name(), move |request| {
            let (token, mut last) = (request.progress_token.as_ref()?, lock(&request.last_progress));
            *last = Some(report.progress).filter(|progress| progress.is_finite() && progress > &last)?;
            report.total.take_if(|total| !total.is_finite());
            report.shape(request.client.revision);
            Some(Members::text(128, |params| {
                _ = params.raw("progressToken", token).merge(RawJson::of(&report).as_str())
            }))
        })
    }

    pub(super) fn log(self: &Arc<Self>, message: LogMessage) -> Sending {
        self.notify(Method::Log.name(), move |request| {
            let least = if request.client.revision.has_handshake() {
                *lock(&request.client.log_level)
            } else {
                request.log_level?
            };
            (message.level >= least).then(|| RawJson::of(&message).to_string())
        })
    }

    pub(super) fn notify_extension(
        self: &Arc<Self>,
        method: &'static str,
        needs: Vec<Requirement>,
        params: Result<String, String>,
    ) -> Sending<Result<(), HandlerError>> {
        let request = Arc::clone(self);
        Sending(Box::pin(async move {
            needs.iter().try_for_each(|need| request.client.gate().requirement(need))?;
            let params = params.map_err(HandlerError::msg)?;
            request.notify(method, |_| Some(params)).await;
            Ok(())
        }))
    }

    pub(super) fn ping(self: &Arc<Self>) -> Sending<Result<(), InputError>> {
        let request = Arc::clone(self);
        Sending(Box::pin(async move { request.ask_now(Method::Ping, "{}").answer().await.map(drop) }))
    }

    pub(super) fn url_elicitation_required(&self, mut pages: Vec<ElicitUrlParams>) -> HandlerError {
        for page in &mut pages {
            page.elicitation_id.get_or_insert_with(unique_page_id);
        }
        pages.shape(self.client.revision);
        let error = RpcError::new(
            RpcError::URL_ELICITATION_REQUIRED,
            "the user must visit a page before this can be done",
        );
        error.data(serde_json::json!({"elicitations": pages})).into()
    }

    pub(super) fn elicitation_complete(&self, id: &str) {
        let method = Method::ElicitationComplete;
        if self.client.gate().method(method, Role::Server).is_ok() {
            self.incoming.open_outbox().push_notice(|bytes| {
                write_notification(bytes, method.name(), |params| _ = params.value("elicitationId", id))
            });
        }
    }
}
