//! Reads and writes a `capabilities` object.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::capability::path;
use crate::caps::{Elicitation, ElicitationForm};
use crate::protocol::Object;
use crate::text::Escaped;
use crate::{Capability, Role};

/// The capabilities that an advertisement turns on, before the agreed revision is considered.
#[derive(Debug, Default)]
pub(crate) struct Advertised {
    /// The paths that are on. Each one's parents are too.
    pub on: BTreeSet<String>,
    /// Keys that no revision defines.
    pub unknown: BTreeSet<String>,
    pub warnings: Vec<String>,
}

pub(crate) fn read(side: Role, capabilities: &Object) -> Advertised {
    let mut advertised = Advertised::default();
    advertised.children(side, None, capabilities);
    // A client that names no mode of elicitation has forms.
    let names_no_mode = ["form", "url"].iter().all(|mode| {
        capabilities.get(Elicitation::NAME).and_then(|modes| modes.get(mode)).is_none_or(Value::is_null)
    });
    if advertised.on.contains(Elicitation::NAME) && names_no_mode {
        advertised.on.insert(ElicitationForm::NAME.to_owned());
    }
    advertised
}

impl Advertised {
    fn children(&mut self, side: Role, parent: Option<&str>, object: &Object) {
        for (key, value) in object {
            let name = parent.map_or_else(|| key.clone(), |parent| format!("{parent}.{key}"));
            if parent.is_some_and(path::is_map) {
                self.note(name, false, value);
                continue;
            }
            // The parent is compared too, so that a key with a dot cannot pose as a nested one.
            let Some(info) = path::core(side, &name).filter(|info| info.parent() == parent) else {
                self.unknown.insert(name);
                continue;
            };
            if self.note(name, info.is_flag(), value)
                && let Value::Object(children) = value
            {
                self.children(side, Some(info.name()), children);
            }
        }
    }

    /// Records `name` as advertised if `value` turns it on, and returns whether it does.
    fn note(&mut self, name: String, is_flag: bool, value: &Value) -> bool {
        let (on, has_right_type) = match value {
            Value::Bool(on) => (*on, is_flag),
            Value::Object(_) => (!is_flag, !is_flag),
            Value::Array(_) => (!is_flag, false),
            Value::Null | Value::Number(_) | Value::String(_) => (false, false),
        };
        if !has_right_type {
            self.warnings.push(format!(
                "the capability `{}` is {}, where {} is due; it counts as {}",
                Escaped::new(&name),
                kind_of(value),
                if is_flag { "true or false" } else { "an object" },
                if on { "advertised, with no sub-flags" } else { "not advertised" },
            ));
        }
        if on {
            self.on.insert(name);
        }
        on
    }
}

fn kind_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(true) => "true",
        Value::Bool(false) => "false",
        Value::Number(_) => "a number",
        Value::String(_) => "a string",
        Value::Array(_) => "an array",
        Value::Object(_) => "an object",
    }
}

/// The advertisement that turns on these paths and their parents. `settings` fills in an entry of
/// `extensions` or `experimental`.
pub(crate) fn write<'a>(
    side: Role,
    paths: impl IntoIterator<Item = &'a str>,
    settings: impl Fn(&str) -> Option<Object>,
) -> Object {
    let mut root = Value::Object(Object::new());
    for name in paths {
        let place = path::keys(name).fold(&mut root, |place, key| &mut place[key]);
        if path::core(side, name).is_some_and(crate::CapabilityInfo::is_flag) {
            *place = true.into();
        } else if place.is_null() {
            *place = settings(name).unwrap_or_default().into();
        }
    }
    match root {
        Value::Object(object) => object,
        _ => Object::new(),
    }
}

/// The settings of an entry of `extensions` or `experimental`.
pub(crate) fn settings<T: serde::de::DeserializeOwned>(
    capabilities: &Object,
    name: &str,
) -> serde_json::Result<T> {
    let entry = path::map_entry(name).and_then(|(map, key)| capabilities.get(map)?.get(key));
    let json = entry.filter(|entry| entry.is_object()).map_or_else(|| "{}".to_owned(), Value::to_string);
    crate::json::retry_with_integers(&json, |json| serde_json::from_str(json))
}

/// The same advertisement without the values that are free-form, which might be secrets.
pub(crate) fn redacted(capabilities: &Object) -> Object {
    let mut blanked = Object::new();
    for (key, value) in capabilities {
        let blank = match value {
            Value::Object(fields) => redacted(fields).into(),
            Value::Array(_) => Value::Array(Vec::new()),
            Value::String(_) => "<redacted>".into(),
            Value::Number(_) => 0.into(),
            Value::Null | Value::Bool(_) => value.clone(),
        };
        blanked.insert(key.clone(), blank);
    }
    blanked
}
