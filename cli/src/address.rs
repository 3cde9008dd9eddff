//! Where a server is. Nothing here has `Debug`, because it may hold secrets.

use std::ffi::OsString;
use std::process::Command;

use mcp_typestate::transport::{Http, Target};

use crate::failure::{Failure, Outcome};

pub enum Address {
    Program(Program),
    Endpoint(Endpoint),
}

#[derive(Default)]
pub struct Program {
    pub name: OsString,
    pub arguments: Vec<OsString>,
    /// `None` removes a variable.
    pub variables: Vec<(String, Option<String>)>,
    pub folder: Option<String>,
}

pub struct Endpoint {
    pub url: String,
    pub headers: Vec<(String, String)>,
}

impl Address {
    pub fn target(&self) -> Target {
        match self {
            Address::Program(program) => program.command().into(),
            Address::Endpoint(endpoint) => endpoint.http().into(),
        }
    }

    /// Adds the `--header` lines. Each replaces the config file's header of that name.
    pub fn add_headers(&mut self, lines: &[String]) -> Outcome {
        let Address::Endpoint(Endpoint { headers, .. }) = self else {
            let misplaced = "`--header` is for a server with a URL, and this one is a program; leave it out";
            return if lines.is_empty() { Ok(()) } else { Err(Failure::usage(misplaced)) };
        };
        let split = |line: &String| {
            let (name, value) = line.split_once(':').filter(|(_, value)| !value.trim().is_empty())?;
            Some((name.trim().to_owned(), value.trim().to_owned()))
        };
        let added: Vec<_> = lines.iter().map(split).collect::<Option<_>>().ok_or_else(|| {
            Failure::usage("a `--header` has no value; write it in quotes, as 'Name: value'")
        })?;
        headers.retain(|(name, _)| !added.iter().any(|(newer, _)| newer.eq_ignore_ascii_case(name)));
        headers.extend(added);
        Ok(())
    }

    pub fn secrets(&self) -> Vec<&str> {
        match self {
            Address::Program(program) => {
                program.variables.iter().filter_map(|(_, value)| value.as_deref()).collect()
            }
            // Word by word too, since a server may repeat a token without its `Bearer`.
            Address::Endpoint(endpoint) => {
                let values = endpoint.headers.iter().map(|(_, value)| value.as_str());
                values.flat_map(|value| value.split_whitespace().chain([value])).collect()
            }
        }
    }
}

impl Endpoint {
    pub fn http(&self) -> Http {
        self.headers.iter().fold(Http::new(&self.url), |http, (name, value)| http.header(name, value))
    }
}

impl Program {
    fn command(&self) -> Command {
        let mut command = Command::new(&self.name);
        command.args(&self.arguments);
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
