//! Behaviour that depends on the state of a whole process: its standard streams, its terminal, or
//! how it ends. Each test starts this test program again to play that process.
//!
//! Tests in which a shell script can play the server are in `tests/behaviour/process.rs`.

#![cfg(all(feature = "client", feature = "server"))]

#[cfg(unix)]
mod stdio;
mod support;
#[cfg(unix)]
mod terminal;
#[cfg(windows)]
mod windows;
