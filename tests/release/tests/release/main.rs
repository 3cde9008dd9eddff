//! What release 0.1.0 did, and programs and lock files rely on. Every test here passes on that release.

mod auto_traits;
mod bounds;
mod definitions;
mod generated;
mod handlers;
mod types;
