//! The errors of building a server, and of its handlers.

use std::error::Error as StdError;
use std::fmt;

use crate::protocol::RpcError;

/// All that is wrong with a server's handlers or settings.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[error("the server cannot be built: {}", .0.join("; "))]
pub struct BuildError(pub(super) Vec<String>);

crate::text::debug_as_display!(BuildError);

/// Why a handler has no result. `?` makes one from a text, a boxed error, or any error that is
/// `Send` and `Sync`.
///
/// | Made from | A tool answers | Any other handler answers |
/// |---|---|---|
/// | an [`RpcError`] | that error | that error |
/// | another error, or a text | a result with `isError`, for the model to read | error -32603 |
///
/// The error's text, with that of its sources, is sent to the client.
pub struct HandlerError(pub(super) HandlerErrorKind);

#[derive(Debug)]
pub(super) enum HandlerErrorKind {
    /// Any error of the application's, as text.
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
        HandlerError(HandlerErrorKind::Failed(message.to_string()))
    }

    fn from_error(error: &(dyn StdError + 'static)) -> Self {
        if let Some(error) = error.downcast_ref::<RpcError>() {
            return HandlerError(HandlerErrorKind::Rpc(error.clone()));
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
        HandlerError::from_error(&*error.into())
    }
}

impl fmt::Display for HandlerError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            HandlerErrorKind::Failed(message) | HandlerErrorKind::Arguments(message) => f.write_str(message),
            HandlerErrorKind::Rpc(error) => error.fmt(f),
            HandlerErrorKind::Rerun => f.write_str("the handler waits for input; return this error as it is"),
        }
    }
}

impl fmt::Debug for HandlerError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
