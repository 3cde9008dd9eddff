//! Reads a lock file. It must refuse all that `mcp_typestate::Lock::parse` refuses, which this crate
//! cannot call; a test compares the two.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use serde::de::{Error as _, IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::capabilities;
use crate::marker::REVISIONS;

const VERSION: u64 = 1;
const MAX_BYTES: usize = 32 << 20;

#[derive(Debug, PartialEq)]
pub(super) struct Lock {
    /// An index into [`REVISIONS`].
    pub revision: usize,
    pub capabilities: BTreeSet<String>,
    pub declined_capabilities: BTreeSet<String>,
    /// Each whole definition, with sorted keys.
    pub tools: BTreeMap<String, Value>,
}

impl Lock {
    pub(super) fn read(path: &Path) -> Result<Self, String> {
        let mut bytes = Vec::new();
        File::open(path).and_then(|file| file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)).map_err(
            |error| {
                format!(
                    "{error}; the path is relative to Cargo.toml, and `mcp-typestate lock` writes the file"
                )
            },
        )?;
        if bytes.len() > MAX_BYTES {
            return Err(format!("it is larger than {MAX_BYTES} bytes; approve fewer tools"));
        }
        Lock::parse(str::from_utf8(&bytes).map_err(|_| "it is not UTF-8 text; save it as UTF-8")?)
    }

    pub(super) fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim_start_matches('\u{feff}');
        let malformed = |error| format!("{error}; mend it, or restore it from version control");
        let Header { lock_version } = serde_json::from_str(text).map_err(malformed)?;
        if lock_version != VERSION {
            return Err(format!(
                "it has `lockVersion` {lock_version}, and this release reads version {VERSION}; upgrade mcp-typestate"
            ));
        }
        let Document {
            revision,
            capabilities,
            declined_capabilities,
            tools: Tools(names),
            declined_tools,
            ..
        } = serde_json::from_str(text).map_err(malformed)?;
        if let Some(path) =
            capabilities.union(&declined_capabilities).find(|path| !capabilities::is_known(path))
        {
            return Err(format!(
                "`{path}` is not a server capability; write a wire path such as `resources.subscribe`"
            ));
        }
        let mut both =
            names.intersection(&declined_tools).chain(capabilities.intersection(&declined_capabilities));
        if let Some(name) = both.next() {
            return Err(format!("`{name}` is both approved and declined; remove one of the two entries"));
        }
        let Definitions { tools } = serde_json::from_str(text).map_err(malformed)?;
        let tools =
            tools.into_iter().map(|(name, fields)| definition(&name, fields).map(|tool| (name, tool)));
        Ok(Lock { revision, capabilities, declined_capabilities, tools: tools.collect::<Result<_, _>>()? })
    }
}

fn definition(name: &str, fields: BTreeMap<String, &RawValue>) -> Result<Value, String> {
    let fields = fields.into_iter().map(|(key, json)| match serde_json::from_str::<Value>(json.get()) {
        Ok(value) => Ok((key, value)),
        Err(error) => Err(format!("the tool `{name}` is unusable ({error} of its `{key}`); decline it")),
    });
    let mut tool = fields.collect::<Result<Value, _>>()?;
    tool.sort_all_objects();
    Ok(tool)
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a lock file, which is an object with `lockVersion`")]
struct Header {
    lock_version: u64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[expect(dead_code, reason = "some fields are only checked")]
struct Document {
    lock_version: u64,
    server: Option<String>,
    #[serde(deserialize_with = "revision")]
    revision: usize,
    capabilities: BTreeSet<String>,
    #[serde(default)]
    declined_capabilities: BTreeSet<String>,
    tools: Tools,
    #[serde(default)]
    declined_tools: BTreeSet<String>,
}

#[derive(Deserialize)]
struct Definitions<'a> {
    #[serde(borrow)]
    tools: BTreeMap<String, BTreeMap<String, &'a RawValue>>,
}

fn revision<'de, D: Deserializer<'de>>(deserializer: D) -> Result<usize, D::Error> {
    let date = String::deserialize(deserializer)?;
    REVISIONS.iter().position(|known| *known == date).ok_or_else(|| {
        D::Error::custom(format!("unknown revision `{date}`, expected one of {}", REVISIONS.join(", ")))
    })
}

/// The names of tools whose definitions have the right form.
struct Tools(BTreeSet<String>);

impl<'de> Deserialize<'de> for Tools {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Tools(BTreeSet::new()))
    }
}

impl<'de> Visitor<'de> for Tools {
    type Value = Tools;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object that maps each approved tool's name to its definition")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Tools, A::Error> {
        while let Some((name, tool)) = map.next_entry::<String, Tool>()? {
            if tool.name != name {
                return Err(A::Error::custom(format!("the tool `{name}` has the `name` `{}`", tool.name)));
            }
            if !self.0.insert(tool.name) {
                return Err(A::Error::custom(format!("the tool `{name}` is there twice")));
            }
        }
        Ok(self)
    }
}

/// Declares the form of a type in `mcp_typestate::protocol`.
macro_rules! forms {
    ($($name:ident { $($fields:tt)* })*) => {$(
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        #[expect(dead_code, reason = "the fields are only checked")]
        struct $name {
            $($fields)*
            #[serde(flatten)]
            extra: Map<String, Value>,
        }
    )*};
}

forms! {
    Tool {
        name: String,
        title: Option<String>,
        description: Option<String>,
        input_schema: Option<IgnoredAny>,
        output_schema: Option<IgnoredAny>,
        annotations: Option<ToolAnnotations>,
        execution: Option<ToolExecution>,
        icons: Option<Vec<Icon>>,
        #[serde(rename = "_meta")]
        meta: Option<IgnoredAny>,
    }
    ToolAnnotations {
        title: Option<String>,
        read_only_hint: Option<bool>,
        destructive_hint: Option<bool>,
        idempotent_hint: Option<bool>,
        open_world_hint: Option<bool>,
    }
    ToolExecution {
        task_support: Option<TaskSupport>,
    }
    Icon {
        src: String,
        mime_type: Option<String>,
        sizes: Option<Vec<String>>,
        theme: Option<String>,
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum TaskSupport {
    Forbidden,
    Optional,
    Required,
}
