//! Holds a call's arguments to the approved definition, when the server's own may allow more.

use serde_json::Value;

use super::Item;
use crate::json::Measure;
use crate::protocol::PromptArgument;
use crate::text::Escaped;

/// What one definition lets a call pass.
pub(crate) enum ArgumentRules {
    #[cfg(feature = "validation")]
    Schema(Value, crate::validation::Validator),
    Prompt(Vec<PromptArgument>),
    /// The item takes no arguments.
    Nothing,
    /// The tool's schema cannot be validated against, for this reason.
    Unusable(String),
}

impl ArgumentRules {
    pub(super) fn of(item: &Item) -> Self {
        match item {
            #[cfg(feature = "validation")]
            Item::Tool(tool) => {
                let schema = tool.input_schema.parse::<Value>().map_err(|error| error.to_string());
                let compiled =
                    schema.and_then(|schema| Ok((crate::validation::Validator::new(&schema)?, schema)));
                compiled.map_or_else(ArgumentRules::Unusable, |(validator, schema)| {
                    ArgumentRules::Schema(schema, validator)
                })
            }
            #[cfg(not(feature = "validation"))]
            Item::Tool(_) => ArgumentRules::Unusable("the feature `validation` is off".to_owned()),
            Item::Prompt(prompt) => ArgumentRules::Prompt(prompt.arguments.clone().unwrap_or_default()),
            Item::Template(_) | Item::Instructions(_) => ArgumentRules::Nothing,
        }
    }

    /// Checks arguments, which are JSON text. The error quotes their keys, and none of their values.
    ///
    /// Rules that are [`Unusable`](Self::Unusable) allow everything. No change that lets the server
    /// take more is then accepted, so the server's own check is the approved one.
    pub(crate) fn check(&self, json: &str) -> Result<(), String> {
        match self {
            #[cfg(feature = "validation")]
            ArgumentRules::Schema(schema, validator) => {
                let arguments = parse(json)?;
                if let Some(path) = crate::compat::undeclared_key(schema, &arguments) {
                    return Err(undeclared(&path));
                }
                validator.check(&arguments)
            }
            ArgumentRules::Prompt(declared) => {
                let Value::Object(arguments) = parse(json)? else {
                    return Err("they are not an object".to_owned());
                };
                self.check_names(arguments.keys())?;
                let mut required = declared.iter().filter(|argument| argument.required == Some(true));
                match required.find(|argument| arguments.get(&argument.name).is_none_or(Value::is_null)) {
                    Some(missing) => Err(format!("`{}` is required", Escaped::new(&missing.name))),
                    None => Ok(()),
                }
            }
            ArgumentRules::Nothing | ArgumentRules::Unusable(_) => Ok(()),
        }
    }

    /// Checks that a prompt declares each of these arguments.
    pub(crate) fn check_names<'a>(&self, mut names: impl Iterator<Item = &'a String>) -> Result<(), String> {
        let ArgumentRules::Prompt(declared) = self else { return Ok(()) };
        let unknown = names.find(|name| declared.iter().all(|argument| argument.name != **name));
        unknown.map_or(Ok(()), |name| Err(undeclared(name)))
    }
}

fn parse(json: &str) -> Result<Value, String> {
    let value: Value =
        serde_json::from_str(json).map_err(|error| format!("they cannot be checked: {error}"))?;
    // Of two values under one key we would check the last, and a server might use the first.
    let is_whole = Measure::of(json.as_bytes()).values == count_values(&value);
    if is_whole { Ok(value) } else { Err("a key is given twice".to_owned()) }
}

/// Counts as [`Measure::values`] does. The parser has bounded the depth.
fn count_values(value: &Value) -> usize {
    let inner = match value {
        Value::Array(items) => items.iter().map(count_values).sum(),
        Value::Object(members) => members.values().map(|member| 1 + count_values(member)).sum(),
        _ => return 1,
    };
    1 + usize::max(inner, 1)
}

fn undeclared(path: &str) -> String {
    format!(
        "the approved definition has no `{}`; leave it out, or approve a definition that has it",
        Escaped::new(path)
    )
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn only_a_repeated_key_is_refused() {
        for json in ["1", "{}", "[ ]", r#"{"a": [], "b": [{}, {"a": ",:"}, [1, 2]], "c": null}"#] {
            assert_eq!(parse(json).err(), None, "{json}");
        }
        for json in [r#"{"a": 1, "a": 1}"#, r#"[{"b": {"a": {}, "\u0061": 2}}]"#] {
            assert_eq!(parse(json).unwrap_err(), "a key is given twice", "{json}");
        }
    }
}
