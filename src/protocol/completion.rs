//! Completion of the arguments of prompts and resource templates.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{RawJson, ResultType, Shape};
use crate::revision::Revision::{self, V2025_06_18, V2026_07_28};

/// The specification's limit on the values in one answer.
const MAX_VALUES: usize = 100;

/// The prompt or resource template whose argument is to be completed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type")]
#[non_exhaustive]
pub enum Reference {
    /// A prompt.
    #[serde(rename = "ref/prompt")]
    Prompt {
        /// Its name.
        name: String,
    },
    /// A resource template.
    #[serde(rename = "ref/resource")]
    Resource {
        /// Its URI template.
        uri: String,
    },
}

impl Shape for Reference {}

wire_object! {
    /// What to complete.
    pub struct CompleteParams {
        /// Whose argument it is.
        #[serde(rename = "ref")]
        reference: Reference,
        /// The argument, as far as it has been typed.
        argument: CompleteArgument,
    } optional {
        /// What has been chosen for the other arguments.
        context: CompleteContext where V2025_06_18..,
    }

    /// An argument that is being typed.
    pub struct CompleteArgument {
        /// Its name.
        name: String,
        /// Its value so far.
        value: String,
    } optional {}

    /// What a completion may depend on.
    #[derive(Default)]
    pub struct CompleteContext {} optional {
        /// The values of the other arguments.
        arguments: BTreeMap<String, String>,
    }

    /// Suggested values. A server sends the first 100, and says that there are more.
    pub struct Completion {
        /// The values, best first.
        values: Vec<String>,
    } optional {
        /// How many there are in all.
        #[serde(default, deserialize_with = "super::lenient::optional_integer")]
        total: i64,
        /// Whether there are more than these.
        has_more: bool,
    } shaped by truncate;

    /// The answer to `completion/complete`.
    pub struct CompleteResult {
        /// The suggestions.
        completion: Completion,
    } optional {
        /// The kind of result.
        result_type: ResultType where V2026_07_28..,
        /// Metadata.
        #[serde(rename = "_meta")]
        meta: RawJson,
    }
}

impl CompleteParams {
    /// Completes `argument` of the prompt `name`, of which `value` has been typed.
    pub fn prompt(name: impl Into<String>, argument: impl Into<String>, value: impl Into<String>) -> Self {
        CompleteParams::new(Reference::Prompt { name: name.into() }, CompleteArgument::new(argument, value))
    }

    /// Completes `variable` of a resource template, of which `value` has been typed.
    pub fn resource(
        template: impl Into<String>,
        variable: impl Into<String>,
        value: impl Into<String>,
    ) -> Self {
        CompleteParams::new(
            Reference::Resource { uri: template.into() },
            CompleteArgument::new(variable, value),
        )
    }
}

impl From<Vec<String>> for Completion {
    fn from(values: Vec<String>) -> Self {
        Completion::new(values)
    }
}

fn truncate(completion: &mut Completion, _: Revision) {
    if completion.values.len() > MAX_VALUES {
        completion.total = completion.total.or(completion.values.len().try_into().ok());
        completion.has_more = Some(true);
        completion.values.truncate(MAX_VALUES);
    }
}
