//! The lists with which a config file withholds some of a server's tools.

use std::collections::BTreeSet;

use super::document::{Node, Value};
use super::error::Problem;
use super::host::Host;
use super::servers::Definition;

/// The tools that an entry's host would offer. The default is all of them.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct ToolFilter {
    /// If this is set, no other tool is offered.
    pub included: Option<BTreeSet<String>>,
    /// This takes precedence over `included`.
    pub excluded: BTreeSet<String>,
}

impl ToolFilter {
    /// Whether the host would offer the tool of this name.
    pub fn allows(&self, tool: &str) -> bool {
        !self.excluded.contains(tool) && self.included.as_ref().is_none_or(|included| included.contains(tool))
    }

    /// A list applies in any host's file, because an entry is often copied from one host to another.
    pub(super) fn read(definition: &Definition) -> Result<Self, Problem> {
        let (entry, mut filter) = (definition.entry, ToolFilter::default());
        if let Some(names) = entry.strings_at(&["includeTools"])? {
            // Gemini CLI also accepts `name(arguments)`, and compares only the name.
            filter.include_only(
                names.into_iter().map(|name| name.split_once('(').map_or(name, |(name, _)| name)),
            );
        }
        if let Some(names) = entry.strings_at(&["enabled_tools"])? {
            filter.include_only(names);
        }
        // Only a list of names restricts. In Codex, `tools` is a table that says when to ask the user.
        if let Some(Node { value: Value::Array(tools), .. }) = entry.get("tools")?
            && !tools.iter().any(Node::is_object)
            && let Some(names) = entry.strings_at(&["tools"])?.filter(|names| !names.contains(&"*"))
        {
            filter.include_only(names);
        }
        for key in ["excludeTools", "disabled_tools", "disabledTools"] {
            filter.excluded.extend(entry.strings_at(&[key])?.into_iter().flatten().map(str::to_owned));
        }
        match definition.host {
            Host::Gemini => filter.apply_gemini_settings(definition)?,
            Host::Zed => filter.apply_zed_profile(definition)?,
            _ => {}
        }
        Ok(filter)
    }

    fn include_only<'a>(&mut self, names: impl IntoIterator<Item = &'a str>) {
        let is_included =
            |name: &&str| self.included.as_ref().is_none_or(|included| included.contains(*name));
        self.included = Some(names.into_iter().filter(is_included).map(str::to_owned).collect());
    }

    /// The file's own list of excluded tools names them with or without their server.
    fn apply_gemini_settings(&mut self, Definition { name, root, .. }: &Definition) -> Result<(), Problem> {
        let prefixes = [format!("mcp_{name}_"), format!("{name}__")];
        for keys in [&["tools", "exclude"][..], &["excludeTools"]] {
            for tool in root.strings_at(keys)?.unwrap_or_default() {
                match prefixes.iter().find_map(|prefix| tool.strip_prefix(prefix)) {
                    Some("*") => self.include_only([]),
                    unqualified => _ = self.excluded.insert(unqualified.unwrap_or(tool).to_owned()),
                }
            }
        }
        Ok(())
    }

    /// Zed turns tools on and off in an agent profile. The default profile is the one that applies here.
    fn apply_zed_profile(&mut self, Definition { name, root, .. }: &Definition) -> Result<(), Problem> {
        let profile_name = root.get_path(&["agent", "default_profile"])?;
        let profile_name = profile_name.map_or(Ok("write"), |name| name.text("`default_profile`"))?;
        let Some(profile) = root.get_path(&["agent", "profiles", profile_name])? else { return Ok(()) };
        let mut turned_on = Vec::new();
        if let Some(server) = profile.get_path(&["context_servers", name])? {
            for tool in server.members_of("tools")? {
                match tool.node.value {
                    Value::Bool(true) => turned_on.push(tool.key.as_str()),
                    _ => _ = self.excluded.insert(tool.key.clone()),
                }
            }
        }
        // Zed's own defaults turn this on for the profile `write`.
        if !profile.bool_of("enable_all_context_servers")?.unwrap_or(profile_name == "write") {
            self.include_only(turned_on);
        }
        Ok(())
    }
}
