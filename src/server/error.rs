//! How a handler ends without a result.

use std::error::Error as StdError;
use std::fmt;

use crate::protocol::RpcError;

/// Why a handler has no result. `?` makes one from a text, a boxed error, or any error that is
/// `Send` and `Sync`.
///
/// | Made from | A tool answers | Any other handler answers |
/// |---|---|---|
/// | an [`RpcError`] | that error | that error |
/// | another error, or a text | a result with `isError`, for the model to read | error -32603 |
///
/// The error's text, with that of its sources, is sent to the client.
pub struct HandlerError(pub(super) Kind);

#[derive(Debug)]
pub(super) enum Kind {
    Failed(String),
    Rpc(RpcError),
    /// The handler is to be run again once the client has answered.
    Rerun,
    /// The client's arguments do not have the handler's type.
    Arguments(String),
}

impl HandlerError {
    /// A failure with this text.
    pub fn msg(message: impl fmt::Display) -> Self {
        HandlerError(Kind::Failed(message.to_string()))
    }

    fn of(error: &(dyn StdError + 'static)) -> Self {
        if let Some(error) = error.downcast_ref::<RpcError>() {
            return HandlerError(Kind::Rpc(error.clone()));
        }
        let mut message = error.to_string();
        for source in std::iter::successors(error.source(), |&error| error.source()).take(16) {
            let source = source.to_string();
            if !message.contains(&source) {
                message = format!("{message}: {source}");
            }
        }
        HandlerError::msg(message)
    }
}

// This impl is the reason that `HandlerError` is not itself an `Error`.
impl<E: Into<Box<dyn StdError + Send + Sync>>> From<E> for HandlerError {
    fn from(error: E) -> Self {
        HandlerError::of(&*error.into())
    }
}

impl fmt::Display for HandlerError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Kind::Failed(message) | Kind::Arguments(message) => f.write_str(message),
            Kind::Rpc(error) => error.fmt(f),
            Kind::Rerun => f.write_str("the handler waits for input; return this error as it is"),
        }
    }
}

impl fmt::Debug for HandlerError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
