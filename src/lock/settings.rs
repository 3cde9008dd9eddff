//! What the owner of a lock chooses besides the approvals. Only version 2 has these.

use mcp_typestate_common::lock;

use super::Lock;
use crate::policy::Accept;

impl Lock {
    /// Which changes of an approved definition are accepted.
    pub fn accept(&self) -> Accept {
        match self.additions.as_ref().map(|additions| additions.accept) {
            None | Some(lock::Accept::Exact) => Accept::Exact,
            Some(lock::Accept::Wording) => Accept::Wording,
            Some(lock::Accept::Compatible) => Accept::Compatible,
        }
    }

    /// The paths whose text may differ at the server.
    pub fn exemptions(&self) -> impl Iterator<Item = &str> {
        self.additions.iter().flat_map(|additions| &additions.exempt).map(String::as_str)
    }

    /// The wire paths of the capabilities that the client declared when the server was listed. A server
    /// may list some of its tools only to such a client.
    pub fn client_capabilities(&self) -> impl Iterator<Item = &str> {
        self.additions.iter().flat_map(|additions| &additions.client_capabilities).map(String::as_str)
    }
}
