//! Which damaged strings of a message are repaired, and which are too important to guess at.
//!
//! Digests are taken after the repair, so they cover exactly the text that the application sees.

use super::read_error::check_measure;
use super::{Limits, ReadError};
use crate::json::{Measure, Place, repair_strings};

/// The text of a message or a batch, with its damaged strings repaired.
///
/// A damaged identifier stays unreadable. So a list loses only the item that has it, and a request
/// that has it is refused.
pub(crate) fn repair_message(bytes: &[u8], limits: &Limits) -> Result<String, ReadError> {
    check_measure(&Measure::of(bytes), limits)?;
    let repaired = repair_strings(bytes, limits.message_bytes, is_identifier).ok_or(ReadError::TooLarge)?;
    String::from_utf8(repaired).map_err(|error| ReadError::NotJson(error.to_string()))
}

/// Whether the gate judges this string, or the peer expects it back unchanged.
fn is_identifier(place: &Place<'_>) -> bool {
    if place.is_key {
        return matches!(
            place.path,
            ["params", "arguments" | "inputResponses"] | ["result", "inputRequests"]
        );
    }
    matches!(
        place.path,
        ["id" | "method"]
            | ["params", "name" | "uri" | "url" | "cursor" | "requestId" | "progressToken" | "elicitationId"]
            | ["params" | "result", "taskId" | "requestState"]
            | ["params", "ref" | "notifications", _]
            | ["params", "argument" | "tools", "name"]
            | ["params", "_meta", "progressToken"]
            | ["params", "inputResponses", _, "roots", "uri"]
            | ["result", "nextCursor"]
            | ["result", "tools" | "prompts", "name"]
            | ["result", "prompts", "arguments", "name"]
            | ["result", "resources" | "roots", "uri"]
            | ["result", "resourceTemplates", "uriTemplate"]
            | ["result", "task" | "tasks", "taskId"]
            | ["result", "inputRequests", _, "params", "url"]
    )
}
