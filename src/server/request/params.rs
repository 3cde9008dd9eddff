//! Splits a request's parameters without copying them.

use std::borrow::Cow;

use crate::json::{Cursor, string_value, unless_null};
use crate::protocol::digest_check::IF_MATCH;
use crate::protocol::method::Method;
use crate::protocol::{LogLevel, Object, RpcError, meta_key};
use crate::revision::Revision;

/// A request as it arrived. It borrows from the transport's buffer.
pub(crate) struct ParsedRequest<'a> {
    /// The name of its method.
    pub name: &'a str,
    /// `None` unless it is a method of the specification.
    pub method: Option<Method>,
    /// All of its parameters, as JSON text.
    pub json: &'a str,
    pub params: Params<'a>,
}

/// The parameters that the library itself reads. Each stays JSON text until it is needed, because an
/// extension's request may use the same names for other types.
#[derive(Default)]
pub(crate) struct Params<'a> {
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

/// The members of `_meta` that the library reads, each as JSON text.
#[derive(Default, Clone, Copy)]
pub(crate) struct Meta<'a> {
    pub version: Option<&'a str>,
    pub capabilities: Option<&'a str>,
    pub info: Option<&'a str>,
    pub log_level: Option<&'a str>,
    pub progress_token: Option<&'a str>,
    /// The digests of the definitions that a call accepts.
    pub if_match: Option<&'a str>,
}

impl<'a> ParsedRequest<'a> {
    pub(crate) fn parse(name: &'a str, json: &'a str) -> Result<Self, RpcError> {
        Ok(ParsedRequest { name, method: Method::parse(name), json, params: Params::parse(json)? })
    }
}

impl<'a> Params<'a> {
    /// `json` is known to be valid JSON, since the reader has checked the whole message.
    pub(crate) fn parse(json: &'a str) -> Result<Self, RpcError> {
        let mut meta = Meta::default();
        let read = |key: &str, cursor: &mut Cursor<'a>| match key {
            "_meta" if cursor.rest().starts_with('{') => {
                Meta::read(cursor).map(|read| meta = read).and(Some(""))
            }
            "_meta" => cursor.value_unchecked().filter(|json| matches!(*json, "null" | "[]")),
            _ => cursor.value_unchecked(),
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

    /// The arguments, or `{}` if there are none. PHP writes an empty object as `[]`, so that counts as none.
    pub(crate) fn arguments(&self) -> &str {
        self.arguments.filter(|json| *json != "[]").unwrap_or("{}")
    }
}

impl<'a> Meta<'a> {
    /// The client's protocol version, capabilities and info, each as JSON text.
    pub(crate) fn client_description(&self) -> [&'a str; 3] {
        [self.version, self.capabilities, self.info].map(|member| member.unwrap_or("null"))
    }

    /// Whether it names a protocol version that is not one of the handshake era. It may be unknown.
    pub(crate) fn names_stateless_version(&self) -> bool {
        let is_of_handshake = |date: Cow<'_, str>| {
            Revision::ALL.iter().any(|known| known.has_handshake() && known.as_str() == date)
        };
        self.version.is_some_and(|version| !string_value(version).is_some_and(is_of_handshake))
    }

    fn read(cursor: &mut Cursor<'a>) -> Option<Self> {
        use meta_key::{CLIENT_CAPABILITIES, CLIENT_INFO, LOG_LEVEL, PROTOCOL_VERSION};
        let keys = [PROTOCOL_VERSION, CLIENT_CAPABILITIES, CLIENT_INFO, LOG_LEVEL, "progressToken", IF_MATCH];
        let [version, capabilities, info, log_level, progress_token, if_match] =
            cursor.object(keys, |_, cursor| cursor.value_unchecked())?.map(unless_null);
        Some(Meta { version, capabilities, info, log_level, progress_token, if_match })
    }
}

/// Reads the parameter `name`, which must be a string. `json` is its value.
pub(crate) fn required_string<'a>(json: Option<&'a str>, name: &str) -> Result<Cow<'a, str>, RpcError> {
    json.and_then(string_value)
        .ok_or_else(|| RpcError::invalid_params(format_args!("`{name}` must be a string")))
}

/// All of the `_meta` in the parameters `json`.
pub(crate) fn parse_meta(json: &str) -> Object {
    #[derive(serde::Deserialize)]
    struct WithMeta {
        #[serde(rename = "_meta")]
        meta: Object,
    }
    serde_json::from_str(json).map(|WithMeta { meta }| meta).unwrap_or_default()
}

pub(crate) fn parse_log_level(json: &str) -> Result<LogLevel, RpcError> {
    serde_json::from_str(json).map_err(|_| {
        RpcError::invalid_params("a log level is a name of syslog's, from `debug` to `emergency`")
    })
}
