//! Maps a tool's JSON Schemas to a model of Rust types.
//!
//! This module uses nothing else of the crate, so that a fuzz target can include it by path. It
//! never fails: what it cannot express becomes a JSON value, with a [`model::Fallback`] that says why.
//! It may give a type that admits more than its schema, as it ignores patterns and most bounds.

mod cycles;
mod integer;
mod mapper;
pub(crate) mod model;
pub(crate) mod names;
mod object;
mod schema;
pub(crate) mod sharing;
pub(crate) mod strings;
mod union;

use serde_json::Value;

pub(crate) use integer::Integers;
use mapper::Mapper;
use model::{Model, Type};

/// Deeper schemas become untyped JSON. Proving a deeper type `Send` exceeds the compiler's recursion limit.
const MAX_DEPTH: usize = 24;
/// The work budget for one schema. A property or a variant costs 1, and a named type [`ITEM_COST`].
const MAX_WORK: usize = 20_000;
const ITEM_COST: usize = 10;
/// The most values of one `enum`.
const MAX_VALUES: usize = 1000;
/// The most branches of one `anyOf`, `oneOf` or `allOf`, and the most `$ref`s in one chain.
const MAX_BRANCHES: usize = 100;
/// The longest `$ref`, key or string value. `$ref`s can copy such a string into many generated types.
const MAX_TEXT_BYTES: usize = 1024;

/// The name of the result type, which also begins the name of each type within it.
pub(crate) const OUTPUT: &str = "Output";

/// Maps the schemas of one tool.
pub(crate) fn map<'a>(input: &'a Value, output: Option<&'a Value>, integers: Integers) -> Model<'a> {
    let mut items = Vec::new();
    Mapper::new(input, "", integers, &mut items).arguments();
    let output = output.map(|schema| Mapper::new(schema, OUTPUT, integers, &mut items).result());
    cycles::break_cycles(&mut items);

    let is_root = |index| index == Model::ARGUMENTS || output == Some(Type::Item(index));
    let mut taken = names::Numbering::default();
    for (index, item) in items.iter_mut().enumerate() {
        if !is_root(index) {
            let is_reserved = item.name == OUTPUT || names::is_reserved_type(&item.name);
            item.name = taken.unique(format!("{}{}", item.name, if is_reserved { "Value" } else { "" }));
        } else if index != Model::ARGUMENTS {
            OUTPUT.clone_into(&mut item.name);
        }
    }
    Model { items, output }
}
