//! The headers that both roles know, and how a part of a request's body is mirrored in one.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::{HeaderMap, HeaderName, HeaderValue};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::protocol::method::Method;
use crate::text::Escaped;

pub(crate) const PROTOCOL_VERSION: HeaderName = HeaderName::from_static("mcp-protocol-version");
pub(crate) const SESSION_ID: HeaderName = HeaderName::from_static("mcp-session-id");
pub(crate) const METHOD: HeaderName = HeaderName::from_static("mcp-method");
pub(crate) const NAME: HeaderName = HeaderName::from_static("mcp-name");
pub(crate) const LAST_EVENT_ID: HeaderName = HeaderName::from_static("last-event-id");
pub(crate) const PARAM_PREFIX: &str = "mcp-param-";

pub(crate) const JSON: &str = "application/json";
pub(crate) const EVENT_STREAM: &str = "text/event-stream";

const ANNOTATION: &str = "x-mcp-header";
const WRAPPER: (&str, &str) = ("=?base64?", "?=");
/// Common servers take no more headers than this in all, and each costs a pass over the arguments.
const MAX_MIRRORS: usize = 100;
/// The largest integer that a JavaScript intermediary reads exactly.
const MAX_INTEGER: f64 = ((1_u64 << 53) - 1) as f64;

/// An argument that a tool's schema marks with `x-mcp-header`.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Mirror {
    /// `mcp-param-` and the annotation.
    pub header: HeaderName,
    /// The keys that lead to it from the arguments.
    pub path: Vec<String>,
}

impl Mirror {
    /// The marked arguments of an input schema, or why the tool is not valid over HTTP.
    pub(crate) fn all_in(schema: &str) -> Result<Vec<Mirror>, String> {
        let mut mirrors = Vec::new();
        // The key could be written with escapes.
        if schema.contains(ANNOTATION) || schema.contains("\\u") {
            let schema = serde_json::from_str(schema).map_err(|error| error.to_string())?;
            collect(&schema, Some(&mut Vec::new()), &mut mirrors)?;
        }
        if mirrors.len() > MAX_MIRRORS {
            return Err(format!("more than {MAX_MIRRORS} of its arguments are mirrored in headers"));
        }
        let mut names = HashSet::new();
        match mirrors.iter().find(|mirror| !names.insert(mirror.header.as_str())) {
            Some(twin) => Err(format!("two of its arguments name the header `{}`", twin.header)),
            None => Ok(mirrors),
        }
    }

    /// The header's text before [`encode`], or `None` if the argument is absent or `null`.
    pub(crate) fn text_in<'a>(&self, arguments: &'a str) -> Result<Option<Cow<'a, str>>, String> {
        let name = || Escaped::new(&self.path.join(".")).to_string();
        let mut json = arguments;
        for key in &self.path {
            // serde reads a struct from a list too, so a handler would get a value that no header has.
            if json.starts_with('[') && json != "[]" {
                return Err(format!(
                    "the argument `{}` is mirrored in a header, so it must be in an object",
                    name()
                ));
            }
            let members: HashMap<String, &RawValue> = serde_json::from_str(json).unwrap_or_default();
            json = members.get(key).map_or("null", |value| value.get());
        }
        if json == "null" {
            return Ok(None);
        }
        let integer = || {
            let number = json.parse::<f64>().ok()?;
            (number.fract() == 0.0 && number.abs() <= MAX_INTEGER).then(|| (number as i64).to_string().into())
        };
        let text = match json {
            "true" | "false" => Some(json.into()),
            _ => crate::json::string_value(json).or_else(integer),
        };
        text.map(Some).ok_or_else(|| {
            format!(
                "the argument `{}` is mirrored in a header, so it must be a string, a boolean or an integer below 2^53",
                name()
            )
        })
    }
}

/// `path` is `None` once a keyword other than `properties` has been passed.
fn collect(
    schema: &Value,
    mut path: Option<&mut Vec<String>>,
    found: &mut Vec<Mirror>,
) -> Result<(), String> {
    let keywords = match schema {
        Value::Object(keywords) => keywords,
        Value::Array(schemas) => return schemas.iter().try_for_each(|schema| collect(schema, None, found)),
        _ => return Ok(()),
    };
    for (keyword, value) in keywords {
        match (keyword.as_str(), path.as_deref_mut()) {
            (ANNOTATION, Some(path)) if !path.is_empty() => found.push(mirror(value, &schema["type"], path)?),
            (ANNOTATION, _) => {
                return Err(format!("an `{ANNOTATION}` is not reached through `properties` alone"));
            }
            ("properties", Some(path)) => {
                for (name, property) in value.as_object().into_iter().flatten() {
                    path.push(name.clone());
                    collect(property, Some(path), found)?;
                    path.pop();
                }
            }
            // Their keys are names, not keywords.
            (
                "properties" | "patternProperties" | "dependentSchemas" | "dependencies" | "$defs"
                | "definitions",
                _,
            ) => {
                let mut schemas = value.as_object().into_iter().flatten();
                schemas.try_for_each(|(_, schema)| collect(schema, None, found))?;
            }
            // These hold data, not schemas.
            ("const" | "default" | "enum" | "examples" | "dependentRequired", _) => {}
            _ => collect(value, None, found)?,
        }
    }
    Ok(())
}

