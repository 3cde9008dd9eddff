//! Turns the command line's TARGET into a server's address.

use std::path::Path;

use clap::Parser;
use mcp_typestate::transport::Target;

use crate::args::{Arguments, Command};
use crate::config::{Address, Config, ConfigError, Endpoint, Entry, Environment, Program};
use crate::failure::{Failure, Outcome};
use crate::{args, diagnostics, input};

pub fn resolve(target: &args::Target) -> Outcome<Entry> {
    let mut entry = match (&target.config, &target.url, target.command.split_first()) {
        (Some(path), ..) => read_entry(path, target.server.as_deref())?,
        (_, Some(url), _) => Address::Endpoint(Endpoint::new(url)).into(),
        (.., Some((name, arguments))) => Address::Program(Program::new(name, arguments)).into(),
        (None, None, None) => {
            return Err(Failure::usage("no server is named").hint(
                "End with `-- COMMAND ARGS...`, or pass `--url URL` or `--config FILE --server NAME`.",
            ));
        }
    };
    match &mut entry.address {
        Address::Endpoint(endpoint) => add_headers(endpoint, &target.header)?,
        Address::Program(_) if target.header.is_empty() => {}
        Address::Program(_) => {
            return Err(Failure::usage(
                "`--header` is for a server with a URL, and this one is a program; leave it out",
            ));
        }
    }
    Ok(entry)
}

/// The library's transport for one connection to `address`.
pub fn transport(address: &Address) -> Target {
    match address {
        Address::Program(program) => program.command().into(),
        Address::Endpoint(endpoint) => endpoint.http().into(),
    }
}

/// Each server that the config file turns on, by name. The file's own proxy is left out, with a warning.
pub fn resolve_all(path: &Path) -> Outcome<Vec<(String, Outcome<Entry>)>> {
    let config = read_config(path)?;
    let mut entries: Vec<_> =
        config.servers()?.into_iter().map(|name| (name.to_owned(), entry(&config, name))).collect();
    for (name, _) in entries.extract_if(.., |(_, entry)| entry.as_ref().is_ok_and(|it| is_proxy_of(path, it)))
    {
        diagnostics::warning(&format!(
            "the server `{name}` is the proxy of this same config file, and is left out; a host that reads \
             the file also starts the real servers, so move those to another"
        ));
    }
    if entries.is_empty() {
        let (path, servers) = (path.display(), config.describe_servers()?);
        return Err(Failure::usage(format!("the config file {path} turns no server on; {servers}")));
    }
    Ok(entries)
}

/// Whether `entry` has the arguments of a proxy for all the servers of the file `config`.
fn is_proxy_of(config: &Path, entry: &Entry) -> bool {
    proxy_arguments(entry).is_some_and(|args::Proxy { target, .. }| {
        target.server.is_none() && target.config.is_some_and(|served| is_same_file(&served, config))
    })
}

/// The arguments of `entry`, if they are those of a proxy. Its paths are made relative to our own folder.
pub fn proxy_arguments(entry: &Entry) -> Option<args::Proxy> {
    let Address::Program(program) = &entry.address else { return None };
    let parsed = Arguments::try_parse_from([&program.name].into_iter().chain(&program.arguments));
    let Command::Proxy(mut proxy) = parsed.ok()?.command else { return None };
    let folder = program.folder.as_deref().unwrap_or(Path::new(""));
    proxy.lock = folder.join(proxy.lock);
    proxy.target.config = proxy.target.config.map(|config| folder.join(config));
    Some(proxy)
}

pub fn is_same_file(one: &Path, other: &Path) -> bool {
    matches!((one.canonicalize(), other.canonicalize()), (Ok(one), Ok(other)) if one == other)
}

fn read_entry(path: &Path, server: Option<&str>) -> Outcome<Entry> {
    let config = read_config(path)?;
    let Some(name) = server else {
        let (path, servers) = (path.display(), config.describe_servers()?);
        return Err(Failure::usage(format!("the config file {path} needs `--server NAME`; {servers}")));
    };
    entry(&config, name)
}

fn read_config(path: &Path) -> Outcome<Config> {
    let text = input::read(path).map_err(|error| ConfigError::unusable(path, error))?;
    let environment = Environment::of_this_process().map_err(|error| {
        Failure::usage(format!("the current folder cannot be used: {error}; go to another"))
    })?;
    Ok(Config::parse(path, &text, &environment)?)
}

fn entry(config: &Config, name: &str) -> Outcome<Entry> {
    let entry = config.entry(name)?;
    if let Address::Endpoint(endpoint) = &entry.address {
        endpoint.http().validate().map_err(|mistake| config.error_in(name, mistake))?;
    }
    Ok(entry)
}

/// Adds the `--header` lines. Each replaces the config file's header of that name.
fn add_headers(endpoint: &mut Endpoint, lines: &[String]) -> Outcome {
    if let (Some(key), []) = (endpoint.headers_helper, lines) {
        return Err(Failure::usage(format!(
            "the entry gets headers through `{key}`, which only its host runs"
        ))
        .hint("Pass each of those headers with `--header 'Name: value'`."));
    }
    let split = |line: &String| {
        let (name, value) = line.split_once(':').filter(|(_, value)| !value.trim().is_empty())?;
        Some((name.trim().to_owned(), value.trim().to_owned()))
    };
    let added = lines.iter().map(split).collect::<Option<_>>();
    let no_value = || Failure::usage("a `--header` has no value; write it in quotes, as 'Name: value'");
    endpoint.replace_headers(added.ok_or_else(no_value)?);
    endpoint.http().validate().map_err(Failure::usage)
}
