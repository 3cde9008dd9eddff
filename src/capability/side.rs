//! The two ends of a session.

use serde::{Deserialize, Serialize};
use typenum::{U0, U1};

use super::Sealed;
use super::aliases::BuiltIn;
use super::hash::Digit;

/// The end of a session that advertises a capability: [`ServerSide`] or [`ClientSide`].
pub trait Side: BuiltIn + 'static {
    /// This side as a value.
    const ROLE: Role;
    #[doc(hidden)]
    type Index: Digit;
}

/// A [`Side`] as a value.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// The end that opens the session.
    Client,
    /// The end that offers tools, resources and prompts.
    Server,
}

impl Role {
    pub(crate) fn opposite(self) -> Role {
        match self {
            Role::Client => Role::Server,
            Role::Server => Role::Client,
        }
    }
}

impl std::fmt::Display for Role {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(match self {
            Role::Client => "client",
            Role::Server => "server",
        })
    }
}

/// Capabilities that a server advertises and a client uses.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ServerSide {}

#[diagnostic::do_not_recommend]
impl Sealed for ServerSide {}

impl Side for ServerSide {
    const ROLE: Role = Role::Server;
    type Index = U0;
}

/// Capabilities that a client advertises and a server uses.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ClientSide {}

#[diagnostic::do_not_recommend]
impl Sealed for ClientSide {}

impl Side for ClientSide {
    const ROLE: Role = Role::Client;
    type Index = U1;
}
