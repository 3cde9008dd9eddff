//! Reads and writes JSON text without building a tree of values. Nothing here knows about MCP.

mod cursor;
mod damage;
#[cfg(feature = "server")]
mod finite;
mod integer;
mod measure;
mod skim;
mod split;
mod writer;

pub(crate) use cursor::{Cursor, string_value, unless_null};
pub(crate) use damage::{
    Place, damaged_member, has_control_character, has_lone_surrogate, has_unicode_escape, repair_strings,
};
#[cfg(feature = "server")]
pub(crate) use finite::check_finite;
pub(crate) use integer::{retry_with_integers, whole_number};
pub(crate) use measure::{Measure, RESERVED_KEY};
pub(crate) use skim::{MAX_ID_BYTES, Skimmer};
pub(crate) use split::{Brackets, split_values};
pub(crate) use writer::ObjectWriter;
