//! Our client against other people's servers, and their clients against our server.

#[cfg(feature = "locks")]
mod contracts;
#[cfg(feature = "locks")]
mod drift;
mod everything;
mod everything_2025;
mod filesystem;
mod git;
#[cfg(feature = "locks")]
mod host;
mod hosts;
mod official_clients;
#[cfg(feature = "locks")]
mod project;
#[cfg(feature = "locks")]
mod proxy;
mod python_server;
#[cfg(feature = "locks")]
mod services;
mod support;
mod task_client;
#[cfg(feature = "locks")]
mod upgrade;
