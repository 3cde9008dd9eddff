//! Capabilities, requests and notifications of your own.
//!
//! A marker that derives [`Capability`](macro@crate::Capability) names an entry of `extensions` or
//! `experimental`. Its messages are gated by it like the specification's own: the side that has the
//! capability is the one that receives them, and installing a handler advertises it. That capability
//! is their only gate: a policy's rules for tools, prompts and resources do not apply to them.
//!
//! An extension's marker begins at 2026-07-28. With `since = V2024_11_05`, it is also advertised and
//! proven in `initialize`.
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
mod reserved;

use serde::Serialize;
use serde::de::DeserializeOwned;

pub(crate) use message::{params, parse};
pub(crate) use reserved::is_reserved;

use crate::{Capability, Has, ServerSide};

/// A marker for an entry of `extensions` or `experimental`. The derive implements it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an extension's marker",
    label = "declare one with `#[derive(Capability)]`; the specification's capabilities have methods of their own"
)]
pub trait Extension: Capability + Has<Self> {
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
/// Reserved, in any case of letters, are the methods of every revision and of the tasks extension, and
/// all that begins with `rpc.`. Any other name is free, such as `resources/directory/read`.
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

#[cfg(test)]
mod tests {
    use super::ExtensionMethod;

    #[test]
    fn lookalikes_of_core_methods_are_reserved() {
        for name in ["Tools/Call", "tools/call ", "rpc.discover", "RPC.x", "", "ping\n", "toolſ/call"] {
            assert_eq!(ExtensionMethod::new(name), None, "{name:?}");
        }
    }

    #[test]
    fn only_real_core_methods_are_reserved() {
        for name in [
            "com.example/search",
            "toolshed/open",
            "notifications/com.example/indexed",
            "resources/directory/read",
            "tools/anything",
            "notifications/resources/directory/changed",
        ] {
            assert_eq!(ExtensionMethod::new(name).map(ExtensionMethod::as_str), Some(name));
        }
    }
}
