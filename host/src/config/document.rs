//! One syntax tree for JSON with comments and for TOML.
//!
//! It is used in place of serde, whose errors quote the value that they reject.

use std::path::Path;

use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions, ast};
use toml::de::{DeTable, DeValue};

use super::error::{Problem, quoted};

/// A value, and the byte offset at which it begins.
pub struct Node {
    offset: usize,
    pub value: Value,
}

pub enum Value {
    Null,
    Bool(bool),
    /// A number or a date, as it is written.
    Literal(String),
    String(String),
    Array(Vec<Node>),
    /// Repeated keys are kept.
    Object(Vec<Member>),
}

pub struct Member {
    pub key: String,
    pub key_offset: usize,
    pub node: Node,
}

impl Node {
    /// The value under `key`, if this is an object. `null` counts as absent, and a repeated key is an error.
    pub fn get(&self, key: &str) -> Result<Option<&Node>, Problem> {
        let Value::Object(members) = &self.value else { return Ok(None) };
        let mut found = members.iter().filter(|member| member.key == key);
        match (found.next(), found.next()) {
            (_, Some(second)) => {
                Err(Problem::at(second.key_offset, format!("{} is there a second time", quoted(key))))
            }
            (first, None) => Ok(first.map(|member| &member.node).filter(|node| !node.is_null())),
        }
    }

    /// As [`get`](Self::get), through nested objects.
    pub fn get_path(&self, keys: &[&str]) -> Result<Option<&Node>, Problem> {
        keys.iter().try_fold(Some(self), |node, key| node.map_or(Ok(None), |node| node.get(key)))
    }

    /// The members of the object under `key`. There are none if the key is absent.
    pub fn members_of(&self, key: &str) -> Result<&[Member], Problem> {
        self.get(key)?.map_or(Ok(&[]), |node| node.members(&format!("`{key}`")))
    }

    /// The elements of the array under `key`. There are none if the key is absent.
    pub fn elements_of(&self, key: &str) -> Result<&[Node], Problem> {
        match self.get(key)? {
            Some(Node { value: Value::Array(elements), .. }) => Ok(elements),
            Some(other) => Err(other.problem(format!("`{key}` must be an array"))),
            None => Ok(&[]),
        }
    }

    /// The array of strings under the last of `keys`, if there is one.
    pub fn strings_at(&self, keys: &[&str]) -> Result<Option<Vec<&str>>, Problem> {
        let Some(list) = self.get_path(keys)? else { return Ok(None) };
        let key = keys.join(".");
        let Value::Array(elements) = &list.value else {
            return Err(list.problem(format!("`{key}` must be an array")));
        };
        let what = format!("each of `{key}`");
        elements.iter().map(|element| element.text(&what)).collect::<Result<_, _>>().map(Some)
    }

    /// The boolean under `key`, with or without quotes.
    pub fn bool_of(&self, key: &str) -> Result<Option<bool>, Problem> {
        let Some(node) = self.get(key)? else { return Ok(None) };
        let value = node.text("").ok().and_then(|text| text.parse().ok());
        value.map(Some).ok_or_else(|| node.problem(format!("`{key}` must be true or false")))
    }

    /// `what` names this value in an error.
    pub fn members(&self, what: &str) -> Result<&[Member], Problem> {
        match &self.value {
            Value::Object(members) => Ok(members),
            _ => Err(self.problem(format!("{what} must be an object"))),
        }
    }

    /// A string. People also write ports and switches without quotes, which are passed on as text.
    pub fn text(&self, what: &str) -> Result<&str, Problem> {
        match &self.value {
            // No argument, variable, path or header can hold one.
            Value::String(text) if text.contains('\0') => {
                Err(self.problem("there is a NUL character; remove it"))
            }
            Value::String(text) | Value::Literal(text) => Ok(text),
            Value::Bool(value) => Ok(if *value { "true" } else { "false" }),
            _ => Err(self.problem(format!("{what} must be a string"))),
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.value, Value::Null)
    }

    pub fn is_object(&self) -> bool {
        matches!(self.value, Value::Object(_))
    }

