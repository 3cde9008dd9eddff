//! Where a page of a list begins.

use std::fmt;

use crate::protocol::RpcError;
use crate::server::request::required_string;

/// A cursor names the last item that was sent, rather than counting items. So it stays valid when
/// others come and go, and any replica can continue from it.
pub(crate) enum Cursor {
    /// After the tool, prompt or resource with this key, whether or not that still exists.
    After(String),
    /// At this index of the templates, which never change.
    Template(usize),
    /// Among the resources that the `list_resources` handlers returned.
    Listed(ListedCursor),
}

pub(crate) struct ListedCursor {
    /// The id under which the handlers' results may still be cached.
    pub snapshot: u128,
    /// How many of them have been sent.
    pub offset: usize,
    /// The URI of the last of those, from which to go on if the handlers must run again.
    pub last_uri: String,
}

impl Cursor {
    /// `json` is the request's parameter.
    pub(crate) fn parse(json: &str) -> Result<Self, RpcError> {
        let text = required_string(Some(json), "cursor")?;
        let listed = |text: &str| {
            let (snapshot, rest) = text.split_once(':')?;
            let (offset, last_uri) = rest.split_once(':')?;
            let snapshot = u128::from_str_radix(snapshot, 16).ok()?;
            Some(ListedCursor { snapshot, offset: offset.parse().ok()?, last_uri: last_uri.to_owned() })
        };
        let cursor = match text.split_once(':') {
            Some(("after", key)) => Some(Cursor::After(key.to_owned())),
            Some(("template", index)) => index.parse().ok().map(Cursor::Template),
            Some(("listed", rest)) => listed(rest).map(Cursor::Listed),
            _ => None,
        };
        cursor.ok_or_else(Cursor::invalid)
    }

    pub(super) fn invalid() -> RpcError {
        RpcError::invalid_params("this is not a cursor of the list as it is now; list again from the start")
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Cursor::After(key) => write!(f, "after:{key}"),
            Cursor::Template(index) => write!(f, "template:{index}"),
            Cursor::Listed(ListedCursor { snapshot, offset, last_uri }) => {
                write!(f, "listed:{snapshot:x}:{offset}:{last_uri}")
            }
        }
    }
}
