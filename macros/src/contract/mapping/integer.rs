//! Chooses the Rust type of an `integer`.

use serde_json::Value;

use super::model::Integer;
use super::schema::Parts;

/// Narrowest first, and unsigned before signed.
const TYPES: [Integer; 8] = {
    use Integer::{I8, I16, I32, I64, U8, U16, U32, U64};
    [U8, I8, U16, I16, U32, I32, U64, I64]
};

/// How the type of an `integer` is chosen.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Integers {
    /// Always 64 bits, so that a change of a bound changes no type.
    Wide,
    /// The narrowest type that holds every value that the schema allows.
    Narrow,
}

impl Integers {
    pub(super) fn type_of(self, parts: &Parts<'_>) -> Integer {
        let wide =
            if parts.all("format").any(|format| format == "uint64") { Integer::U64 } else { Integer::I64 };
        match self {
            Integers::Wide => wide,
            Integers::Narrow => narrowest(parts).unwrap_or(wide),
        }
    }
}

/// `None` if no type holds all the values, or if the bounds contradict each other.
fn narrowest(parts: &Parts<'_>) -> Option<Integer> {
    let bounds = |keyword, round| parts.all(keyword).filter_map(move |bound| whole(bound, round));
    // Schemas that are derived from Rust or Go types often state a range by `format` alone.
    let formats = || parts.all("format").filter_map(|format| Some(of_format(format.as_str()?)?.range()));
    let lowest = (bounds("minimum", f64::ceil))
        .chain(bounds("exclusiveMinimum", f64::floor).map(|bound| bound.saturating_add(1)))
        .chain(formats().map(|(lowest, _)| lowest))
        .max()?;
    let highest = (bounds("maximum", f64::floor))
        .chain(bounds("exclusiveMaximum", f64::ceil).map(|bound| bound.saturating_sub(1)))
        .chain(formats().map(|(_, highest)| highest))
        .fold(u64::MAX.into(), i128::min);
    let holds = |integer: &Integer| integer.range().0 <= lowest && highest <= integer.range().1;
    TYPES.into_iter().find(holds).filter(|_| lowest <= highest)
}

fn whole(bound: &Value, round: fn(f64) -> f64) -> Option<i128> {
    let number = bound.as_number()?;
    number.as_i128().or_else(|| number.as_f64().map(|float| round(float) as i128))
}

fn of_format(format: &str) -> Option<Integer> {
    let name = format.replacen("uint", "u", 1).replacen("int", "i", 1);
    TYPES.into_iter().find(|integer| integer.name() == name && name != format)
}
