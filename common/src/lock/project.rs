//! The lock of a project: `{"lockVersion": 2, "servers": {NAME: lock}}`. Each entry is a whole lock of one
//! server, with its own `lockVersion`.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use serde::de::{Error as _, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;

use super::version_2::VERSION;
use super::{AnyEntry, Document, Error, Header, MAX_BYTES, checked_text, read_text};
use crate::escape::escape_json;

/// The locks of a project's servers, by their names in its config file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Project<T>(pub BTreeMap<String, Document<T>>);

/// A lock file of either kind.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Contents<T> {
    /// It locks one server.
    Server(Box<Document<T>>),
    /// It locks a project's servers.
    Project(Project<T>),
}

impl<T: AnyEntry> Contents<T> {
    /// Reads a lock file of at most [`MAX_BYTES`].
    pub fn read(path: &Path) -> Result<Self, Error> {
        Self::parse(&read_text(path)?, MAX_BYTES)
    }

    /// Reads a lock file's text, which may begin with a byte order mark.
    pub fn parse(text: &str, max_bytes: usize) -> Result<Self, Error> {
        let text = checked_text(text, max_bytes)?;
        let header = Header::parse(text)?;
        if header.lock_version == VERSION && header.servers.is_some() {
            return Project::parse(text).map(Contents::Project);
        }
        Document::parse_version(header.lock_version, text).map(Box::new).map(Contents::Server)
    }
}

impl<T> Contents<T> {
    /// The project's entry called `name`, or with `None` the lock of one server.
    pub fn into_server(self, name: Option<&str>) -> Result<Document<T>, Error> {
        match (self, name) {
            (Contents::Server(document), None) => Ok(*document),
            (Contents::Project(Project(servers)), None) => {
                Err(Error::IsProject(servers.into_keys().collect()))
            }
            (contents, Some(name)) => {
                let Project(mut servers) = contents.into_project()?;
                let found = servers.remove(name);
                found.ok_or_else(|| Error::NoSuchServer(name.to_owned(), servers.into_keys().collect()))
            }
        }
    }

    /// Fails for the lock of one server.
    pub fn into_project(self) -> Result<Project<T>, Error> {
        match self {
            Contents::Server(_) => Err(Error::IsNotProject),
            Contents::Project(project) => Ok(project),
        }
    }
}

impl<T: AnyEntry> Project<T> {
    fn parse(text: &str) -> Result<Self, Error> {
        let file: File<'_> = serde_json::from_str(text).map_err(|error| Error::json(&error, text))?;
        let parse = |text: &str| Document::parse_version(Header::parse(text)?.lock_version, text);
        let servers = file.servers.into_iter().map(|(name, entry)| {
            // A failure is repeated with the entry in its place, so that the error has the file's line.
            match parse(entry.get()).or_else(|_| parse(&in_place(entry.get(), text))) {
                Ok(document) => Ok((name, document)),
                Err(cause) => Err(Error::InServer(name, Box::new(cause))),
            }
        });
        servers.collect::<Result<_, _>>().map(Project)
    }
}

impl<T: Serialize> Project<T> {
    /// The text of the lock file.
    pub fn to_json(self) -> String {
        let entries = self.0.into_iter().map(|(name, document)| {
            let name = escape_json(&serde_json::Value::from(name).to_string());
            // JSON escapes a line break within a string, so each one here is between tokens.
            format!("\n    {name}: {}", document.to_json().trim_end().replace('\n', "\n    "))
        });
        let entries = entries.collect::<Vec<_>>().join(",");
        let end = if entries.is_empty() { "" } else { "\n  " };
        format!("{{\n  \"lockVersion\": {VERSION},\n  \"servers\": {{{entries}{end}}}\n}}\n")
    }
}

/// `part`, which is a slice of `whole`, after white space in place of all that comes before it.
fn in_place(part: &str, whole: &str) -> String {
    let start = part.as_ptr().addr().saturating_sub(whole.as_ptr().addr());
    let blank = whole.bytes().take(start).map(|byte| if byte == b'\n' { '\n' } else { ' ' });
    blank.chain(part.chars()).collect()
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File<'a> {
    #[serde(rename = "lockVersion")]
    _lock_version: u64,
    #[serde(borrow, deserialize_with = "servers")]
    servers: BTreeMap<String, &'a RawValue>,
}

fn servers<'de, D: Deserializer<'de>>(from: D) -> Result<BTreeMap<String, &'de RawValue>, D::Error> {
    from.deserialize_map(ServersVisitor)
}

/// serde's own impl for a map would silently keep the last of two entries with one name.
struct ServersVisitor;

impl<'de> Visitor<'de> for ServersVisitor {
    type Value = BTreeMap<String, &'de RawValue>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object that maps each server's name to its lock")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut servers = BTreeMap::new();
        while let Some(name) = map.next_key::<String>()? {
            if servers.contains_key(&name) {
                return Err(A::Error::custom(format!("the server `{name}` is there twice")));
            }
            servers.insert(name, map.next_value()?);
        }
        Ok(servers)
    }
}
