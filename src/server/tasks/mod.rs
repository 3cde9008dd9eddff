//! Hosts tool calls as tasks, in the core system of 2025-11-25 and in the extension that follows it.
//!
//! All that a client can learn of a task is in its record, in the [`TaskStore`]. The replica that
//! took the call runs the handler, and its `Worker` writes what the handler does into the record.
//! Any replica answers a client's requests from the record, and writes answers and cancellations
//! into it, where the worker finds them. No replica talks to another.

mod call;
mod follow;
mod host;
mod limits;
mod memory;
mod params;
mod record;
mod requests;
mod result;
mod store;
mod view;
mod watch;
mod worker;

pub(crate) use call::TaskCall;
pub(crate) use follow::Followed;
pub(crate) use host::{TaskHost, TaskSettings};
pub use limits::TaskLimits;
pub(crate) use requests::TaskRequest;
pub use store::{NewTask, TaskStore, TaskStoreError, TaskWrite};
