//! Reads the lock file, with the same reader as the library.

use std::path::Path;

use mcp_typestate_common::lock::{Contents, Document, Error};

use super::locked_item::LockedItem;

pub(super) type Lock = Document<LockedItem>;

/// The lock of one server: the whole file, or a project's entry called `server`.
///
/// Some errors have a different remedy at compile time.
pub(super) fn read(path: &Path, server: Option<&str>) -> Result<Lock, String> {
    Contents::read(path).and_then(|contents| contents.into_server(server)).map_err(|error| match &error {
        Error::Io(error) => {
            format!("{error}; the path is relative to Cargo.toml, and `mcp-typestate lock` writes the file")
        }
        Error::TooLarge(max) => format!("it is larger than {max} bytes; approve fewer tools"),
        Error::IsProject(servers) => match servers.first() {
            Some(first) => format!("{error}, as in `server = {first:?}` after the path"),
            None => "it locks a project that has no servers; add them with `mcp-typestate lock`".to_owned(),
        },
        Error::IsNotProject => "it locks one server and not a project; remove the option `server`".to_owned(),
        other => other.to_string(),
    })
}
