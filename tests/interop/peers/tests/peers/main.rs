//! Our client against other people's servers, and their clients against our server.

mod everything;
mod everything_2025;
mod filesystem;
mod git;
mod official_clients;
mod python_server;
mod support;
