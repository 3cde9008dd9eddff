//! Finds the entries of a file, under the keys that each host uses.

use std::collections::BTreeSet;
use std::path::Path;

use super::Environment;
use super::document::{Member, Node};
use super::error::{Problem, quoted};
use super::host::{Host, Location, is_same_folder};

/// The entries that apply in the current folder.
pub struct Servers<'a> {
    root: &'a Node,
    /// The tables of entries at the top of the file, each with the host that reads it.
    tables: Vec<(Host, &'a [Member])>,
    /// Claude Code's settings for the current folder, from `projects`.
    project: Option<&'a Node>,
    project_entries: &'a [Member],
    /// The other folders under `projects` that have servers.
    other_folders: Vec<&'a str>,
}

/// One entry, with the parts of the file around it that can restrict it.
pub struct Definition<'a> {
    pub name: &'a str,
    pub host: Host,
    pub entry: &'a Node,
    pub root: &'a Node,
    pub project: Option<&'a Node>,
}

impl<'a> Servers<'a> {
    pub fn of(root: &'a Node, path: &Path, environment: &Environment) -> Result<Self, Problem> {
        root.members("the whole file")?;
        let mut servers = Servers {
            root,
            tables: Vec::new(),
            project: None,
            project_entries: &[],
            other_folders: Vec::new(),
        };
        let has_projects = servers.read_projects(&environment.current_folder)?;
        let mcp_servers_host = match Host::of_mcp_servers(&Location::new(path, environment)) {
            Host::Unknown if has_projects => Host::ClaudeCode,
            host => host,
        };
        for (host, keys) in [
            (mcp_servers_host, &["mcpServers"][..]),
            (Host::VsCode, &["servers"]),
            (Host::VsCode, &["mcp", "servers"]),
            (Host::Zed, &["context_servers"]),
            (Host::Codex, &["mcp_servers"]),
        ] {
            if let Some(table) = root.get_path(keys)? {
                servers.tables.push((host, table.members(&format!("`{}`", keys.join(".")))?));
            }
        }
        if servers.tables.is_empty() && !has_projects {
            return Err(root.problem(
                "there is no `mcpServers` or `servers` in the object, and no `context_servers` \
                 or `mcp_servers`",
            ));
        }
        Ok(servers)
    }

    /// Returns whether any folder has the key `mcpServers`, which marks the file as Claude Code's.
    fn read_projects(&mut self, current: &Path) -> Result<bool, Problem> {
        let projects = self.root.get("projects")?.and_then(|projects| projects.members("").ok());
        let projects = projects.unwrap_or_default();
        let find = |folder: &Path| {
            let is_it = |key: &Path| key.is_absolute() && is_same_folder(key, folder);
            projects.iter().find(|project| is_it(Path::new(&project.key)))
        };
        // Claude Code files a folder that is inside a Git repository under the repository's root.
        let repository = || current.ancestors().find(|folder| folder.join(".git").exists());
        let own = find(current).or_else(|| find(repository()?));
        if let Some(own) = own {
            self.project = Some(&own.node);
            self.project_entries = own.node.members_of("mcpServers")?;
        }
        let mut has_projects = false;
        for project in projects {
            // A mistake under another folder does not concern this one.
            let Ok(Some(table)) = project.node.get("mcpServers") else { continue };
            has_projects = true;
            let is_own = own.is_some_and(|own| std::ptr::eq(own, project));
            if !is_own && table.members("").is_ok_and(|entries| !entries.is_empty()) {
                self.other_folders.push(&project.key);
            }
        }
        Ok(has_projects)
    }

    /// As in Claude Code, the current folder's entry takes precedence over one at the top of the file.
    pub fn find(&self, name: &'a str) -> Result<Option<Definition<'a>>, Problem> {
        for tables in [&[(Host::ClaudeCode, self.project_entries)][..], &self.tables] {
            let entries =
                tables.iter().flat_map(|(host, table)| table.iter().map(move |entry| (*host, entry)));
            let mut named = entries.filter(|(_, entry)| entry.key == name);
            let Some((host, Member { node: entry, .. })) = named.next() else { continue };
            if let Some((_, second)) = named.next() {
                return Err(Problem::at(second.key_offset, "the server is there a second time; remove one"));
            }
            entry.members("a server's entry")?;
            return Ok(Some(Definition { name, host, entry, root: self.root, project: self.project }));
        }
        Ok(None)
    }

    /// Each name once, in the order of the file.
    pub fn names(&self) -> Vec<&'a str> {
        let mut seen = BTreeSet::new();
        let entries = self.project_entries.iter().chain(self.tables.iter().flat_map(|(_, table)| *table));
        entries.map(|entry| entry.key.as_str()).filter(|name| seen.insert(*name)).collect()
    }

    pub fn describe(&self) -> String {
        let names: Vec<_> = self.names().into_iter().map(quoted).collect();
        let names = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
        if self.other_folders.is_empty() {
            return format!("its servers: {names}");
        }
        let folders: Vec<_> = self.other_folders.iter().map(|folder| quoted(folder)).collect();
        format!(
            "its servers for the current folder: {names}; for its others, run this in one of these folders: {}",
            folders.join(", ")
        )
    }
}
