//! The contract between the box office and its clients.

mcp_typestate::contract!(pub mod office = "office.mcp.lock", service);
