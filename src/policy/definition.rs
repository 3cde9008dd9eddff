//! The identity of a tool's definition, and how two definitions differ.

use std::fmt;
use std::sync::Arc;

use mcp_typestate_common::number::normalize_numbers;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;
use sha2::{Digest as _, Sha256};

use crate::capability::marker::PinnedTool;
use crate::protocol::Tool;
use crate::text::Escaped;

/// The SHA-256 of a tool's whole definition, unknown fields included, as compact JSON with sorted
/// keys. It reads `sha256:` and 64 hex digits.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Digest([u8; 32]);

/// A digest, with the tool itself where it is available. Only the digest is stored and compared.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Definition {
    pub digest: Digest,
    #[serde(skip)]
    pub tool: Option<Arc<Tool>>,
}

/// One field in which two definitions of a tool differ.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Difference {
    /// Where, with dots between the keys: `inputSchema.properties.path.type`.
    pub path: String,
    /// The earlier value, unless the field is new.
    pub before: Option<Value>,
    /// The present value, unless the field is gone.
    pub after: Option<Value>,
}

impl Definition {
    /// Matches no tool.
    const NONE: Definition = Definition { digest: Digest([0; 32]), tool: None };

    /// Fails for JSON that cannot be parsed into a `Value`, such as a number too large for an `f64`.
    pub(crate) fn of(tool: Tool) -> Result<Self, serde_json::Error> {
        let digest = Digest(Sha256::digest(Definition::canonical(&tool)?.to_string()).into());
        Ok(Definition { digest, tool: Some(Arc::new(tool)) })
    }

    /// A tool that has no digest gets one that matches nothing.
    pub(crate) fn of_own(tool: Tool) -> (String, Self) {
        (tool.name.clone(), Definition::of(tool).unwrap_or(Definition::NONE))
    }

    pub(crate) fn canonical(tool: &Tool) -> Result<Value, serde_json::Error> {
        let mut value = serde_json::to_value(tool)?;
        normalize_numbers(&mut value)?;
        value.sort_all_objects();
        Ok(value)
    }

    /// Empty if either definition has only its digest.
    pub(crate) fn differences(&self, after: &Definition) -> Vec<Difference> {
        let value = |definition: &Definition| Definition::canonical(definition.tool.as_ref()?).ok();
        let mut found = Vec::new();
        if let (Some(before), Some(after)) = (value(self), value(after)) {
            compare("", Some(&before), Some(&after), &mut found);
        }
        found
    }
}

impl PartialEq for Definition {
    fn eq(&self, other: &Self) -> bool {
        self.digest == other.digest
    }
}

impl Eq for Definition {}

impl PinnedTool {
    /// Has only the digest, which is computed on first use.
    pub(crate) fn definition(&self) -> Definition {
        let parse =
            || serde_json::from_str(self.json).and_then(Definition::of).unwrap_or(Definition::NONE).digest.0;
        Definition { digest: Digest(*self.digest.get_or_init(parse)), tool: None }
    }
}

/// Sorts keys and normalizes numbers, so that equal values serialize to equal text.
pub(crate) fn make_canonical(value: &mut Value) {
    // A number that is out of range stays as it was written.
    let _ = normalize_numbers(value);
    value.sort_all_objects();
}

fn compare(path: &str, before: Option<&Value>, after: Option<&Value>, found: &mut Vec<Difference>) {
    if before == after {
        return;
    }
    // Everything under a long path is reported as one difference, so the path is not copied for each leaf.
    let (Some(Value::Object(before)), Some(Value::Object(after)), ..=256) = (before, after, path.len())
    else {
        found.push(Difference { path: path.to_owned(), before: before.cloned(), after: after.cloned() });
        return;
    };
    for key in before.keys().chain(after.keys().filter(|key| !before.contains_key(*key))) {
        // Truncated, so that a long key is not copied into the path of each of its many children.
        let shown: String = key.chars().take(200).collect();
        let path = if path.is_empty() { shown } else { format!("{path}.{shown}") };
        compare(&path, before.get(key), after.get(key), found);
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Never truncated: the end of a long description is where an instruction would be hidden.
        let shown = |value: &Value| Escaped::whole(&value.to_string()).to_string();
        write!(f, "{}: ", Escaped::long(&self.path))?;
        match (&self.before, &self.after) {
            (Some(before), Some(after)) => write!(f, "{} became {}", shown(before), shown(after)),
            (None, Some(after)) => write!(f, "added {}", shown(after)),
            (Some(before), None) => write!(f, "removed {}", shown(before)),
            (None, None) => f.write_str("changed"),
        }
    }
}

impl Digest {
    fn parse(text: &str) -> Option<Self> {
        let hex = text.strip_prefix("sha256:").filter(|hex| hex.len() == 64)?;
        let mut bytes = [0; 32];
        for (index, byte) in bytes.iter_mut().enumerate() {
            *byte = u8::from_str_radix(hex.get(2 * index..2 * index + 2)?, 16).ok()?;
        }
        Some(Digest(bytes))
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("sha256:")?;
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for Digest {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Digest {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Digest::parse(&String::deserialize(deserializer)?)
            .ok_or_else(|| serde::de::Error::custom("a digest is `sha256:` and 64 hex digits"))
    }
}
