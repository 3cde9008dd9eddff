//! What the owner of a lock chooses besides the approvals. Only version 2 has these.

use std::collections::BTreeSet;

use mcp_typestate_common::lock::{self, Additions};

use super::{Lock, LockError};
use crate::Role;
use crate::capability::path::{ancestors, revisions};
use crate::policy::{Accept, Definition};
use crate::text::Escaped;

impl Lock {
    /// Which changes of an approved definition are accepted.
    pub fn accept(&self) -> Accept {
        match self.additions.as_ref().map(|additions| additions.accept) {
            None | Some(lock::Accept::Exact) => Accept::Exact,
            Some(lock::Accept::Wording) => Accept::Wording,
            Some(lock::Accept::Compatible) => Accept::Compatible,
        }
    }

    /// Chooses which changes are accepted.
    ///
    /// # Errors
    ///
    /// If the lock has [version](Self::version) 1.
    pub fn set_accept(&mut self, accept: Accept) -> Result<(), LockError> {
        self.additions_mut("accept")?.accept = match accept {
            Accept::Exact => lock::Accept::Exact,
            Accept::Wording => lock::Accept::Wording,
            Accept::Compatible => lock::Accept::Compatible,
        };
        Ok(())
    }

    /// The wire paths of the capabilities that the client declared when the server was listed. A server
    /// may list some of its tools only to such a client.
    pub fn client_capabilities(&self) -> impl Iterator<Item = &str> {
        self.additions.iter().flat_map(|additions| &additions.client_capabilities).map(String::as_str)
    }

    /// Replaces the capabilities that the client declares. Each path brings its parents.
    ///
    /// # Errors
    ///
    /// If a client cannot have one in the pinned revision, or the lock has [version](Self::version) 1.
    pub fn set_client_capabilities(
        &mut self,
        paths: impl IntoIterator<Item = impl Into<String>>,
    ) -> Result<(), LockError> {
        let mut declared = BTreeSet::new();
        for path in paths.into_iter().map(Into::into) {
            if !revisions(Role::Client, &path).is_some_and(|revisions| revisions.contains(self.revision)) {
                return Err(LockError::of_change(format_args!(
                    "`{}` is not a client capability in revision {}; write a wire path such as `sampling`",
                    Escaped::new(&path),
                    self.revision
                )));
            }
            declared.extend(ancestors(&path).map(str::to_owned));
            declared.insert(path);
        }
        self.additions_mut("clientCapabilities")?.client_capabilities = declared;
        Ok(())
    }

    /// The parts of version 2, in order to change the file's `key`.
    pub(super) fn additions_mut(&mut self, key: &str) -> Result<&mut Additions<Definition>, LockError> {
        self.additions.as_mut().ok_or_else(|| {
            LockError::of_change(format_args!(
                "it has version 1, which has no `{key}`; upgrade it with `mcp-typestate lock`, or update it \
                 from the record of `Client::survey`"
            ))
        })
    }
}
