//! Checks that the headers of a stateless request say what its body does, since a proxy may have
//! routed or authorized it by them.

use std::borrow::Cow;
use std::collections::HashMap;

use http::{HeaderMap, HeaderName};
use serde_json::value::RawValue;

use crate::json::string_value;
use crate::protocol::method::Method;
use crate::protocol::{RpcError, Tool};
use crate::server::registry::{Catalog, Entry};
use crate::server::request::ParsedRequest;
use crate::text::Escaped;
use crate::transport::http::headers::{METHOD, Mirror, NAME, PROTOCOL_VERSION, decode, named_by};

/// A body that names no revision passes here, because the negotiation has a better error for it.
pub(super) fn check_version(headers: &HeaderMap, version: Option<&str>) -> Result<(), RpcError> {
    let Some(version) = version.and_then(string_value) else { return Ok(()) };
    check(headers, &PROTOCOL_VERSION, Some(&version))
}

/// For a message in which `Mcp-Method` is optional. If the header is there, it must be right.
pub(super) fn check_method_if_present(headers: &HeaderMap, name: &str) -> Result<(), RpcError> {
    if headers.contains_key(METHOD) { check(headers, &METHOD, Some(name)) } else { Ok(()) }
}

pub(super) fn check_request(
    headers: &HeaderMap,
    catalog: &Catalog,
    request: &ParsedRequest<'_>,
) -> Result<(), RpcError> {
    let ParsedRequest { name, method, json, ref params } = *request;
    check(headers, &METHOD, Some(name))?;
    let item = match method.and_then(named_by) {
        Some("name") => params.name,
        Some("uri") => params.uri,
        Some(key) => member(json, key),
        None => return Ok(()),
    };
    // A request without its name or URI fails later, with an error that says so.
    let Some(item) = item.and_then(string_value) else { return Ok(()) };
    check(headers, &NAME, Some(&item))?;
    match method {
        Some(Method::ToolsCall) => check_arguments(headers, catalog, &item, params.arguments()),
        _ => Ok(()),
    }
}

fn check_arguments(
    headers: &HeaderMap,
    catalog: &Catalog,
    tool: &str,
    arguments: &str,
) -> Result<(), RpcError> {
    let Some(entry) = catalog.items().tools.get(tool).cloned() else { return Ok(()) };
    let mirrors = mirrors_of(&entry).map_err(RpcError::internal)?;
    mirrors.iter().try_for_each(|mirror| {
        let argument = mirror.text_in(arguments).map_err(mismatch)?;
        check(headers, &mirror.header, argument.as_deref()).or_else(|error| {
            // An integer is compared as a number, so `42.0` is `42`.
            let json = mirror.path.iter().try_fold(arguments, |json, key| member(json, key));
            let (number, in_header) =
                (json.and_then(|json| json.parse::<f64>().ok()), header_value(headers, &mirror.header)?);
            let is_equal =
                number.is_some() && number == in_header.and_then(|text| serde_json::from_str(&text).ok());
            if is_equal { Ok(()) } else { Err(error) }
        })
    })
}

/// Logs each tool whose `x-mcp-header` annotations are invalid. Clients drop such a tool from their
/// lists silently, so its author would not find out otherwise.
pub(super) fn warn_of_invalid_tools(catalog: &Catalog) {
    let tools: Vec<_> = catalog.items().tools.values().cloned().collect();
    tools.iter().filter_map(|entry| mirrors_of(entry).err()).for_each(|error| tracing::warn!("{error}"));
}

fn mirrors_of(entry: &Entry<Tool>) -> Result<&[Mirror], String> {
    let Tool { name, input_schema, .. } = &entry.definition;
    let mirrors = entry.mirrors.get_or_init(|| Mirror::all_in(input_schema.as_str()));
    mirrors
        .as_deref()
        .map_err(|error| format!("the tool `{}` is not valid over HTTP: {error}", Escaped::new(name)))
}

/// `in_body` is `None` if the header must be absent.
fn check(headers: &HeaderMap, name: &HeaderName, in_body: Option<&str>) -> Result<(), RpcError> {
    let cause = match (header_value(headers, name)?.as_deref(), in_body) {
        (in_header, in_body) if in_header == in_body => return Ok(()),
        (Some(in_header), Some(in_body)) => {
            format!("says `{}`, but the body says `{}`", Escaped::new(in_header), Escaped::new(in_body))
        }
        (None, Some(in_body)) => {
            format!("is missing; it must repeat `{}` from the body", Escaped::new(in_body))
        }
        (_, None) => "must be left out, as its argument is".to_owned(),
    };
    Err(mismatch(format!("the header `{name}` {cause}")))
}

fn header_value<'a>(headers: &'a HeaderMap, name: &HeaderName) -> Result<Option<Cow<'a, str>>, RpcError> {
    let mut values = headers.get_all(name).iter();
    let Some(value) = values.next() else { return Ok(None) };
    if values.next().is_some() {
        return Err(mismatch(format!("the header `{name}` is given twice")));
    }
    // These two headers are never base64-encoded, since a proxy compares them as they are.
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