    pub fn problem(&self, cause: impl std::fmt::Display) -> Problem {
        Problem::at(self.offset, cause)
    }
}

/// Both parsers limit the depth of nesting, which bounds the recursion here.
pub fn parse(path: &Path, text: &str) -> Result<Node, Problem> {
    match text.trim_start() {
        "" => return Err(Problem { offset: None, cause: "it is empty".to_owned() }),
        start if start.starts_with("```") => {
            let cause = "it begins with a Markdown code fence; remove the lines with ```";
            return Err(Problem::at(text.len() - start.len(), cause));
        }
        _ => {}
    }
    // Standard input has no extension. No line of a JSON file can begin like this table header.
    let is_toml = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"))
        || text.lines().any(|line| line.starts_with("[mcp_servers"));
    if is_toml { parse_toml(text) } else { parse_json(text) }
}

fn parse_json(text: &str) -> Result<Node, Problem> {
    // What VS Code accepts, and no more: a missing comma between two arguments is a mistake.
    let options = ParseOptions {
        allow_comments: true,
        allow_trailing_commas: true,
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        allow_extended_string_escapes: false,
    };
    let cause = match jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &options) {
        Ok(parsed) => match parsed.value {
            Some(root) => return Ok(from_json(root)),
            None => "it has only comments".to_owned(),
        },
        // This parser's message has the line and the column.
        Err(error) => format!("{error}{}", symbol_at(text, error.range().start)),
    };
    Err(Problem { offset: None, cause })
}

fn from_json(value: ast::Value) -> Node {
    let offset = value.start();
    let member = |property: ast::ObjectProp| Member {
        key_offset: property.start(),
        key: property.name.into_string(),
        node: from_json(property.value),
    };
    let value = match value {
        ast::Value::NullKeyword(_) => Value::Null,
        ast::Value::BooleanLit(boolean) => Value::Bool(boolean.value),
        ast::Value::NumberLit(number) => Value::Literal(number.value.to_owned()),
        ast::Value::StringLit(string) => Value::String(string.value.into_owned()),
        ast::Value::Array(array) => Value::Array(array.elements.into_iter().map(from_json).collect()),
        ast::Value::Object(object) => Value::Object(object.properties.into_iter().map(member).collect()),
    };
    Node { offset, value }
}

fn parse_toml(text: &str) -> Result<Node, Problem> {
    let table = DeTable::parse(text).map_err(|error| {
        // The error's `Display` would quote the whole line.
        let offset = error.span().map(|span| span.start);
        let symbol = offset.map(|offset| symbol_at(text, offset)).unwrap_or_default();
        Problem { offset, cause: format!("it is not valid TOML: {}{symbol}", error.message()) }
    })?;
    Ok(from_toml(0, DeValue::Table(table.into_inner())))
}

fn from_toml(offset: usize, value: DeValue) -> Node {
    let node = |value: toml::Spanned<DeValue>| from_toml(value.span().start, value.into_inner());
    let value = match value {
        DeValue::Boolean(boolean) => Value::Bool(boolean),
        DeValue::Integer(number) => Value::Literal(number.to_string()),
        DeValue::Float(number) => Value::Literal(number.to_string()),
        DeValue::Datetime(date) => Value::Literal(date.to_string()),
        DeValue::String(string) => Value::String(string.into_owned()),
        DeValue::Array(array) => Value::Array(array.into_iter().map(node).collect()),
        DeValue::Table(table) => {
            let members = table.into_iter().map(|(key, value)| Member {
                key_offset: key.span().start,
                key: key.into_inner().into_owned(),
                node: node(value),
            });
            Value::Object(members.collect())
        }
    };
    Node { offset, value }
}

/// Names the symbol at which a syntax error is, such as a curly quote or a no-break space.
/// One symbol gives away no secret.
fn symbol_at(text: &str, offset: usize) -> String {
    let next = text.get(offset..).and_then(|rest| rest.chars().next());
    let symbol = next.filter(|c| !c.is_alphanumeric() && !c.is_ascii_whitespace());
    symbol.map(|symbol| format!(", at {symbol:?}")).unwrap_or_default()
}
