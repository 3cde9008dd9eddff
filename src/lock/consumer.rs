//! Holds a server to the locks of its clients.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

use mcp_typestate_common::lock::{Contents, Error};

use super::{Lock, LockError};
use crate::negotiation::{Change, Drift, Record};
use crate::text::{Escaped, debug_as_display};

/// A client of a server, known by its lock file. A server that breaks none of its consumers can be deployed.
///
/// ```no_run
/// # fn run(record: &mcp_typestate::negotiation::Record) -> Result<(), Box<dyn std::error::Error>> {
/// // `record` is from `Client::survey`.
/// for consumer in mcp_typestate::Consumer::read_folder("consumers", None)? {
///     consumer.check(record)?;
/// }
/// # Ok(()) }
/// ```
#[derive(Debug, Clone)]
pub struct Consumer {
    name: String,
    path: PathBuf,
    lock: Lock,
}

/// What a server would take away from a [`Consumer`]. Its text names the consumer, each item, and the examples.
#[derive(Clone)]
#[non_exhaustive]
pub struct BrokenConsumer {
    /// The consumer's name.
    pub consumer: String,
    /// What is gone, and what has changed in a way that its lock does not accept. The worst comes first.
    pub drift: Vec<Drift>,
}

impl Consumer {
    /// Reads each `NAME.lock` or `NAME.mcp.lock` in a folder, in order of name. Hidden files are skipped.
    ///
    /// If a file is a [project's lock](super::ProjectLock), its entry called `server` is used.
    ///
    /// # Errors
    ///
    /// If there is no lock file, if one cannot be read, or if a project's lock has no such entry.
    pub fn read_folder(folder: impl AsRef<Path>, server: Option<&str>) -> Result<Vec<Self>, LockError> {
        let folder = folder.as_ref();
        let paths: io::Result<Vec<_>> =
            fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut paths = paths.map_err(|cause| LockError::of_folder(folder, cause))?;
        paths.sort();
        let mut consumers = Vec::new();
        for path in paths {
            if let Some(name) = consumer_name(&path) {
                let lock = read(&path, server).map_err(|cause| LockError::of_file(&path, cause))?;
                consumers.push(Consumer { name, path, lock });
            }
        }
        if consumers.is_empty() {
            let cause = "it has no lock file; name each consumer's lock `CONSUMER.mcp.lock`";
            return Err(LockError::of_folder(folder, io::Error::other(cause)));
        }
        Ok(consumers)
    }

    /// The name of its file, without `.lock` or `.mcp.lock`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Its lock.
    pub fn lock(&self) -> &Lock {
        &self.lock
    }

    /// Whether all that its lock approves is still usable at the server of `record`. What is new breaks nothing,
    /// since the consumer withholds it.
    ///
    /// `record` should be that of a `Client::survey` which allows everything, at the lock's
    /// [revision](Lock::revision) and with its [client's capabilities](Lock::client_capabilities).
    ///
    /// # Errors
    ///
    /// If something is gone, or has changed in a way that the lock does not [accept](Lock::accept).
    pub fn check(&self, record: &Record) -> Result<(), BrokenConsumer> {
        let mut drift = self.lock.drift(record);
        drift.retain(|drift| !drift.usable && drift.change != Change::Appeared);
        drift.sort_by_key(|drift| Reverse(drift.verdict));
        if drift.is_empty() { Ok(()) } else { Err(BrokenConsumer { consumer: self.name.clone(), drift }) }
    }
}

fn consumer_name(path: &Path) -> Option<String> {
    // Windows keeps the case in which a name was typed, and ignores it.
    let without = |name: &Path, extension| {
        name.extension()
            .filter(|found| found.eq_ignore_ascii_case(extension))
            .and(name.file_stem().map(PathBuf::from))
    };
    let stem = without(path, "lock")?;
    let name = without(&stem, "mcp").unwrap_or(stem).to_string_lossy().into_owned();
    (!name.starts_with('.')).then_some(name)
}

fn read(path: &Path, server: Option<&str>) -> Result<Lock, Error> {
    let contents = Contents::read(path)?;
    let server = server.filter(|_| matches!(contents, Contents::Project(_)));
    contents.into_server(server).map(Lock::from_document)
}

impl fmt::Display for BrokenConsumer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the server would break the consumer `{}`:", Escaped::new(&self.consumer))?;
        for drift in &self.drift {
            write!(f, "\n  {}: {drift}", drift.verdict)?;
            for difference in &drift.differences {
                write!(f, "\n    {difference}")?;
                if let Some(example) = &difference.example {
                    write!(f, "\n      example: {}", Escaped::whole(&example.to_string()))?;
                }
            }
        }
        Ok(())
    }
}

impl std::error::Error for BrokenConsumer {}

debug_as_display!(BrokenConsumer);
