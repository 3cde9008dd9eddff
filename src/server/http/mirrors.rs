//! Checks that the headers of a stateless request say what its body does, since a proxy may have
//! routed or authorized it by them.

use std::borrow::Cow;
use std::collections::HashMap;

use http::{HeaderMap, HeaderName};
use serde_json::value::RawValue;

use crate::connection::text;
use crate::protocol::method::Method;
use crate::protocol::{RpcError, Tool};
use crate::server::builder::Core;
use crate::server::entry::Entry;
use crate::server::request::Params;
use crate::text::Escaped;
use crate::transport::http::headers::{METHOD, Mirror, NAME, PROTOCOL_VERSION, decode, named_by};

/// A body without a revision is left to the negotiation, which has another error for it.
pub(super) fn check_version(headers: &HeaderMap, version: Option<&str>) -> Result<(), RpcError> {
    let Some(version) = version.and_then(text) else { return Ok(()) };
    check(headers, &PROTOCOL_VERSION, Some(&version))
}

/// For a message that need not have the header, but must not have a false one.
pub(super) fn check_method_if_named(headers: &HeaderMap, name: &str) -> Result<(), RpcError> {
    if headers.contains_key(METHOD) { check(headers, &METHOD, Some(name)) } else { Ok(()) }
}

pub(super) fn check_request(
    headers: &HeaderMap,
    core: &Core,
    name: &str,
    (json, params): (&str, &Params<'_>),
) -> Result<(), RpcError> {
    check(headers, &METHOD, Some(name))?;
    let method = Method::parse(name);
    let subject = match method.and_then(named_by) {
        Some("name") => params.name,
        Some("uri") => params.uri,
        Some(key) => member(json, key),
        None => return Ok(()),
    };
    // Without its subject the request fails anyway, with an error that says so.
    let Some(subject) = subject.and_then(text) else { return Ok(()) };
    check(headers, &NAME, Some(&subject))?;
    match method {
        Some(Method::ToolsCall) => check_arguments(headers, core, &subject, params.arguments()),
        _ => Ok(()),
    }
}

fn check_arguments(headers: &HeaderMap, core: &Core, tool: &str, arguments: &str) -> Result<(), RpcError> {
    let Some(entry) = core.shared.catalog().tools.get(tool).cloned() else { return Ok(()) };
    let mirrors = mirrors_of(&entry).map_err(RpcError::internal)?;
    mirrors.iter().try_for_each(|mirror| {
        let argument = mirror.text_in(arguments).map_err(mismatch)?;
        check(headers, &mirror.header, argument.as_deref()).or_else(|error| {
            // An integer is compared as a number, so `42.0` is `42`.
            let json = mirror.path.iter().try_fold(arguments, |json, key| member(json, key));
            let (number, sent) =
                (json.and_then(|json| json.parse::<f64>().ok()), sent(headers, &mirror.header)?);
            let is_equal =
                number.is_some() && number == sent.and_then(|sent| serde_json::from_str(&sent).ok());
            if is_equal { Ok(()) } else { Err(error) }
        })
    })
}

/// Clients leave such a tool out of their lists without telling the server, so its author is told here.
pub(super) fn warn_of_invalid_tools(core: &Core) {
    let tools: Vec<_> = core.shared.catalog().tools.values().cloned().collect();
    tools.iter().filter_map(|entry| mirrors_of(entry).err()).for_each(|fault| tracing::warn!("{fault}"));
}

fn mirrors_of(entry: &Entry<Tool>) -> Result<&[Mirror], String> {
    let Tool { name, input_schema, .. } = &entry.definition;
    let mirrors = entry.mirrors.get_or_init(|| Mirror::all_in(input_schema.as_str()));
    mirrors
        .as_deref()
        .map_err(|fault| format!("the tool `{}` is not valid over HTTP: {fault}", Escaped::new(name)))
}

/// `in_body` is `None` if the header must be absent.
fn check(headers: &HeaderMap, name: &HeaderName, in_body: Option<&str>) -> Result<(), RpcError> {
    let cause = match (sent(headers, name)?.as_deref(), in_body) {
        (sent, in_body) if sent == in_body => return Ok(()),
        (Some(sent), Some(in_body)) => {
            format!("says `{}`, but the body says `{}`", Escaped::new(sent), Escaped::new(in_body))
        }
        (None, Some(in_body)) => {
            format!("is missing; it must repeat `{}` from the body", Escaped::new(in_body))
        }
        (_, None) => "must be left out, as its argument is".to_owned(),
    };
    Err(mismatch(format!("the header `{name}` {cause}")))
}

fn sent<'a>(headers: &'a HeaderMap, name: &HeaderName) -> Result<Option<Cow<'a, str>>, RpcError> {
    let mut values = headers.get_all(name).iter();
    let Some(value) = values.next() else { return Ok(None) };
    if values.next().is_some() {
        return Err(mismatch(format!("the header `{name}` is given twice")));
    }
    // A proxy reads these two as they are.
    let is_literal = name == METHOD || name == PROTOCOL_VERSION;
    let text = if is_literal { value.to_str().ok().map(|text| text.trim().into()) } else { decode(value) };
    text.map(Some).ok_or_else(|| {
        mismatch(format!("the header `{name}` must be printable ASCII, or UTF-8 as `=?base64?…?=`"))
    })
}

fn member<'a>(object: &'a str, key: &str) -> Option<&'a str> {
    serde_json::from_str::<HashMap<String, &RawValue>>(object).ok()?.remove(key).map(RawValue::get)
}

fn mismatch(message: String) -> RpcError {
    RpcError::new(RpcError::HEADER_MISMATCH, message)
}
