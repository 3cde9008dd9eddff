//! The parts of a Model Context Protocol host, on [`mcp_typestate`].

pub mod config;
