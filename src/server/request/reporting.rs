//! Decides which progress reports and log messages a request's client is sent.

use std::sync::Mutex;

use super::Era;
use super::params::{Meta, parse_log_level};
use crate::json::ObjectWriter;
use crate::protocol::{LogLevel, LogMessage, Progress, RawJson, RpcError, Shape};
use crate::revision::Revision;
use crate::sync::lock;

/// A longer progress token is ignored, since every report would repeat it.
const MAX_TOKEN_BYTES: usize = 1024;

/// What the client asked to be told while its request runs.
pub(crate) struct Reporting {
    /// As JSON text.
    progress_token: Option<String>,
    last_progress: Mutex<f64>,
    /// The level in the request's `_meta`. Only a stateless request has one.
    log_level: Option<LogLevel>,
}

impl Reporting {
    /// The log level that a stateless request asks for. Fails if it is not a level.
    pub(crate) fn requested_level(meta: Meta<'_>, era: &Era) -> Result<Option<LogLevel>, RpcError> {
        match era {
            Era::Handshake { .. } => Ok(None),
            Era::Stateless { .. } => meta.log_level.map(parse_log_level).transpose(),
        }
    }

    pub(crate) fn new(meta: Meta<'_>, log_level: Option<LogLevel>) -> Self {
        let is_token = |json: &&str| {
            json.len() <= MAX_TOKEN_BYTES
                && json.starts_with(|c: char| c == '"' || c == '-' || c.is_ascii_digit())
        };
        Reporting {
            progress_token: meta.progress_token.filter(is_token).map(ToOwned::to_owned),
            last_progress: Mutex::new(f64::NEG_INFINITY),
            log_level,
        }
    }

    /// The parameters of `notifications/progress`. `None` if the client did not ask for progress, or
    /// if `report` is no further than the last one.
    pub(super) fn progress_params(&self, mut report: Progress, revision: Revision) -> Option<String> {
        let (token, mut last) = (self.progress_token.as_ref()?, lock(&self.last_progress));
        *last = Some(report.progress).filter(|progress| progress.is_finite() && progress > &last)?;
        report.total.take_if(|total| !total.is_finite());
        report.shape(revision);
        Some(ObjectWriter::text(128, |params| {
            params.raw("progressToken", token).merge(RawJson::of(&report).as_str());
        }))
    }

    /// The parameters of `notifications/message`. `None` if the client did not ask for that level.
    pub(super) fn log_params(&self, message: &LogMessage, era: &Era) -> Option<String> {
        let min_level = match era {
            Era::Handshake { log_level } => *lock(log_level),
            Era::Stateless { .. } => self.log_level?,
        };
        (message.level >= min_level).then(|| RawJson::of(message).to_string())
    }
}
