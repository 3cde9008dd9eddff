//! Checks what a request about tasks says, and who sends it.

use crate::capability::revision::RevisionRange;
use crate::caps::ClientTasksExtension;
use crate::json::{Cursor, unless_null};
use crate::negotiation::Requirement;
use crate::protocol::RpcError;
use crate::server::request::NegotiatedClient;

/// The value of `key` in the parameters `json`. Other requests need not pay for reading it, so it is
/// not one of the `Params`.
pub(super) fn member<'a>(json: &'a str, key: &str) -> Result<Option<&'a str>, RpcError> {
    let found = Cursor::new(json).object([key], |_, cursor| cursor.value());
    let [value] = found.ok_or_else(|| RpcError::invalid_params(format_args!("give `{key}` only once")))?;
    Ok(unless_null(value))
}

/// Asks the gate whether the client has declared the tasks extension. The error is the reply to send.
pub(super) fn require_extension(client: &NegotiatedClient) -> Result<(), RpcError> {
    let unmet = client.gate().unmet_by_client(RevisionRange::ALL, &Requirement::of::<ClientTasksExtension>());
    if unmet.is_empty() { Ok(()) } else { Err(client.error_for_unmet(&unmet)) }
}
