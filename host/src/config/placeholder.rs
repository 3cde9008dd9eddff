//! Fills in `${...}` and the other placeholders of an entry's strings.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{self, Path};

use super::Environment;
use super::document::Node;
use super::error::Problem;
use super::host::{Host, Location};

/// VS Code's variables whose values depend on the state of the editor.
const EDITOR_STATE: &str = "columnNumber defaultBuildTask execInstallFolder execPath file fileBasename \
    fileBasenameNoExtension fileDirname fileDirnameBasename fileExtname fileWorkspaceFolder \
    fileWorkspaceFolderBasename lineNumber relativeFile relativeFileDirname selectedText";
/// The kinds of `${kind:argument}` that only an editor can resolve.
const EDITOR_KINDS: &str =
    "command config cwd extensionInstallFolder input workspaceFolder workspaceFolderBasename";

/// Where in an entry a string is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Field {
    Command,
    Argument,
    Variable,
    Folder,
    Url,
    Header,
}

impl Field {
    fn description(self) -> &'static str {
        match self {
            Field::Command => "`command`",
            Field::Argument => "each of `args`",
            Field::Variable => "each value of `env`",
            Field::Folder => "`cwd`",
            Field::Url => "the URL",
            Field::Header => "each value of `headers`",
        }
    }
}

/// What a placeholder becomes. `None` leaves it as it is written, and an error is its cause.
type Replacement = Result<Option<String>, String>;

/// Expands the strings of one entry.
pub struct Expander<'a> {
    host: Host,
    location: &'a Location<'a>,
    environment: &'a Environment,
    /// The names under the entry's `env`, and whether each only passes on the variable of that name.
    defined: BTreeMap<&'a str, bool>,
    /// The values that were taken from environment variables.
    pub substitutions: BTreeSet<String>,
    pub warnings: BTreeSet<String>,
}

impl<'a> Expander<'a> {
    pub(super) fn new(
        host: Host,
        location: &'a Location<'a>,
        environment: &'a Environment,
        entry: &'a Node,
    ) -> Result<Self, Problem> {
        let members = entry.get("env")?.and_then(|env| env.members("").ok()).unwrap_or_default();
        let defined = members.iter().map(|member| {
            let value = member.node.text("").unwrap_or_default();
            (member.key.as_str(), is_only_a_reference_to(&member.key, value))
        });
        let (substitutions, warnings) = Default::default();
        Ok(Expander { host, location, environment, defined: defined.collect(), substitutions, warnings })
    }

    pub(super) fn expand(&mut self, node: &Node, field: Field) -> Result<String, Problem> {
        self.expand_text(node.text(field.description())?, field, None).map_err(|cause| node.problem(cause))
    }

    /// Expands the value of the variable `name` under `env`. There, `name` itself means the inherited value,
    /// as in `"PATH": "/opt/bin:${PATH}"`.
    pub(super) fn expand_variable(&mut self, name: &str, node: &Node) -> Result<String, Problem> {
        let text = node.text(Field::Variable.description())?;
        self.expand_text(text, Field::Variable, Some(name)).map_err(|cause| node.problem(cause))
    }

    fn expand_text(&mut self, text: &str, field: Field, own_name: Option<&str>) -> Result<String, String> {
        if matches!(self.host, Host::ClaudeDesktop | Host::Codex | Host::Zed) {
            self.warn_of_unexpanded(text);
            return Ok(text.to_owned());
        }
        if self.host == Host::Unknown {
            self.check_for_bare_variable(text, field)?;
        }
        let has_percent_syntax =
            cfg!(windows) && self.host == Host::Gemini && matches!(field, Field::Variable | Field::Header);
        // Looked up once, so that many `${` without a `}` do not each scan the rest.
        let last_brace = text.rfind('}').unwrap_or(0);
        let (mut expanded, mut rest) = (String::new(), text);
        while let Some(start) = rest.find(|c| c == '$' || (c == '%' && has_percent_syntax)) {
            expanded += &rest[..start];
            rest = &rest[start..];
            let word = leading_word(&rest[1..]);
            let (length, replacement) = if rest.starts_with("${")
                && text.len() - rest.len() < last_brace
                && let Some((inside, _)) = rest[2..].split_once('}')
            {
                (inside.len() + 3, self.braced(inside, field, own_name)?)
            } else if word.is_empty() || self.host != Host::Gemini {
                (1, None)
            } else if rest.starts_with('$') {
                (word.len() + 1, self.bare(word, field, own_name)?)
            } else if rest[1 + word.len()..].starts_with('%') {
                (word.len() + 2, self.bare(word, field, own_name)?)
            } else {
                (1, None)
            };
            expanded += replacement.as_deref().unwrap_or(&rest[..length]);
            rest = &rest[length..];
        }
        self.expand_tilde(expanded + rest, field)
    }

