//! The part of a proof that needs no subschema: numbers, sizes, patterns, formats and `required`.

use serde_json::Value;

use super::case::Case;
use super::document::Dialect;
use super::evaluate::{is_lower_limit, is_multiple, is_within};
use super::format;
use super::node::{Node, Step};
use super::value::{ARRAY, INTEGER, NUMBER, OBJECT, STRING, order};

/// Whether the keyword `name` of `schema` follows from the case. `None` if it is not one of these keywords.
pub(super) fn follows<'a>(case: &Case<'a>, schema: Node<'a>, name: &str) -> Option<bool> {
    let own = schema.get(name)?;
    let mut known = case.nodes.iter().filter_map(|node| Some((*node, node.get(name)?)));
    let keeps_to_limit = |number: &Value| is_within(name, own, number) == Some(true);
    Some(match name {
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" => is_bounded(case, name, own),
        "minLength" | "maxLength" | "minItems" | "maxItems" | "minProperties" | "maxProperties" => {
            known.any(|(_, limit)| keeps_to_limit(limit))
                || implied_size(case, name).is_some_and(|size| keeps_to_limit(&size.into()))
        }
        "multipleOf" => {
            (case.types == INTEGER && *own == 1)
                || known.any(|(_, step)| step == own || is_multiple(step, own) == Some(true))
        }
        "required" => schema.required().all(|key| case.required().contains_key(key)),
        "pattern" => known.any(|(_, pattern)| schema.budget().equal(pattern, own)),
        "format" | "contentEncoding" | "contentMediaType" => {
            let wide = own.as_str()?;
            // A string's format may have gone unchecked in 2020-12, and be checked in draft-07.
            let may_rely_on = |node: Node<'_>| {
                case.types & STRING == 0
                    || node.document.dialect == Dialect::Draft7
                    || schema.document.dialect != Dialect::Draft7
            };
            let is_narrower = |narrow: &Value| {
                schema.budget().equal(narrow, own) || format::is_within(narrow.as_str().unwrap_or(""), wide)
            };
            (case.types & !NUMBER == 0 && wide == "double")
                || known.any(|(node, narrow)| may_rely_on(node) && is_narrower(narrow))
        }
        _ => return None,
    })
}

/// The least or greatest size that the case allows, apart from the keyword `name` itself.
fn implied_size(case: &Case<'_>, name: &str) -> Option<usize> {
    match name {
        "minProperties" => Some(case.required().len()),
        "maxProperties" => case.contents(OBJECT).possible_keys().map(|keys| keys.len()),
        "maxItems" => {
            let contents = case.contents(ARRAY);
            (0..=contents.tuple_length()).find(|index| contents.at(Step::Index(*index)).types == 0)
        }
        "maxLength" => None,
        _ => Some(0),
    }
}

fn is_bounded(case: &Case<'_>, name: &str, limit: &Value) -> bool {
    let is_lower = is_lower_limit(name);
    let (inclusive, exclusive) =
        if is_lower { ("minimum", "exclusiveMinimum") } else { ("maximum", "exclusiveMaximum") };
    // The integer nearest to a bound that the bound allows, if an `f64` holds it exactly.
    let nearest_integer = |bound: &Value, is_exclusive: bool| {
        let bound = bound.as_f64().filter(|bound| case.types == INTEGER && bound.abs() < 1e15)?;
        Some(Value::from(match (is_lower, is_exclusive) {
            (true, true) => bound.floor() + 1.0,
            (true, false) => bound.ceil(),
            (false, true) => bound.ceil() - 1.0,
            (false, false) => bound.floor(),
        }))
    };
    let bounds =
        case.nodes.iter().flat_map(|node| [(node.get(inclusive), false), (node.get(exclusive), true)]);
    bounds.filter_map(|(bound, is_exclusive)| Some((bound?, is_exclusive))).any(|(bound, is_exclusive)| {
        (is_exclusive && order(bound, limit).is_some_and(|side| side.is_eq()))
            || is_within(name, limit, nearest_integer(bound, is_exclusive).as_ref().unwrap_or(bound))
                == Some(true)
    })
}
