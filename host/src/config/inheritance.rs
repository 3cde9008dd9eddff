//! Which of its own environment variables each host passes on to a server.

use std::ffi::OsString;
use std::path::Path;

use super::Environment;
use super::environment::is_same_name;
use super::error::Problem;
use super::host::Host;
use super::servers::Definition;

/// Few programs start on Windows without these, so they are passed for both Claude Desktop and Codex.
const WINDOWS: &str = "APPDATA COMSPEC HOMEDRIVE HOMEPATH LOCALAPPDATA PATH PATHEXT PROCESSOR_ARCHITECTURE \
    PROGRAMFILES SYSTEMDRIVE SYSTEMROOT TEMP TMP USERDOMAIN USERNAME USERPROFILE";
const CLAUDE_DESKTOP: &str = if cfg!(windows) { WINDOWS } else { "HOME LOGNAME PATH SHELL TERM USER" };
const CODEX: &str = if cfg!(windows) {
    WINDOWS
} else {
    "HOME LANG LC_ALL LOGNAME PATH SHELL TERM TMPDIR TZ USER __CF_USER_TEXT_ENCODING"
};

const GEMINI_ALWAYS: &str = "COLORTERM COMSPEC HOME LANG LOGNAME PATH PATHEXT SHELL SYSTEMDRIVE SYSTEMROOT \
    TEMP TERM TMP TMPDIR USER USERPROFILE WINDIR";
const GEMINI_NEVER: &str = "AWS_DEFAULT_REGION AZURE_CLIENT_ID AZURE_TENANT_ID CLIENT_ID CONNECTION_STRING \
    DATABASE_URL DB_URI FIREBASE_PROJECT_ID GOOGLE_CLOUD_ACCOUNT GOOGLE_CLOUD_PROJECT SLACK_WEBHOOK_URL \
    TWILIO_ACCOUNT_SID";
const GEMINI_SECRET_WORDS: &str = "AUTH CERT CREDENTIAL CREDS KEY PASSWD PASSWORD PRIVATE SECRET TOKEN";
/// How the keys and tokens begin that Gemini CLI recognizes in a value, in upper case.
const GEMINI_SECRET_PREFIXES: &str = "AIZASY AKIA EYJ GHO_ GHP_ GHR_ GHS_ GHU_ GITHUB_PAT_ RK_LIVE_ RK_TEST_ \
    SK_LIVE_ SK_TEST_ XOXA- XOXB- XOXP- XOXR-";
const MIN_TOKEN_BYTES: usize = 20;

/// The environment that the entry's `env` is added to. `None` is the whole of `environment`.
pub fn inherited_variables(
    definition: &Definition,
    project: &Path,
    environment: &Environment,
) -> Result<Option<Vec<(OsString, OsString)>>, Problem> {
    let mut variables = environment.variables.clone();
    match definition.host {
        Host::ClaudeDesktop => {
            variables.retain(|(name, _)| CLAUDE_DESKTOP.split(' ').any(|kept| is_same_name(name, kept)));
        }
        Host::Codex => {
            let kept: Vec<_> = CODEX.split(' ').chain(codex_forwarded_names(definition)?).collect();
            variables.retain(|(name, _)| kept.iter().any(|kept| is_same_name(name, kept)));
        }
        Host::Gemini => {
            let filter = GeminiFilter::read(definition, environment)?;
            variables.retain(|(name, value)| filter.keeps(&name.to_string_lossy(), &value.to_string_lossy()));
            variables.push(("GEMINI_CLI".into(), "1".into()));
        }
        Host::ClaudeCode => variables.push(("CLAUDE_PROJECT_DIR".into(), project.into())),
        Host::Cursor | Host::VsCode | Host::Zed | Host::Unknown => return Ok(None),
    }
    Ok(Some(variables))
}

/// Each of `env_vars` is a name, or a table with a `name` and a `source`.
fn codex_forwarded_names<'a>(definition: &Definition<'a>) -> Result<Vec<&'a str>, Problem> {
    let mut names = Vec::new();
    for variable in definition.entry.elements_of("env_vars")? {
        if let Some(source) = variable.get("source")?
            && source.text("`source`")? != "local"
        {
            return Err(
                source.problem("only Codex can read a remote variable; set it here, and remove `source`")
            );
        }
        names.push(variable.get("name")?.unwrap_or(variable).text("each of `env_vars`")?);
    }
    Ok(names)
}

/// Gemini CLI withholds the variables that look like credentials.
struct GeminiFilter<'a> {
    allowed: Vec<&'a str>,
    blocked: Vec<&'a str>,
    /// In GitHub Actions it passes only the variables that it knows.
    is_strict: bool,
}

impl<'a> GeminiFilter<'a> {
    fn read(definition: &Definition<'a>, environment: &Environment) -> Result<Self, Problem> {
        let list = |key| definition.root.strings_at(&["security", "environmentVariableRedaction", key]);
        Ok(GeminiFilter {
            allowed: list("allowed")?.unwrap_or_default(),
            blocked: list("blocked")?.unwrap_or_default(),
            is_strict: environment.get("GITHUB_SHA").is_some_and(|commit| !commit.is_empty())
                || environment.get("SURFACE") == Some("Github"),
        })
    }

    /// The first rule that applies decides.
    fn keeps(&self, name: &str, value: &str) -> bool {
        let name = name.to_uppercase();
        let is_in = |list: &[&str]| list.iter().any(|listed| listed.eq_ignore_ascii_case(&name));
        let is_secret_name = GEMINI_NEVER.split(' ').any(|never| never == name)
            || GEMINI_SECRET_WORDS.split(' ').any(|word| name.contains(word));
        let rules = [
            (name.starts_with("GEMINI_CLI_"), true),
            (holds_credential(&value.to_uppercase()), false),
            (name.starts_with("GIT_CONFIG_"), true),
            (is_secret_name, false),
            (is_in(&self.allowed), true),
            (is_in(&self.blocked), false),
            (GEMINI_ALWAYS.split(' ').any(|always| always == name), true),
        ];
        rules.into_iter().find(|(applies, _)| *applies).map_or(!self.is_strict, |(_, keeps)| keeps)
    }
}

/// Whether an upper-case value has a PEM block, a URL with a password, or a token of a well-known form.
fn holds_credential(value: &str) -> bool {
    let has_password = |after_scheme: &str| {
        let word = after_scheme.split(char::is_whitespace).next().unwrap_or_default();
        word.split_once('@').is_some_and(|(user, _)| user.contains(':'))
    };
    let is_token = |word: &str| {
        word.len() >= MIN_TOKEN_BYTES
            && GEMINI_SECRET_PREFIXES.split(' ').any(|prefix| word.starts_with(prefix))
    };
    value.contains("-----BEGIN ")
        || value.split("://").skip(1).any(has_password)
        || value.split(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '-').any(is_token)
}
