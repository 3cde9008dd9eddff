//! All the servers of a config file.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use futures_util::StreamExt;

use crate::failure::{Failure, Outcome};
use crate::server::{Server, Settings};
use crate::{args, diagnostics, interrupt, target, text};

/// How many servers run at one time.
const MAX_PARALLEL: usize = 16;

/// The servers that a config file's host would start. One whose entry is broken hides no other.
pub struct Project {
    pub config: PathBuf,
    servers: BTreeMap<String, Outcome<Server>>,
    /// The servers that are proxies, each with its lock file.
    proxies: Vec<(String, PathBuf)>,
}

/// What came of some work on each of several servers.
pub struct Results<'a, T> {
    pub done: BTreeMap<&'a str, T>,
    pub failed: Failures,
}

/// Why each of some servers failed, by name.
#[derive(Default)]
pub struct Failures(pub BTreeMap<String, Failure>);

impl Project {
    /// `None` unless the target is `--config` with no `--server`.
    pub async fn of(arguments: &args::Target) -> Outcome<Option<Self>> {
        let (Some(config), None) = (&arguments.config, &arguments.server) else { return Ok(None) };
        refuse_shared_headers(arguments)?;
        let (settings, path) = (Settings::of(arguments)?, config.clone());
        // The config file may be standard input.
        let entries = interrupt::blocking(move || target::resolve_all(&path)).await?;
        let proxies = (entries.iter())
            .filter_map(|(name, entry)| {
                Some((name.clone(), target::proxy_arguments(entry.as_ref().ok()?)?.lock))
            })
            .collect();
        let servers = entries.into_iter().map(|(name, entry)| {
            let server = diagnostics::about_server_now(&name, || Ok(Server::of(entry?, settings.clone())));
            (name, server)
        });
        Ok(Some(Project { config: config.clone(), servers: servers.collect(), proxies }))
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.servers.keys().map(String::as_str)
    }

    pub fn has(&self, name: &str) -> bool {
        self.servers.contains_key(name)
    }

    /// The server called `name`, unless its entry is broken.
    pub fn server(&self, name: &str) -> Option<&Server> {
        self.servers.get(name)?.as_ref().ok()
    }

    /// Runs `work` in parallel on each server for which `input` gives something. The others are not started.
    pub async fn for_each<'a, I, T>(
        &'a self,
        input: impl Fn(&'a str) -> Option<I>,
        work: impl AsyncFn(&Server, I) -> Outcome<T>,
    ) -> Results<'a, T> {
        let work = &work;
        let runs = self.servers.iter().filter_map(|(name, server)| {
            let input = input(name)?;
            let run = async move { work(server.as_ref().map_err(Failure::clone)?, input).await };
            Some(async move { (name, diagnostics::about_server(name, run).await) })
        });
        let mut runs = futures_util::stream::iter(runs).buffer_unordered(MAX_PARALLEL);
        let mut results = Results { done: BTreeMap::new(), failed: Failures::default() };
        while let Some((name, outcome)) = runs.next().await {
            match outcome {
                Ok(value) => _ = results.done.insert(name, value),
                Err(failure) => _ = results.failed.0.insert(name.clone(), failure),
            }
        }
        results
    }

    /// Fails if one of the servers is a proxy under the lock `file`. Writing that file for this config would
    /// put the proxy in place of the servers behind it.
    pub fn refuse_proxy_under(&self, file: &Path) -> Outcome {
        let Some((name, _)) = self.proxies.iter().find(|(_, lock)| target::is_same_file(lock, file)) else {
            return Ok(());
        };
        let (file, config, name) = (file.display(), self.config.display(), text::names([name.as_str()]));
        Err(Failure::usage(format!(
            "the server {name} of {config} is a proxy that {file} itself is the lock of"
        ))
        .hint("Give `--config` the file that the proxy reads, which has the real servers."))
    }

    /// The error for the lock `file`, which is that of one server.
    pub fn needs_server(&self, file: &Path) -> Failure {
        let (file, config, names) = (file.display(), self.config.display(), text::names(self.names()));
        Failure::usage(format!(
            "{file} locks one server, so the config file {config} needs `--server NAME`; its servers: {names}"
        ))
    }
}

pub fn refuse_shared_headers(arguments: &args::Target) -> Outcome {
    if arguments.is_whole_config() && !arguments.header.is_empty() {
        return Err(Failure::usage("`--header` would go to every server; add `--server NAME`"));
    }
    Ok(())
}

impl Failures {
    /// `outcome`, with these failures added. A refusal or drift decides the exit status, since trying again
    /// would not end it. A broken entry counts as a failed server, because the run went on without it.
    pub fn add_to(&self, outcome: Outcome) -> Outcome {
        if self.0.is_empty() {
            return outcome;
        }
        let headline = format!("{} failed", text::count(self.0.len(), "server"));
        let start = match outcome {
            Err(failure) => failure.hint(format_args!("Besides, {headline}:")),
            Ok(()) if self.0.values().any(Failure::is_refusal) => Failure::refused(headline),
            Ok(()) => Failure::peer(headline),
        };
        Err(self.0.iter().fold(start, |all, (name, failure)| all.hint(failure.clone().of_server(name))))
    }

    /// For a report in JSON.
    pub fn to_json(&self) -> Vec<serde_json::Value> {
        let failures = self.0.iter().map(|(name, failure)| (name, diagnostics::redact(&failure.to_string())));
        failures.map(|(name, error)| serde_json::json!({"server": name, "error": error})).collect()
    }
}
