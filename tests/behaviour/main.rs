//! The library's behaviour, through its public API. A test that bears the name of a known fault of
//! real peers says so with `peer_case_` in its own.
//!
//! Most run on a paused clock, where a wait costs nothing and a hang ends in a timeout.

#![cfg(all(feature = "client", feature = "server", feature = "contract"))]

#[cfg(feature = "validation")]
mod accepting;
mod amplification;
mod bad_client;
mod bad_server;
mod bounds;
mod calls;
mod client_notifications;
mod code_first;
mod digest_check;
mod drift;
mod extension;
mod flaws;
mod gate;
mod generic;
mod handshake;
mod handshake_extensions;
mod hook;
mod inputs;
mod listing;
mod lock;
mod lock_order;
mod lock_version_2;
mod mock;
mod model;
mod negotiation;
mod policy;
mod portable_schemas;
#[cfg(unix)]
mod process;
mod project_lock;
mod questions;
mod quoted_arguments;
mod record;
mod relay;
#[cfg(unix)]
mod restart;
mod schemas;
mod server_paging;
mod server_templates;
mod service;
mod service_hosting;
mod serving;
mod spans;
mod subscriptions;
mod support;
mod task_hosting;
mod tasks;
#[cfg(feature = "contract")]
mod typed;
mod verdicts;
mod warnings;
