//! An entry that starts a program.

use std::ffi::OsString;
use std::path::{self, Path, PathBuf};
use std::process::Command;

use super::document::Node;
use super::error::Problem;
use super::host::{Host, Location};
use super::placeholder::{Expander, Field};
use super::servers::Definition;
use super::{Environment, inheritance};

/// A program that serves on its standard streams.
#[non_exhaustive]
pub struct Program {
    /// Its name or path.
    pub name: OsString,
    /// Its arguments. No shell reads them.
    pub arguments: Vec<OsString>,
    /// The environment before `variables` are applied. `None` is all of this process's.
    pub inherited: Option<Vec<(OsString, OsString)>>,
    /// The entry's `env`. `None` removes a variable.
    pub variables: Vec<(String, Option<String>)>,
    /// Its working folder. `None` is this process's.
    pub folder: Option<PathBuf>,
}

impl Program {
    /// A program that runs in this process's folder and environment.
    pub fn new(name: impl Into<OsString>, arguments: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        let (name, arguments) = (name.into(), arguments.into_iter().map(Into::into).collect());
        Program { name, arguments, inherited: None, variables: Vec::new(), folder: None }
    }

    pub(super) fn read(
        definition: &Definition,
        command: &Node,
        location: &Location,
        environment: &Environment,
        expander: &mut Expander,
    ) -> Result<Self, Problem> {
        let host = definition.host;
        // Older versions of Zed write `"command": {"path": .., "args": .., "env": ..}`.
        let (fields, command) = match command.get("path")? {
            Some(path) if host == Host::Zed => (command, path),
            _ => (definition.entry, command),
        };
        let name = expander.expand(command, Field::Command)?;
        if name.is_empty() {
            return Err(command.problem("`command` is empty; write the program's name"));
        }
        let mut arguments = Vec::new();
        for argument in fields.elements_of("args")? {
            arguments.push(expander.expand(argument, Field::Argument)?.into());
        }
        let mut variables = Vec::new();
        for member in fields.members_of("env")? {
            let value = (!member.node.is_null()).then(|| expander.expand_variable(&member.key, &member.node));
            let mut value = value.transpose()?;
            // VS Code appends to the `PATH` that it has, which decides what program a name means.
            if host == Host::VsCode
                && member.key.eq_ignore_ascii_case("PATH")
                && let Some(inherited) = environment.get(&member.key).filter(|path| !path.is_empty())
            {
                value =
                    value.map(|added| format!("{inherited}{}{added}", if cfg!(windows) { ';' } else { ':' }));
            }
            variables.push((member.key.clone(), value));
        }

        let default_folder = location.working_folder(host);
        let base = default_folder.unwrap_or(&environment.current_folder);
        let folder = match working_folder(definition, expander)? {
            Some(folder) => Some(base.join(folder)),
            None => default_folder.map(Path::to_owned),
        };
        // `Command` leaves it to the platform whether a relative path starts from the child's folder.
        let name = match &folder {
            Some(folder) if name.contains(path::is_separator) => folder.join(name).into(),
            _ => name.into(),
        };
        let inherited = inheritance::inherited_variables(definition, base, environment)?;
        Ok(Program { name, arguments, inherited, variables, folder })
    }

    /// The command that starts it.
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.name);
        command.args(&self.arguments);
        if let Some(inherited) = &self.inherited {
            command.env_clear().envs(inherited.iter().cloned());
        }
        for (name, value) in &self.variables {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        if let Some(folder) = &self.folder {
            command.current_dir(folder);
        }
        command
    }
}

/// The entry's `cwd`, unless that is absent or empty.
fn working_folder(definition: &Definition, expander: &mut Expander) -> Result<Option<String>, Problem> {
    let Some(cwd) = definition.entry.get("cwd")? else { return Ok(None) };
    match definition.host {
        Host::Zed => {
            return Err(cwd.problem("Zed has no `cwd`, and starts a server in the project; remove it"));
        }
        host @ (Host::ClaudeCode | Host::ClaudeDesktop) => {
            expander
                .warnings
                .insert(format!("`cwd` is applied here, but {host} may ignore it; use absolute paths"));
        }
        _ => {}
    }
    Ok(Some(expander.expand(cwd, Field::Folder)?).filter(|folder| !folder.is_empty()))
}
