//! Why an incoming message could not be read, and how that is reported to each side.

use super::Limits;
use crate::error::Error;
use crate::json::{Measure, RESERVED_KEY, has_lone_surrogate, has_unicode_escape};
use crate::protocol::RpcError;
use crate::text::Escaped;

const REPEATED_KEY: &str = "one of the keys of JSON-RPC is given twice, with different values";

#[derive(Debug)]
pub(crate) enum ReadError {
    TooLarge,
    TooDeep,
    TooManyValues,
    ReservedKey,
    NotJson(String),
    /// The identifier at this path is not valid Unicode.
    DamagedIdentifier(String),
    RepeatedKey,
    /// It is JSON, but not valid JSON-RPC.
    Invalid(&'static str),
}

/// Checks that a message is valid Unicode and within the limits. Returns its text, with its measure if one
/// was taken. Unless it `must_measure`, it takes none where a rough scan is enough.
pub(crate) fn text_within_limits<'a>(
    bytes: &'a [u8],
    limits: &Limits,
    must_measure: bool,
) -> Result<(&'a str, Option<Measure>), ReadError> {
    let json = str::from_utf8(bytes).map_err(|error| ReadError::NotJson(error.to_string()))?;
    let has_escapes = has_unicode_escape(bytes);
    // serde_json accepts these in text that it only skips or keeps raw, and whoever parsed it later would fail.
    if has_escapes && has_lone_surrogate(bytes) {
        return Err(ReadError::NotJson("a string has half of a surrogate pair".to_owned()));
    }
    let measure = (must_measure || Measure::may_exceed(bytes, has_escapes, limits.nesting, limits.values))
        .then(|| Measure::of(bytes));
    measure.iter().try_for_each(|measure| check_measure(measure, limits))?;
    Ok((json, measure))
}

pub(super) fn check_measure(measure: &Measure, limits: &Limits) -> Result<(), ReadError> {
    match measure {
        Measure { depth, .. } if *depth > limits.nesting => Err(ReadError::TooDeep),
        Measure { values, .. } if *values > limits.values => Err(ReadError::TooManyValues),
        Measure { has_reserved_key: true, .. } => Err(ReadError::ReservedKey),
        _ => Ok(()),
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
            ReadError::DamagedIdentifier(path) => RpcError::new(RpcError::PARSE_ERROR, not_unicode(path)),
            ReadError::RepeatedKey => invalid(&REPEATED_KEY),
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
            ReadError::DamagedIdentifier(path) => Error::invalid_reply(not_unicode(path)),
            ReadError::RepeatedKey => Error::invalid_reply(REPEATED_KEY),
            ReadError::Invalid(cause) => Error::invalid_reply(cause),
        }
    }
}

fn not_unicode(path: &str) -> String {
    let path = Escaped::new(path);
    format!("the identifier at `{path}` is not valid Unicode; send UTF-8, with whole surrogate pairs")
}