fn mirror(annotation: &Value, kind: &Value, path: &[String]) -> Result<Mirror, String> {
    let fault = |fault| format!("the `{ANNOTATION}` of `{}` {fault}", Escaped::new(&path.join(".")));
    let kinds = kind.as_array().map_or(std::slice::from_ref(kind), Vec::as_slice);
    let mut kinds = kinds.iter().map(Value::as_str).filter(|kind| *kind != Some("null")).peekable();
    if kinds.peek().is_none() || !kinds.all(|kind| matches!(kind, Some("string" | "boolean" | "integer"))) {
        return Err(fault("is not on a string, a boolean or an integer"));
    }
    let is_token = |name: &&str| {
        !name.is_empty() && name.bytes().all(|c| c.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(&c))
    };
    let header =
        annotation.as_str().filter(is_token).and_then(|name| format!("{PARAM_PREFIX}{name}").parse().ok());
    Ok(Mirror { header: header.ok_or_else(|| fault("is not a header's name"))?, path: path.to_vec() })
}

/// The member of `params` that [`NAME`] mirrors, for the methods that have one.
pub(crate) fn named_by(method: Method) -> Option<&'static str> {
    match method {
        Method::ToolsCall | Method::PromptsGet => Some("name"),
        Method::ResourcesRead => Some("uri"),
        Method::TasksGet | Method::TasksUpdate | Method::TasksCancel => Some("taskId"),
        _ => None,
    }
}

/// Any text as a header's value: as it is where that is safe, and otherwise as `=?base64?…?=`.
pub(crate) fn encode(text: &str) -> HeaderValue {
    let is_plain = text.bytes().all(|byte| matches!(byte, b' '..=b'~'))
        && text.trim_ascii() == text
        && !(text.starts_with(WRAPPER.0) && text.ends_with(WRAPPER.1));
    let value = match is_plain {
        true => HeaderValue::from_str(text),
        false => format!("{}{}{}", WRAPPER.0, STANDARD.encode(text), WRAPPER.1).try_into(),
    };
    // Both are printable ASCII.
    value.unwrap_or(HeaderValue::from_static(""))
}

/// The reverse of [`encode`]. `None` if the value is not ASCII, or wraps anything but Base64 of UTF-8.
pub(crate) fn decode(value: &HeaderValue) -> Option<Cow<'_, str>> {
    let text = value.to_str().ok()?.trim_ascii();
    match text.strip_prefix(WRAPPER.0).and_then(|rest| rest.strip_suffix(WRAPPER.1)) {
        Some(wrapped) => String::from_utf8(STANDARD.decode(wrapped).ok()?).ok().map(Cow::Owned),
        None => Some(text.into()),
    }
}

/// Whether `Content-Type` is `wanted`, whatever its case and parameters.
pub(crate) fn has_media_type(headers: &HeaderMap, wanted: &str) -> bool {
    let value = headers.get(http::header::CONTENT_TYPE).and_then(|value| value.to_str().ok());
    value
        .and_then(|value| value.split(';').next())
        .is_some_and(|kind| kind.trim().eq_ignore_ascii_case(wanted))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn any_text_survives_a_header() {
        for (text, sent) in [
            ("us west-1", "us west-1"),
            ("", ""),
            ("é", "=?base64?w6k=?="),
            (" a", "=?base64?IGE=?="),
            ("a\r\nb", "=?base64?YQ0KYg==?="),
            ("=?base64??=", "=?base64?PT9iYXNlNjQ/Pz0=?="),
        ] {
            assert_eq!(encode(text), sent);
            assert_eq!(decode(&encode(text)).as_deref(), Some(text));
        }
        assert_eq!(decode(&HeaderValue::from_static("=?base64?!?=")), None);
    }

    fn mirrors(properties: Value) -> Result<Vec<Mirror>, String> {
        Mirror::all_in(&json!({"type": "object", "properties": properties}).to_string())
    }

    #[test]
    fn marked_arguments_are_found_and_read() {
        let found = mirrors(json!({
            "place": {"properties": {"zone": {"type": ["integer", "null"], ANNOTATION: "Zone"}}},
            ANNOTATION: {"type": "object", "default": {ANNOTATION: "data"}},
        }));
        let [zone] = &found.unwrap()[..] else { panic!("one argument is marked") };
        assert_eq!(zone.header, "mcp-param-zone");
        assert_eq!(zone.text_in(r#"{"place": {"zone": -7.0}}"#), Ok(Some("-7".into())));
        assert_eq!(zone.text_in(r#"{"place": {"zone": null}}"#), Ok(None));
        assert_eq!(zone.text_in("{}"), Ok(None));
        assert!(zone.text_in(r#"{"place": {"zone": 9007199254740992}}"#).is_err());
    }

    #[test]
    fn a_wrong_mark_is_refused() {
        let marked = |kind: &str, name: &str| json!({"type": kind, ANNOTATION: name});
        for properties in [
            json!({"a": marked("string", "")}),
            json!({"a": marked("string", "a b")}),
            json!({"a": marked("number", "A")}),
            json!({"a": marked("null", "A")}),
            json!({"a": marked("string", "A"), "b": marked("string", "a")}),
            (0..=MAX_MIRRORS).map(|n| (n.to_string(), marked("string", &n.to_string()))).collect(),
            json!({"a": {"items": marked("string", "A")}}),
            json!({"a": {"anyOf": [{"properties": {"b": marked("string", "A")}}]}}),
        ] {
            assert!(mirrors(properties.clone()).is_err(), "{properties}");
        }
    }
}
