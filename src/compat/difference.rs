//! One way in which two definitions differ.

use std::borrow::Cow;
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Verdict;
use crate::text::Escaped;

/// One field in which two definitions differ, and how much that matters.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Difference {
    /// Where, with dots between the keys: `inputSchema.properties.path.type`.
    pub path: String,
    /// The earlier value, unless the field is new.
    pub before: Option<Value>,
    /// The present value, unless the field is gone.
    pub after: Option<Value>,
    /// The name of the rule that gave the verdict, such as `argument-removed`.
    #[serde(default)]
    pub rule: Cow<'static, str>,
    /// How much it matters.
    #[serde(default = "unknown")]
    pub verdict: Verdict,
    /// For a breaking change: arguments that were valid and no longer are, or, under `outputSchema`,
    /// a result that is valid now and was not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub example: Option<Value>,
    /// For `text-changed` and `default-changed`: the field's place in the approved definition, as a JSON
    /// Pointer. Unlike `path`, it is never ambiguous or cut short. The field may be absent there. So may
    /// its parent, if that is `annotations`, and a parent that is a schema may be a boolean.
    #[serde(skip)]
    pub(crate) pointer: Option<String>,
}

impl Difference {
    pub(crate) fn new(path: impl Into<String>, rule: &'static str, verdict: Verdict) -> Self {
        Difference {
            path: path.into(),
            before: None,
            after: None,
            rule: rule.into(),
            verdict,
            example: None,
            pointer: None,
        }
    }
}

/// A difference that was serialized without a verdict has not been judged.
fn unknown() -> Verdict {
    Verdict::Unknown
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
