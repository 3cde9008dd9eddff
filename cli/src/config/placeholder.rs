//! The `${...}` that hosts fill in.

use std::env;
use std::path::{self, Path};

/// Fills in the placeholders of a string from the file `config`. What no host would take for one,
/// such as a shell's `${1}`, stays as it is.
pub fn expand(text: &str, config: &Path) -> Result<String, String> {
    let (mut expanded, mut rest) = (String::new(), text);
    while let Some((before, opened)) = rest.split_once("${")
        && let Some((inside, after)) = opened.split_once('}')
    {
        expanded += before;
        expanded += &value(inside, config)?.unwrap_or_else(|| format!("${{{inside}}}"));
        rest = after;
    }
    Ok(expanded + rest)
}

fn value(inside: &str, config: &Path) -> Result<Option<String>, String> {
    let folder = match inside {
        "workspaceFolder" => workspace(config),
        "userHome" => env::home_dir(),
        _ => return variable(inside),
    };
    let folder = folder.and_then(|folder| folder.into_os_string().into_string().ok());
    folder.map(Some).ok_or_else(|| format!("`${{{inside}}}` is not known here; write the path in its place"))
}

fn variable(inside: &str) -> Result<Option<String>, String> {
    let (name, default) = inside.split_once(":-").map_or((inside, None), |(name, text)| (name, Some(text)));
    let name = match name.split_once(':') {
        Some(("env", name)) => name,
        Some((kind @ ("input" | "command" | "config"), _)) => {
            return Err(format!(
                "only the editor can fill in `${{{kind}:...}}`; write `${{env:NAME}}`, and set that variable"
            ));
        }
        _ => name,
    };
    let is_name = name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if !is_name {
        return Ok(None);
    }
    let set = env::var(name).ok().filter(|value| !value.is_empty() || default.is_none());
    match set.or(default.map(str::to_owned)) {
        Some(value) => Ok(Some(value)),
        None => Err(format!("the environment variable `{name}` is used but not set; set it")),
    }
}

/// The folder of the file, or the one above if that is the editor's own.
fn workspace(config: &Path) -> Option<path::PathBuf> {
    let config = path::absolute(config).ok()?;
    let is_editors = |folder: &Path| folder.ends_with(".vscode") || folder.ends_with(".cursor");
    config.ancestors().skip(1).find(|folder| !is_editors(folder)).map(Path::to_owned)
}