    /// `${inside}`. What no host takes for a placeholder, such as a shell's `${1}`, stays.
    fn braced(&mut self, inside: &str, field: Field, own_name: Option<&str>) -> Replacement {
        if let Some(value) = self.editor_variable(inside)? {
            self.warn_unless(&[Host::VsCode, Host::Cursor], &format!("`${{{inside}}}`"), "the path");
            return Ok(Some(value));
        }
        let (name, default) =
            inside.split_once(":-").map_or((inside, None), |(name, text)| (name, Some(text)));
        match name.split_once(':') {
            Some(("env", name)) if is_name(name) => {
                self.warn_unless(&[Host::VsCode, Host::Cursor], "`${env:NAME}`", "`${NAME}`");
                self.lookup(name, default).map(Some)
            }
            Some((kind, _)) if EDITOR_KINDS.split(' ').any(|known| known == kind) => {
                Err(only_the_editor(&format!("{kind}:...")))
            }
            None if is_name(name) => {
                let is_default = default.is_some() && self.environment.get(name).is_none();
                if !is_default && self.is_left_to_the_server(name, field, own_name)? {
                    return Ok(None);
                }
                self.warn_unless(&[Host::ClaudeCode, Host::Gemini], "`${NAME}`", "`${env:NAME}`");
                self.lookup(name, default).map(Some)
            }
            _ => Ok(None),
        }
    }

    /// Gemini CLI's `$NAME` and `%NAME%`.
    fn bare(&mut self, name: &str, field: Field, own_name: Option<&str>) -> Replacement {
        if self.is_left_to_the_server(name, field, own_name)? {
            return Ok(None);
        }
        match (self.environment.get(name), field) {
            // What follows a `$` may be a part of a password, so it is repeated only if it is like a name.
            (None, Field::Variable | Field::Header) if !is_upper_case_name(name) => Err(
                "Gemini CLI takes a `$` and the word after it for an environment variable, which is not set; \
                 set it, or keep the whole value in a variable"
                    .to_owned(),
            ),
            (Some(_), _) | (None, Field::Variable | Field::Header) => self.lookup(name, None).map(Some),
            // Gemini CLI leaves it, and it may be a variable of a shell script.
            (None, _) => Ok(None),
        }
    }

    fn lookup(&mut self, name: &str, default: Option<&str>) -> Result<String, String> {
        // These two hosts use the default only if the variable is unset. A shell also does if it is empty.
        let keeps_empty = default.is_none() || matches!(self.host, Host::ClaudeCode | Host::Gemini);
        match (self.environment.get(name).filter(|value| keeps_empty || !value.is_empty()), default) {
            (Some(value), _) => {
                self.substitutions.insert(value.to_owned());
                Ok(value.to_owned())
            }
            (None, Some(default)) => Ok(default.to_owned()),
            (None, None) => Err(format!("the environment variable `{name}` is used but not set; set it")),
        }
    }

    /// A name that the entry defines under `env` is never taken from our own environment. The placeholder
    /// stays, for the server to expand as mcp-remote does, which also keeps the value out of its arguments.
    fn is_left_to_the_server(
        &mut self,
        name: &str,
        field: Field,
        own_name: Option<&str>,
    ) -> Result<bool, String> {
        let Some(&is_passed_on) = self.defined.get(name).filter(|_| own_name != Some(name)) else {
            return Ok(false);
        };
        let is_for_the_server = matches!(field, Field::Argument | Field::Variable);
        // With `"NAME": "${NAME}"`, the entry's value and ours are the same.
        if is_passed_on && !(is_for_the_server && matches!(self.host, Host::VsCode | Host::Cursor)) {
            return Ok(false);
        }
        if !is_for_the_server {
            return Err(format!(
                "`{name}` is defined under `env`, which only the server's process sees; write the value here, \
                 or remove it from `env` and set the environment variable"
            ));
        }
        if matches!(self.host, Host::ClaudeCode | Host::Gemini) && self.environment.get(name).is_some() {
            self.warnings.insert(format!(
                "`{name}` is defined under `env`, so its placeholder is left for the server, but {} \
                 would take it from your environment; unset it there",
                self.host
            ));
        }
        Ok(true)
    }

