//! Capabilities, requests and notifications of your own.
//!
//! A marker that derives [`Capability`](macro@crate::Capability) names an entry of `extensions` or
//! `experimental`. Its messages are gated by it like the specification's own: the side that has the
//! capability is the one that receives them, and installing a handler advertises it.
//!
//! ```
//! use mcp_typestate::extension::{ExtensionMethod, ExtensionRequest};
//! use mcp_typestate::{Capability, extension_method};
//! use serde::{Deserialize, Serialize};
//!
//! #[derive(Capability)]
//! #[capability(extension = "com.example/search")]
//! struct Search;
//!
//! #[derive(Serialize, Deserialize)]
//! struct Query {
//!     text: String,
//! }
//!
//! #[derive(Serialize, Deserialize)]
//! struct Hits {
//!     uris: Vec<String>,
//! }
//!
//! impl ExtensionRequest for Query {
//!     const METHOD: ExtensionMethod = extension_method!("com.example/search/query");
//!     type Capability = Search;
//!     type Result = Hits;
//! }
//! ```

mod message;

use serde::Serialize;
use serde::de::DeserializeOwned;

pub(crate) use message::{params, parse};

use crate::{Capability, ServerSide};

/// A marker for an entry of `extensions` or `experimental`. The derive implements it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an extension's marker",
    label = "declare one with `#[derive(Capability)]`; the specification's capabilities have methods of their own"
)]
pub trait Extension: Capability {
    /// The object that is advertised with it.
    type Settings: Serialize + DeserializeOwned;
}

/// The parameters of a request that a client sends to a server with an extension.
///
/// They and the result must serialize as JSON objects.
pub trait ExtensionRequest: Serialize + DeserializeOwned + Send + 'static {
    /// Its name, from [`extension_method!`](crate::extension_method).
    const METHOD: ExtensionMethod;
    /// What the server must have advertised.
    type Capability: Extension<Side = ServerSide>;
    /// The answer.
    type Result: Serialize + DeserializeOwned + Send + 'static;
}

/// The parameters of a notification that goes to the side that advertises an extension.
///
/// They must serialize as a JSON object.
pub trait ExtensionNotification: Serialize + DeserializeOwned + Send + 'static {
    /// Its name, from [`extension_method!`](crate::extension_method).
    const METHOD: ExtensionMethod;
    /// What the receiver must have advertised.
    type Capability: Extension;
}

/// The name of an extension's request or notification, which is never that of a core method.
///
/// Reserved, in any case of letters, are `initialize`, `ping`, and all that begins with `rpc.` or
/// with a word that the specification's methods begin with, such as `tools/`, also behind
/// `notifications/`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct ExtensionMethod(&'static str);

/// Makes an [`ExtensionMethod`](crate::extension::ExtensionMethod). A reserved name does not compile.
#[macro_export]
macro_rules! extension_method {
    ($name:expr) => {{
        const METHOD: $crate::extension::ExtensionMethod =
            match $crate::extension::ExtensionMethod::new($name) {
                ::core::option::Option::Some(method) => method,
                ::core::option::Option::None => {
                    ::core::panic!(
                        "this is not a name for an extension's method; write one like \"com.example/verb\""
                    )
                }
            };
        METHOD
    }};
}

impl ExtensionMethod {
    /// `None` if `name` is reserved, is empty, or holds anything but visible ASCII characters.
    pub const fn new(name: &'static str) -> Option<Self> {
        let mut rest = name.as_bytes();
        while let [first, others @ ..] = rest {
            if !first.is_ascii_graphic() {
                return None;
            }
            rest = others;
        }
        if name.is_empty() || is_reserved(name) { None } else { Some(ExtensionMethod(name)) }
    }

    /// The name.
    pub const fn as_str(self) -> &'static str {
        self.0
    }
}

/// The first words of the specification's methods, with and without `notifications/` before them.
const CORE_WORDS: [&str; 18] = [
    "cancelled",
    "completion",
    "elicitation",
    "initialize",
    "initialized",
    "logging",
    "message",
    "notifications",
    "ping",
    "progress",
    "prompts",
    "resources",
    "roots",
    "sampling",
    "server",
    "subscriptions",
    "tasks",
    "tools",
];

pub(crate) const fn is_reserved(name: &str) -> bool {
    let name = match after(name.as_bytes(), "notifications/") {
        Some(rest) => rest,
        None => name.as_bytes(),
    };
    let mut words = CORE_WORDS.as_slice();
    while let [word, others @ ..] = words {
        if matches!(after(name, word), Some([] | [b'/', ..])) {
            return true;
        }
        words = others;
    }
    after(name, "rpc.").is_some()
}

/// What follows `prefix` in `text`, in any case of letters.
const fn after<'a>(text: &'a [u8], prefix: &str) -> Option<&'a [u8]> {
    match text.split_at_checked(prefix.len()) {
        Some((start, rest)) if start.eq_ignore_ascii_case(prefix.as_bytes()) => Some(rest),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::ExtensionMethod;

    #[test]
    fn lookalikes_of_core_methods_are_reserved() {
        for name in
            ["Tools/Call", "tools/anything", "tools/call ", "rpc.discover", "", "ping\n", "toolſ/call"]
        {
            assert_eq!(ExtensionMethod::new(name), None, "{name:?}");
        }
        for name in ["com.example/search", "toolshed/open", "notifications/com.example/indexed"] {
            assert_eq!(ExtensionMethod::new(name).map(ExtensionMethod::as_str), Some(name));
        }
    }
}
