//! Decides which of the values that a server is given may be secret.

use std::collections::BTreeSet;
use std::env;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::percent_decode_str;
use serde_json::Value;
use url::Url;

use crate::config::{Address, Entry, Program};

/// An inherited variable is taken for a secret if its name has one of these words.
const SECRET_WORDS: [&str; 7] = ["AUTH", "CREDENTIAL", "KEY", "PASSWD", "PASSWORD", "SECRET", "TOKEN"];
/// Some services put the key in a URL's path. Shorter segments are words such as `streamable`.
const MIN_PATH_KEY_BYTES: usize = 16;
/// How far to look inside a value: `--env=HEADERS={"Authorization": "Bearer x"}` has four levels.
const MAX_DEPTH: usize = 6;

/// Each value that may be secret, and the parts of it that a server may repeat on their own.
pub fn of(entry: &Entry) -> BTreeSet<String> {
    let mut secrets = Secrets { found: BTreeSet::new(), folder: Path::new("") };
    match &entry.address {
        Address::Program(program) => secrets.add_program(program),
        Address::Endpoint(endpoint) => {
            secrets.add_parts(&endpoint.url, MAX_DEPTH);
            for (_, value) in &endpoint.headers {
                secrets.add(value);
                // Such as each cookie, or a token after a scheme that we do not know.
                value.split([' ', '\t', ';', ',']).for_each(|word| secrets.add(word));
            }
        }
    }
    entry.substitutions.iter().for_each(|value| secrets.add_unless_public(value, MAX_DEPTH));
    secrets.found
}

/// Whether the name of a variable or an option says that its value is secret.
pub fn names_secret(name: &str) -> bool {
    // Git's `AUTHOR` variables have the word `AUTH`, and hold only a name and an address.
    let name = name.to_uppercase().replace("AUTHOR_", "");
    SECRET_WORDS.iter().any(|word| name.contains(word))
}

struct Secrets<'a> {
    found: BTreeSet<String>,
    /// The server's working folder, from which a relative path starts.
    folder: &'a Path,
}

impl<'a> Secrets<'a> {
    fn add_program(&mut self, program: &'a Program) {
        self.folder = program.folder.as_deref().unwrap_or(self.folder);
        program.variables.iter().filter_map(|(_, value)| value.as_deref()).for_each(|value| self.add(value));
        for argument in &program.arguments {
            self.add_unless_public(&argument.to_string_lossy(), MAX_DEPTH);
        }
        // A whole command line that was written as the program's name is repeated when it fails to start.
        let name = program.name.to_string_lossy();
        if !self.is_path(&name) {
            name.split_whitespace().skip(1).for_each(|word| self.add_unless_public(word, MAX_DEPTH));
        }
        for (name, value) in env::vars_os() {
            if names_secret(&name.to_string_lossy()) {
                self.add_unless_public(&value.to_string_lossy(), MAX_DEPTH);
            }
        }
    }

    fn add(&mut self, value: &str) {
        self.found.insert(value.to_owned());
        self.add_parts(value, MAX_DEPTH);
    }

    /// Nothing marks an argument as secret, so each is taken for one unless it is plainly something else.
    fn add_unless_public(&mut self, value: &str, depth: usize) {
        let is_made_of =
            |text: &str, symbols: &str| text.chars().all(|c| c.is_ascii_lowercase() || symbols.contains(c));
        let is_option = |text: &str| text.starts_with("--") && is_made_of(text, "-");
        if let Some((name, option_value)) = value.split_once('=')
            && is_option(name)
            && let Some(depth) = depth.checked_sub(1)
        {
            return self.add_unless_public(option_value.trim_matches(['"', '\'']), depth);
        }
        let is_package = is_made_of(value, "-_./@") && (value.contains("mcp") || value.contains("server"));
        if is_option(value) || is_package || self.is_path(value) {
            return;
        }
        // Of a URL, only some parts are secret, and the rest says which server failed.
        if parse_url(value).is_none() {
            self.found.insert(value.to_owned());
        }
        self.add_parts(value, depth);
    }

