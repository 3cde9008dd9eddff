//! Narrows a JSON Schema to the flat forms that elicitation allows in a revision.

use serde_json::{Value, json};

use crate::protocol::Object;
use crate::revision::Revision;
use crate::text::Escaped;

const FORMATS: [&str; 4] = ["date", "date-time", "email", "uri"];

/// One value of an enum, with its title if it has one.
type Choice<'a> = (&'a str, Option<&'a str>);

pub(crate) fn schema(source: &Object, revision: Revision) -> Result<Object, String> {
    if source.get("type").is_none_or(|kind| kind != "object") {
        return Err("a form is a struct, or a schema with `\"type\": \"object\"`".to_owned());
    }
    let mut properties = Object::new();
    for (name, property) in source.get("properties").and_then(Value::as_object).into_iter().flatten() {
        let field = field(property, revision)
            .map_err(|error| format!("the form's field `{}` {error}", Escaped::new(name)))?;
        properties.insert(name.clone(), field.into());
    }
    let mut form = Object::from_iter([
        ("type".to_owned(), "object".into()),
        ("properties".to_owned(), properties.into()),
    ]);
    copy(source, &mut form, &["required"]);
    Ok(form)
}

fn field(property: &Value, revision: Revision) -> Result<Object, &'static str> {
    const NOT_FLAT: &str =
        "is not a string, a number, a boolean, an enum of unit variants, or a list of such an enum";
    let source = without_null(property).ok_or(NOT_FLAT)?;
    // 2025-11-25 added lists, titled choices, and defaults for every type.
    let has_rich_fields = revision >= Revision::V2025_11_25;
    let choices = choices_of(&source);
    let kind = source
        .get("type")
        .and_then(Value::as_str)
        .or(choices.is_some().then_some("string"))
        .ok_or(NOT_FLAT)?;
    let mut field = Object::from_iter([("type".to_owned(), kind.into())]);
    copy(&source, &mut field, &["title", "description"]);
    copy(&source, &mut field, if has_rich_fields || kind == "boolean" { &["default"] } else { &[] });
    match (kind, choices) {
        ("string", Some(choices))
            if is_titled(&choices) && has_rich_fields && !source.contains_key("enumNames") =>
        {
            field.insert("oneOf".to_owned(), titled(&choices));
        }
        ("string", Some(choices)) => {
            field.insert("enum".to_owned(), choices.iter().map(|(value, _)| *value).collect());
            if is_titled(&choices) {
                field.insert(
                    "enumNames".to_owned(),
                    choices.iter().map(|(value, title)| title.unwrap_or(value)).collect(),
                );
            }
        }
        ("string", None) => {
            copy(&source, &mut field, &["minLength", "maxLength", "format"]);
            field.retain(|key, value| key != "format" || FORMATS.iter().any(|format| value == format));
        }
        ("integer" | "number", _) => copy(&source, &mut field, &["minimum", "maximum"]),
        ("boolean", _) => {}
        ("array", _) if !has_rich_fields => return Err("is a list, which forms have only from 2025-11-25"),
        ("array", _) => {
            let choices =
                source.get("items").and_then(Value::as_object).and_then(choices_of).ok_or(NOT_FLAT)?;
            let values: Vec<_> = choices.iter().map(|(value, _)| *value).collect();
            let items = if is_titled(&choices) {
                json!({"anyOf": titled(&choices)})
            } else {
                json!({"type": "string", "enum": values})
            };
            field.insert("items".to_owned(), items);
            copy(&source, &mut field, &["minItems", "maxItems"]);
        }
        _ => return Err(NOT_FLAT),
    }
    Ok(field)
}

/// Removes `null` from a field's type. A form has no null: an optional field is just not `required`.
fn without_null(property: &Value) -> Option<Object> {
    let mut source = property.as_object()?.clone();
    if let Some([inner, null]) = source.get("anyOf").and_then(Value::as_array).map(Vec::as_slice)
        && (null["type"] == "null" || null.get("const") == Some(&Value::Null))
    {
        let mut merged = inner.as_object()?.clone();
        source.remove("anyOf");
        merged.extend(source);
        source = merged;
    }
    if let Some([kind, null]) = source.get("type").and_then(Value::as_array).map(Vec::as_slice)
        && null == "null"
    {
        source.insert("type".to_owned(), kind.clone());
    }
    Some(source)
}

fn choices_of(source: &Object) -> Option<Vec<Choice<'_>>> {
    let title = || ["title", "description"].iter().find_map(|key| source.get(*key)?.as_str());
    if let Some(value) = source.get("const") {
        return Some(vec![(value.as_str()?, title())]);
    }
    if let Some(values) = source.get("enum").and_then(Value::as_array) {
        let name = |index: usize| source.get("enumNames")?.get(index)?.as_str();
        let values = values.iter().enumerate().filter(|(_, value)| !value.is_null());
        return values.map(|(index, value)| Some((value.as_str()?, name(index)))).collect();
    }
    let branches = ["oneOf", "anyOf"].iter().find_map(|key| source.get(*key)?.as_array())?;
    let each: Option<Vec<_>> = branches.iter().map(|branch| choices_of(branch.as_object()?)).collect();
    Some(each?.concat())
}

fn is_titled(choices: &[Choice<'_>]) -> bool {
    choices.iter().any(|(_, title)| title.is_some())
}

fn titled(choices: &[Choice<'_>]) -> Value {
    choices.iter().map(|(value, title)| json!({"const": value, "title": title.unwrap_or(value)})).collect()
}

fn copy(from: &Object, to: &mut Object, keys: &[&str]) {
    to.extend(keys.iter().filter_map(|key| {
        Some(((*key).to_owned(), from.get(*key).filter(|value| !value.is_null())?.clone()))
    }));
}
