//! The files in which hosts keep their servers: `mcpServers`, and VS Code's `servers`.
//!
//! The syntax tree is walked by hand, so that an error gives a position and never quotes a value.

mod placeholder;

use std::fmt::Display;
use std::path::Path;

use jsonc_parser::ast::{Object, Value};
use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions};

use crate::address::{Address, Endpoint, Program};
use crate::failure::{Failure, Outcome};
use crate::{diagnostics, input, text};

/// Reads the entry `name`. The other entries need only be well-formed JSON.
pub fn read(path: &Path, name: Option<&str>) -> Outcome<Address> {
    let text = input::read(path).map_err(|error| unusable(path, error))?;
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
    let parsed = jsonc_parser::parse_to_ast(&text, &CollectOptions::default(), &options);
    // One sign gives away no secret, and shows a curly quote or a code fence for what it is.
    let sign_at =
        |at| text.get(at..)?.chars().next().filter(|c: &char| !c.is_alphanumeric() && !c.is_whitespace());
    let root = parsed
        .map_err(|error| match sign_at(error.range().start) {
            Some(sign) => unusable(path, format_args!("{error}, at {sign:?}")),
            None => unusable(path, error),
        })?
        .value;
    let file = File { path, text: &text };
    file.address(file.entry(&root.ok_or_else(|| unusable(path, "it is empty"))?, name)?)
}

fn unusable(path: &Path, cause: impl Display) -> Failure {
    Failure::usage(format!("the config file {} cannot be used: {cause}", path.display()))
}

struct File<'a> {
    path: &'a Path,
    text: &'a str,
}

impl<'a> File<'a> {
    fn entry(&self, root: &'a Value<'a>, name: Option<&str>) -> Outcome<&'a Object<'a>> {
        let root = self.object(root, "the whole file")?;
        // VS Code's `settings.json` has its `servers` under `mcp`.
        let settings = root.get_object("mcp").map(|settings| (settings, "servers"));
        let mut tables = Vec::new();
        for (parent, key) in [(root, "mcpServers"), (root, "servers")].into_iter().chain(settings) {
            if let Some(table) = self.field(parent, key)? {
                tables.push(self.object(table, &format!("`{key}`"))?);
            }
        }
        if tables.is_empty() {
            return Err(self.fault(root, "there is no `mcpServers` or `servers` in the object"));
        }
        let entries = || tables.iter().flat_map(|table| &table.properties);
        let mut named = entries().filter(|entry| Some(entry.name.as_str()) == name);
        match (named.next(), named.next()) {
            (Some(entry), None) => self.object(&entry.value, "a server's entry"),
            (_, Some(twin)) => Err(self.fault(twin, "the server is there a second time; remove one")),
            (None, None) => {
                let problem = match name {
                    Some(name) => format!("has no server `{name}`"),
                    None => "needs `--server NAME`".to_owned(),
                };
                let (path, known) = (self.path.display(), text::names(entries().map(|e| e.name.as_str())));
                Err(Failure::usage(format!("the config file {path} {problem}; its servers: {known}")))
            }
        }
    }

    fn address(&self, entry: &'a Object<'a>) -> Outcome<Address> {
        if entry.get_boolean("disabled").is_some_and(|disabled| disabled.value) {
            diagnostics::warning("the entry is `disabled` for its host, and is used here all the same");
        }
        // Hosts differ in what they call it.
        let url =
            ["httpUrl", "serverUrl", "url"].into_iter().find_map(|key| self.field(entry, key).transpose());
        match (self.field(entry, "command")?, url.transpose()?) {
            (Some(command), None) => self.program(entry, command).map(Address::Program),
            (None, Some(url)) => self.endpoint(entry, url).map(Address::Endpoint),
            (Some(_), Some(url)) => {
                Err(self.fault(url, "the entry has both a `command` and a URL; remove one"))
            }
            (None, None) => Err(self.fault(entry, "there is no `command` or `url` in the entry")),
        }
    }

    fn endpoint(&self, entry: &'a Object<'a>, url: &Value) -> Outcome<Endpoint> {
        let headers =
            self.pairs(entry, "headers")?.into_iter().filter_map(|(name, value)| Some((name, value?)));
        let endpoint = Endpoint { url: self.string(url, "the URL")?, headers: headers.collect() };
        endpoint.http().validate().map_err(|mistake| self.fault(entry, mistake))?;
        Ok(endpoint)
    }

    fn program(&self, entry: &'a Object<'a>, command: &Value) -> Outcome<Program> {
        if let Some(file) = self.field(entry, "envFile")? {
            return Err(self.fault(file, "`envFile` is not read; use `env` with `${NAME}` in its place"));
        }
        let arguments = match self.field(entry, "args")? {
            Some(Value::Array(array)) => array.elements.as_slice(),
            Some(other) => return Err(self.fault(other, "`args` must be an array")),
            None => &[],
        };
        let arguments = arguments.iter().map(|value| self.string(value, "each of `args`").map(Into::into));
        Ok(Program {
            name: self.string(command, "`command`")?.into(),
            arguments: arguments.collect::<Outcome<_>>()?,
            variables: self.pairs(entry, "env")?,
            folder: self.field(entry, "cwd")?.map(|folder| self.string(folder, "`cwd`")).transpose()?,
        })
    }

    /// The members of an object of strings. `null` gives `None`.
    fn pairs(&self, entry: &'a Object<'a>, key: &str) -> Outcome<Vec<(String, Option<String>)>> {
        let Some(pairs) = self.field(entry, key)? else { return Ok(Vec::new()) };
        let what = format!("each value of `{key}`");
        let pairs = self.object(pairs, &format!("`{key}`"))?.properties.iter().map(|pair| {
            let value = Some(&pair.value).filter(|value| !matches!(value, Value::NullKeyword(_)));
            Ok((pair.name.as_str().to_owned(), value.map(|value| self.string(value, &what)).transpose()?))
        });
        pairs.collect()
    }

    /// `null` counts as absent.
    fn field(&self, object: &'a Object<'a>, key: &str) -> Outcome<Option<&'a Value<'a>>> {
        let mut found = object.properties.iter().filter(|property| property.name.as_str() == key);
        let value = found.next().map(|property| &property.value);
        match found.next() {
            Some(twin) => Err(self.fault(twin, format!("`{key}` is there a second time"))),
            None => Ok(value.filter(|value| !matches!(value, Value::NullKeyword(_)))),
        }
    }

    fn object(&self, value: &'a Value<'a>, what: &str) -> Outcome<&'a Object<'a>> {
        value.as_object().ok_or_else(|| self.fault(value, format!("{what} must be an object")))
    }

    /// People write ports and switches without quotes, and hosts pass them on as text.
    fn string(&self, value: &Value, what: &str) -> Outcome<String> {
        match value {
            Value::StringLit(string) => {
                placeholder::expand(&string.value, self.path).map_err(|cause| self.fault(value, cause))
            }
            Value::NumberLit(number) => Ok(number.value.to_owned()),
            Value::BooleanLit(boolean) => Ok(boolean.value.to_string()),
            _ => Err(self.fault(value, format!("{what} must be a string"))),
        }
    }

    fn fault(&self, place: &impl Ranged, cause: impl Display) -> Failure {
        let before = self.text.get(..place.start()).unwrap_or_default();
        let line = before.matches('\n').count() + 1;
        let column = before.chars().rev().take_while(|c| *c != '\n').count() + 1;
        unusable(self.path, format_args!("at line {line} column {column}, {cause}"))
    }
}