    fn add_parts(&mut self, value: &str, depth: usize) {
        let Some(depth) = depth.checked_sub(1) else { return };
        if let Some(url) = parse_url(value) {
            return self.add_url(&url);
        }
        if value.starts_with(['{', '['])
            && let Ok(json) = serde_json::from_str(value)
        {
            return self.add_strings(&json, depth);
        }
        let words: Vec<_> =
            value.split_whitespace().map(|word| word.trim_matches(['"', '\'', ';'])).collect();
        if let [name, header_value] = words[..]
            && name.ends_with(':')
        {
            self.add_unless_public(header_value, depth);
        } else if words.len() > 1 {
            // A header with a scheme, or a shell script, whose plain words may be its own messages.
            for (before, word) in [""].iter().chain(&words).zip(&words) {
                let before = before.to_uppercase();
                let names_secret = (before.starts_with('-') || before.ends_with(':'))
                    && SECRET_WORDS.iter().any(|secret| before.contains(secret));
                if names_secret || ["BASIC", "BEARER", "TOKEN"].iter().any(|scheme| before.ends_with(scheme))
                {
                    self.add_unless_public(word, depth);
                } else {
                    self.add_parts(word, depth);
                }
            }
        } else if let Some((_, after)) = value.split_once(['=', ':']) {
            // `NAME=x`, `X-Key:x` or `user:x`.
            self.add_unless_public(after.trim_matches(['"', '\'']), depth);
        }
        // A connection string, such as `Server=a;Password=x`.
        if value.contains(';') {
            value.split(';').for_each(|setting| self.add_parts(setting, depth));
        }
    }

    fn add_strings(&mut self, json: &Value, depth: usize) {
        match json {
            Value::String(text) => self.add_unless_public(text, depth),
            Value::Array(items) => items.iter().for_each(|item| self.add_strings(item, depth)),
            Value::Object(members) => members.values().for_each(|member| self.add_strings(member, depth)),
            _ => {}
        }
    }

    fn add_url(&mut self, url: &Url) {
        let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let (user, password) = (decoded(url.username()), url.password().map(decoded));
        if !user.is_empty() || password.is_some() {
            // This is how they are sent, as Basic authentication.
            self.found
                .insert(BASE64_STANDARD.encode(format!("{user}:{}", password.as_deref().unwrap_or(""))));
            // A user name without a password is a token.
            self.found.insert(password.unwrap_or(user));
        }
        let pairs = url.query_pairs().map(|(name, value)| if value.is_empty() { name } else { value });
        self.found.extend(pairs.map(String::from).chain(url.fragment().map(decoded)));
        let segments = url.path_segments().into_iter().flatten();
        self.found.extend(segments.filter(|segment| segment.len() >= MIN_PATH_KEY_BYTES).map(decoded));
    }

    /// Whether `value` names a file or a folder, or a missing file in a folder that exists.
    fn is_path(&self, value: &str) -> bool {
        let folder = Path::new(value).parent().filter(|folder| folder.file_name().is_some());
        self.folder.join(value).exists()
            || (!value.contains(char::is_whitespace)
                && folder.is_some_and(|folder| self.folder.join(folder).is_dir()))
    }
}

fn parse_url(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(|url| url.has_host() && !text.contains(char::is_whitespace))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn secrets_in(arguments: &[&str]) -> BTreeSet<String> {
        of(&Address::Program(Program::new("", arguments)).into())
    }

    #[test]
    fn a_secret_is_found_inside_an_argument() {
        for argument in [
            "s3cret/t0ken",
            "--token=s3cret/t0ken",
            "--env=API=s3cret/t0ken",
            "Authorization: Bearer s3cret/t0ken",
            "Authorization:Bearer s3cret/t0ken",
            "X-Api-Key: s3cret/t0ken",
            "X-Tenant: s3cret/t0ken",
            "user:s3cret/t0ken",
            "postgres://user:s3cret%2Ft0ken@db.example/app",
            "https://s3cret%2Ft0ken@git.example/",
            "--url=https://notes.example/mcp?a=1&key=s3cret%2ft0ken",
            "Server=db;Password=s3cret/t0ken;Encrypt=true",
            r#"--config={"headers": {"Authorization": "Bearer s3cret/t0ken"}}"#,
            "cd app; API=s3cret/t0ken exec notes",
            "exec notes --api-key 's3cret/t0ken'",
        ] {
            assert!(secrets_in(&[argument]).contains("s3cret/t0ken"), "{argument}");
        }
    }

    #[test]
    fn options_packages_paths_and_plain_urls_are_not_secret() {
        let public = [
            "--read-only",
            "@modelcontextprotocol/server-memory",
            env!("CARGO_MANIFEST_DIR"),
            concat!(env!("CARGO_MANIFEST_DIR"), "/missing.js"),
            "https://notes.example/streamable",
        ];
        assert_eq!(secrets_in(&public), secrets_in(&[]));
        assert!(!secrets_in(&["echo error: database unreachable >&2"]).contains("database"));
    }
}
