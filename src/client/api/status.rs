//! The methods of every `Client`, whatever it has proven: what is known of the server, its drift, and how it ended.

use std::sync::Arc;

use super::{Call, Client, requests};
use crate::client::subscription::Subscription;
use crate::error::Closed;
use crate::negotiation::{Drift, Record};
use crate::protocol::Implementation;
use crate::revision::Revision;

impl<S, V> Client<S, V> {
    /// The agreed revision.
    pub fn revision(&self) -> Revision {
        self.handle.session().state().revision
    }

    /// How the server introduced itself.
    pub fn server_info(&self) -> Option<Implementation> {
        self.handle.session().state().introduction.info.clone()
    }

    /// The server's advice on how to use it, written for the model.
    ///
    /// Under a lock of version 2 this is the approved text. It is `None` if the server's own has changed by
    /// more than the lock accepts.
    pub fn instructions(&self) -> Option<String> {
        self.handle.instructions()
    }

    /// The negotiation as it stands now, after any changes of the server's lists. It describes the
    /// connection, without the policies given to [`restrict`](Self::restrict).
    pub fn record(&self) -> Arc<Record> {
        self.handle.session().record()
    }

    /// How the server changes from now on: tools and prompts that appear, go or differ, whether the
    /// policy lets them be used or not.
    ///
    /// While this is open, a list is read again as soon as the server says that it changed, at most
    /// once a second. Otherwise that waits for the next call that depends on it. A change is reported
    /// when it is seen. If it is approved afterwards, it is reported again as usable.
    pub fn drift(&self) -> Subscription<Drift> {
        requests::drift(&self.handle)
    }

    /// Reads the server's lists again now, and returns what changed. This is for a server that
    /// changes without notice.
    pub fn recheck(&self) -> Call<Vec<Drift>> {
        requests::recheck(&self.handle)
    }

    /// Lists the prompts and resource templates, and returns a copy of the [`record`](Self::record) that has
    /// their definitions and the instructions too, whether the policy allows them or not.
    /// [`Lock::new`](crate::Lock::new) pins them all from such a record.
    pub fn survey(&self) -> Call<Record> {
        requests::survey(&self.handle)
    }

    /// Whether the connection has ended.
    pub fn is_closed(&self) -> bool {
        self.handle.session().peer.calls.check_open().is_err()
    }

    /// Waits until the connection has ended, and says how. The end of a process that is
    /// [started again](crate::transport::Target::restart_on_exit) does not count.
    pub async fn closed(&self) -> Closed {
        self.handle.session().peer.calls.close_reason().await
    }
}