    /// The variables that VS Code and Cursor define.
    fn editor_variable(&self, name: &str) -> Replacement {
        let (workspace, is_vs_code) = (self.location.workspace(), self.host == Host::VsCode);
        let basename = || workspace.file_name().map(Path::new);
        let value = match name {
            "/" | "pathSeparator" => Some(Path::new(path::MAIN_SEPARATOR_STR)),
            "userHome" => self.environment.home.as_deref(),
            "workspaceFolder" => Some(workspace),
            "workspaceFolderBasename" => basename(),
            "cwd" | "workspaceRoot" if is_vs_code => Some(workspace),
            "workspaceRootFolderName" if is_vs_code => basename(),
            _ if is_vs_code && EDITOR_STATE.split(' ').any(|known| known == name) => {
                return Err(only_the_editor(name));
            }
            _ => return Ok(None),
        };
        match value.and_then(Path::to_str) {
            Some(value) => Ok(Some(value.to_owned())),
            None => Err(format!("`${{{name}}}` is not known here; write the path in its place")),
        }
    }

    /// VS Code replaces a leading `~` with the home folder.
    fn expand_tilde(&self, text: String, field: Field) -> Result<String, String> {
        let applies =
            self.host == Host::VsCode && matches!(field, Field::Command | Field::Argument | Field::Folder);
        match text
            .strip_prefix('~')
            .filter(|rest| applies && (rest.is_empty() || rest.starts_with(['/', '\\'])))
        {
            Some(rest) => Ok(self.editor_variable("userHome")?.unwrap_or_default() + rest),
            None => Ok(text),
        }
    }

    /// Warns that a placeholder was filled in, although only `hosts` would do so.
    fn warn_unless(&mut self, hosts: &[Host], placeholder: &str, remedy: &str) {
        let host = self.host;
        if host != Host::Unknown && !hosts.contains(&host) {
            self.warnings.insert(format!(
                "{placeholder} is filled in here, but {host} may leave it as it is; write {remedy}"
            ));
        }
    }

    /// For the hosts that have no placeholders, in whose files one is usually a mistake.
    fn warn_of_unexpanded(&mut self, text: &str) {
        let mut names = text.split("${").skip(1).map(leading_word);
        if names.any(|name| is_name(name) && !self.defined.contains_key(name)) {
            self.warnings
                .insert(format!("{} fills in no `${{...}}`, so it is passed as it is written", self.host));
        }
    }

    /// If the host is unknown, `$NAME` has two meanings: Gemini CLI expands it, and the others do not.
    fn check_for_bare_variable(&mut self, text: &str, field: Field) -> Result<(), String> {
        let begins_word = |at: usize| at == 0 || text[..at].ends_with([' ', '=', ':', '/']);
        let mut names = text.match_indices('$').filter(|(at, _)| begins_word(*at));
        if !names.any(|(at, _)| is_upper_case_name(leading_word(&text[at + 1..]))) {
            return Ok(());
        }
        let cause = "only Gemini CLI fills in `$NAME`, and the file's name does not tell its host";
        if field != Field::Argument {
            return Err(format!("{cause}; write `${{NAME}}`, or give the file the name that its host uses"));
        }
        // An argument may be meant for a shell or a wrapper, which expands it.
        self.warnings
            .insert(format!("{cause}, so it is passed as it is written; to fill it in, write `${{NAME}}`"));
        Ok(())
    }
}

fn only_the_editor(inside: &str) -> String {
    format!("only the editor can fill in `${{{inside}}}`; write `${{env:NAME}}`, and set that variable")
}

/// Whether `text` is just a placeholder for the variable `name`, with or without a default.
fn is_only_a_reference_to(name: &str, text: &str) -> bool {
    let Some(inside) = text.strip_prefix("${").and_then(|rest| rest.strip_suffix('}')) else {
        return text.strip_prefix('$') == Some(name);
    };
    let inside = inside.strip_prefix("env:").unwrap_or(inside);
    inside.split_once(":-").map_or(inside, |(name, _)| name) == name && !inside.contains('}')
}

fn leading_word(text: &str) -> &str {
    &text[..text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len())]
}

fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit()) && leading_word(text) == text
}

fn is_upper_case_name(text: &str) -> bool {
    text.len() > 1 && is_name(text) && !text.contains(|c: char| c.is_ascii_lowercase())
}
