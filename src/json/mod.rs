//! Reads and writes JSON text without building a tree of values. Nothing here knows about MCP.

mod cursor;
mod measure;
mod skim;
mod writer;

pub(crate) use cursor::{Cursor, string_value, unless_null};
pub(crate) use measure::{Measure, RESERVED_KEY};
pub(crate) use skim::{MAX_ID_BYTES, Skimmer};
pub(crate) use writer::ObjectWriter;
