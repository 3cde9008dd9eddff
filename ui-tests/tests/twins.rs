//! Every `*.fixed.rs` as a module. That this file compiles is the test.

#![allow(dead_code, reason = "the twins are compiled, not run")]

include!(concat!(env!("OUT_DIR"), "/twins.rs"));
