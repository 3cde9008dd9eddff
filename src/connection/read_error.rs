//! Why an incoming message could not be read, and how that is reported to each side.

use super::Limits;
use crate::error::Error;
use crate::json::{Measure, RESERVED_KEY};
use crate::protocol::RpcError;

#[derive(Debug)]
pub(crate) enum ReadError {
    TooLarge,
    TooDeep,
    TooManyValues,
    ReservedKey,
    NotJson(String),
    /// It is JSON, but not valid JSON-RPC.
    Invalid(&'static str),
}

/// Checks that a message is UTF-8 and within the limits. Returns its text, with its measure if one was taken.
pub(crate) fn text_within_limits<'a>(
    bytes: &'a [u8],
    limits: &Limits,
) -> Result<(&'a str, Option<Measure>), ReadError> {
    let json = str::from_utf8(bytes).map_err(|error| ReadError::NotJson(error.to_string()))?;
    match Measure::unless_clearly_within(bytes, limits.nesting, limits.values) {
        Some(measure) if measure.depth > limits.nesting => Err(ReadError::TooDeep),
        Some(measure) if measure.values > limits.values => Err(ReadError::TooManyValues),
        Some(measure) if measure.has_reserved_key => Err(ReadError::ReservedKey),
        measure => Ok((json, measure)),
    }
}

impl ReadError {
    /// The error that the peer gets, if the message was a request.
    pub(super) fn to_reply(&self, limits: &Limits) -> RpcError {
        let invalid = |message: &dyn std::fmt::Display| RpcError::new(RpcError::INVALID_REQUEST, message);
        match self {
            ReadError::TooLarge => {
                invalid(&format_args!("the message is larger than {} bytes", limits.message_bytes))
            }
            ReadError::TooDeep => {
                invalid(&format_args!("the message nests deeper than {} levels", limits.nesting))
            }
            ReadError::TooManyValues => {
                invalid(&format_args!("the message has more than {} keys and values", limits.values))
            }
            ReadError::ReservedKey => invalid(&RESERVED_KEY),
            ReadError::NotJson(cause) => {
                RpcError::new(RpcError::PARSE_ERROR, format_args!("the message is not JSON: {cause}"))
            }
            ReadError::Invalid(cause) => invalid(cause),
        }
    }

    /// The error that our caller gets, if the message was a reply.
    pub(super) fn to_call_error(&self, limits: &Limits) -> Error {
        match self {
            ReadError::TooLarge => {
                Error::LimitExceeded { limit: "message_bytes", most: limits.message_bytes }
            }
            ReadError::TooDeep => Error::LimitExceeded { limit: "nesting", most: limits.nesting },
            ReadError::TooManyValues => Error::LimitExceeded { limit: "values", most: limits.values },
            ReadError::ReservedKey => Error::invalid_reply(RESERVED_KEY),
            ReadError::NotJson(cause) => Error::invalid_reply(format_args!("it is not JSON: {cause}")),
            ReadError::Invalid(cause) => Error::invalid_reply(cause),
        }
    }
}
