//! The keys that turn a server off, or that confine it in a way that only its host can.

use std::collections::BTreeSet;

use super::document::Node;
use super::error::Problem;
use super::host::Host;
use super::servers::Definition;

/// Refuses an entry that its host would not start, or would start in a way that cannot be copied here.
pub(super) fn check(definition: &Definition, warnings: &mut BTreeSet<String>) -> Result<(), Problem> {
    let entry = definition.entry;
    if let Some(key) = turned_off_by(definition)? {
        return Err(entry.problem(format!("the server is turned off by `{key}`; change that to use it")));
    }
    // Scripts rely on being able to name such an entry, so this key only warns.
    if entry.get("disabled")?.is_some_and(is_on) {
        warnings.insert("the entry is `disabled` for its host, and is used here all the same".to_owned());
    }
    for key in ["environment_id", "experimental_environment"] {
        if let Some(place) = entry.get(key)?.filter(|place| place.text("").ok() != Some("local")) {
            return Err(place.problem(format!(
                "`{key}` has the server run somewhere else; to run it here, use a copy of the file \
                 without that key"
            )));
        }
    }
    // The rest has no effect on a server with a URL.
    if entry.get("command")?.is_none() {
        return Ok(());
    }
    if let Some(file) = entry.get("envFile")? {
        return Err(file.problem("`envFile` is not read; use `env` with `${env:NAME}` in its place"));
    }
    refuse_sandbox(definition)
}

/// Whether the host would leave this server out. A switch that cannot be read is left for [`check`] to report.
pub(super) fn is_off(definition: &Definition) -> bool {
    matches!(turned_off_by(definition), Ok(Some(_)))
        || matches!(definition.entry.get("disabled"), Ok(Some(switch)) if is_on(switch))
}

/// The key that keeps the host from using this server, if there is one.
fn turned_off_by(definition: &Definition) -> Result<Option<&'static str>, Problem> {
    let Definition { name, entry, root, project, .. } = *definition;
    let has_name = |names: Vec<&str>| names.contains(&name);
    let disabled_here = project.map_or(Ok(None), |project| project.strings_at(&["disabledMcpServers"]))?;
    let allowed = root.strings_at(&["mcp", "allowed"])?.filter(|names| !names.is_empty());
    let switches = [
        ("enabled", entry.bool_of("enabled")? == Some(false)),
        ("disabledMcpServers", disabled_here.is_some_and(has_name)),
        ("mcp.excluded", root.strings_at(&["mcp", "excluded"])?.is_some_and(has_name)),
        ("mcp.allowed", !allowed.is_none_or(has_name)),
        (
            "chat.mcp.access",
            root.get("chat.mcp.access")?.is_some_and(|access| access.text("").ok() == Some("none")),
        ),
        ("disable_ai", root.bool_of("disable_ai")? == Some(true)),
    ];
    Ok(switches.into_iter().find(|(_, is_off)| *is_off).map(|(key, _)| key))
}

fn refuse_sandbox(Definition { host, entry, root, .. }: &Definition) -> Result<(), Problem> {
    let mut settings = vec![("sandboxEnabled", entry.get("sandboxEnabled")?)];
    // In VS Code, `sandbox` holds only the rules, which have no effect without `sandboxEnabled`.
    if *host != Host::VsCode {
        settings.push(("sandbox", entry.get("sandbox")?));
    }
    // Gemini CLI moves itself into its sandbox, and starts its servers there.
    if *host == Host::Gemini {
        let switch = root.get_path(&["tools", "sandbox", "enabled"])?;
        settings.push(("tools.sandbox", switch.or(root.get_path(&["tools", "sandbox"])?)));
        settings.push(("sandbox", root.get("sandbox")?));
    }
    match settings.into_iter().find_map(|(key, node)| Some((key, node.filter(|node| is_on(node))?))) {
        Some((key, node)) => Err(node.problem(format!(
            "`{key}` asks for a sandbox, which only the host can set up; start the server in a sandbox of \
             your own, or use a copy of the file without that key"
        ))),
        None => Ok(()),
    }
}

/// Whatever is not plainly `false` counts as on.
fn is_on(switch: &Node) -> bool {
    switch.text("").ok() != Some("false")
}
