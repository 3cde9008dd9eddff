//! Expands a resource template into a URI, as RFC 6570 defines.

use mcp_typestate_common::uri_template::{Part, Variable, is_query, parse};
use percent_encoding::{AsciiSet, utf8_percent_encode};
use serde_json::Value;

use crate::policy::uri::{NOT_IN_URI, NOT_UNRESERVED};

/// What is percent-encoded in `{+name}` and `{#name}`. The RFC keeps a `%` that begins an escape, but
/// the server would then decode a file name such as `a%20b` into another one.
const ENCODED_IF_RESERVED: &AsciiSet = &NOT_IN_URI.add(b'%');

/// The same in a template that has a query, which a value must not begin or cut off.
const ENCODED_BEFORE_QUERY: &AsciiSet = &ENCODED_IF_RESERVED.add(b'?').add(b'#');

/// `values` is an object of strings and lists of strings. A variable that it lacks is left out.
pub(crate) fn expand(template: &str, values: &Value) -> String {
    let reserved = if template.contains('?') { ENCODED_BEFORE_QUERY } else { ENCODED_IF_RESERVED };
    let mut uri = String::new();
    for part in parse(template) {
        match part {
            Part::Literal(text) => uri.extend(utf8_percent_encode(text, NOT_IN_URI)),
            Part::Expression { operator, variables } => {
                let encoded = if matches!(operator, Some('+' | '#')) { reserved } else { NOT_UNRESERVED };
                // Unlike in the RFC, `{?a}{&b}` without an `a` gives `?b=..`, so that `b` stays out of the path.
                let operator = if operator == Some('&') && !uri.contains('?') { Some('?') } else { operator };
                write_expression(&mut uri, operator, &variables, values, encoded);
            }
        }
    }
    uri
}

/// A variable outside the query whose value has a `..` segment, and so could lead out of the template.
pub(crate) fn climbing_variable<'a>(template: &'a str, values: &Value) -> Option<&'a str> {
    let in_path = parse(template).into_iter().flat_map(|part| match part {
        Part::Expression { operator, variables } if !is_query(operator) => variables,
        _ => Vec::new(),
    });
    let climbs = |text: &str| text.split(['/', '\\']).any(|segment| segment == "..");
    in_path.map(|variable| variable.name).find(|name| texts(&values[*name]).any(climbs))
}

fn write_expression(
    uri: &mut String,
    operator: Option<char>,
    variables: &[Variable<'_>],
    values: &Value,
    encoded: &'static AsciiSet,
) {
    let between = match operator {
        None | Some('+' | '#') => ',',
        Some('?') => '&',
        Some(sign) => sign,
    };
    let is_named = is_query(operator) || operator == Some(';');
    let mut separator = operator.filter(|sign| *sign != '+');
    for &Variable { name, is_exploded, max_chars } in variables {
        for (index, text) in texts(&values[name]).enumerate() {
            if index > 0 && !is_exploded {
                uri.push(',');
            } else {
                uri.extend(separator.replace(between));
                if is_named {
                    uri.extend(utf8_percent_encode(name, NOT_IN_URI));
                    uri.extend((is_query(operator) || !text.is_empty()).then_some('='));
                }
            }
            let end = max_chars.and_then(|max| text.char_indices().nth(max)).map_or(text.len(), |(at, _)| at);
            uri.extend(utf8_percent_encode(&text[..end], encoded));
        }
    }
}

/// A string itself, or the strings of a list.
fn texts(value: &Value) -> impl Iterator<Item = &str> {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter().filter_map(Value::as_str)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{climbing_variable, expand};

    #[test]
    fn each_operator_and_modifier_expands_as_in_the_rfc() {
        let values = json!({
            "var": "value", "hello": "Hello World!", "path": "/foo/bar", "empty": "", "x": "1024", "y": "768",
            "list": ["red", "green", "blue"], "none": [],
        });
        for (template, uri) in [
            ("{hello}", "Hello%20World%21"),
            ("{x,empty,absent,y}", "1024,,768"),
            ("{+path}/here", "/foo/bar/here"),
            ("{+path:6}/here", "/foo/b/here"),
            ("X{#hello}", "X#Hello%20World!"),
            ("X{.x,y}", "X.1024.768"),
            ("{/var,x}/here", "/value/1024/here"),
            ("{/list*,path:4}", "/red/green/blue/%2Ffoo"),
            ("{/list}{/none*}", "/red,green,blue"),
            ("{;x,y,empty}", ";x=1024;y=768;empty"),
            ("{?x,y,empty}", "?x=1024&y=768&empty="),
            ("{?absent,y}", "?y=768"),
            ("{?list}", "?list=red,green,blue"),
            ("{?list*}", "?list=red&list=green&list=blue"),
            ("?fixed=yes{&x}", "?fixed=yes&x=1024"),
        ] {
            assert_eq!(expand(template, &values), uri, "{template}");
        }
    }

    #[test]
    fn a_value_stays_in_its_place() {
        let values = json!({"a": "é/%20?b=1#", "b": "x&a=y"});
        for (template, uri) in [
            ("{a}", "%C3%A9%2F%2520%3Fb%3D1%23"),
            ("{a:1}", "%C3%A9"),
            ("{+a}", "%C3%A9/%2520?b=1#"),
            ("{+a}{?b}", "%C3%A9/%2520%3Fb=1%23?b=x%26a%3Dy"),
            ("c{?absent}{&b}", "c?b=x%26a%3Dy"),
        ] {
            assert_eq!(expand(template, &values), uri, "{template}");
        }
    }

    #[test]
    fn a_malformed_template_is_text() {
        let values = json!({"user-id": "7"});
        assert_eq!(expand("a b}/{{user-id}/{}{?}/{c", &values), "a%20b%7D/%7B7//%7Bc");
    }

    #[test]
    fn only_a_parent_segment_in_the_path_climbs() {
        let climbing = |values| climbing_variable("file:///{+path}{/rest*}{?query}", &values);
        assert_eq!(climbing(json!({"path": "a/../b"})), Some("path"));
        assert_eq!(climbing(json!({"path": "a", "rest": ["b", "..\\c"]})), Some("rest"));
        assert_eq!(climbing(json!({"path": "a..b/...", "query": ".."})), None);
    }
}
