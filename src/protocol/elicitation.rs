//! A server's request that the client ask its user something.

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};

use super::{RawJson, Shape};
use crate::Capability;
use crate::caps::{ElicitationForm, ElicitationUrl};
use crate::revision::Revision::{self, V2025_11_25};

/// The parameters of `elicitation/create`.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum ElicitParams {
    /// Fill in a form.
    Form(ElicitFormParams),
    /// Visit a page.
    Url(ElicitUrlParams),
}

wire_object! {
    /// A form for the user. It must not ask for secrets.
    pub struct ElicitFormParams {
        /// Why the server asks.
        message: String,
        /// The form, as a JSON Schema of an object whose properties are flat.
        requested_schema: RawJson,
    } optional {
        /// `form`, which is also what its absence means.
        mode: String where V2025_11_25..,
        /// Metadata.
        #[serde(rename = "_meta")]
        meta: RawJson,
    }

    /// A page for the user. Show the whole URL, and open it only with their consent.
    pub struct ElicitUrlParams {
        /// Why the server asks.
        message: String,
        /// The page.
        url: String,
    } optional {
        /// `url`. The library sets it.
        mode: String,
        /// What `notifications/elicitation/complete` will refer to. Only in 2025-11-25.
        elicitation_id: String where V2025_11_25..=V2025_11_25,
        /// Metadata.
        #[serde(rename = "_meta")]
        meta: RawJson,
    } shaped by set_mode;

    /// The user's answer.
    pub struct ElicitResult {
        /// What they did.
        action: ElicitAction,
    } optional {
        /// What they entered, if they accepted a form.
        content: RawJson,
        /// Metadata.
        #[serde(rename = "_meta")]
        meta: RawJson,
    }
}

wire_enum! {
    /// What the user did with a question.
    pub enum ElicitAction {
        /// They submitted the form, or agreed to open the page.
        Accept = "accept",
        /// They said no.
        Decline = "decline",
        /// They dismissed it without choosing.
        Cancel = "cancel",
    }
}

impl ElicitParams {
    /// The client capability that this request needs.
    pub(crate) fn needs(&self) -> &'static str {
        match self {
            ElicitParams::Form(_) => ElicitationForm::NAME,
            ElicitParams::Url(_) => ElicitationUrl::NAME,
        }
    }
}

impl ElicitResult {
    /// The user submitted a form with these values.
    pub fn accept(content: impl Into<RawJson>) -> Self {
        ElicitResult::new(ElicitAction::Accept).content(content)
    }
}

impl From<ElicitAction> for ElicitResult {
    fn from(action: ElicitAction) -> Self {
        ElicitResult::new(action)
    }
}

impl Shape for ElicitParams {
    #[inline]
    fn shape(&mut self, revision: Revision) {
        match self {
            ElicitParams::Form(params) => params.shape(revision),
            ElicitParams::Url(params) => params.shape(revision),
        }
    }
}

impl<'de> Deserialize<'de> for ElicitParams {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct Mode {
            mode: Option<String>,
        }
        let json = RawJson::deserialize(deserializer)?;
        let read = json.parse().and_then(|Mode { mode }| match mode.as_deref() {
            None | Some("form") => json.parse().map(ElicitParams::Form),
            Some("url") => json.parse().map(ElicitParams::Url),
            Some(other) => Err(serde_json::Error::unknown_variant(other, &["form", "url"])),
        });
        read.map_err(D::Error::custom)
    }
}

fn set_mode(params: &mut ElicitUrlParams, _: Revision) {
    params.mode = Some("url".into());
}
