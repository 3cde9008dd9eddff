//! Finds the object keys that serde_json reserves.
//!
//! Depending on its version and features, serde_json parses the string under such a key as a number or
//! as a JSON document. A tool would then be read as something other than what its reviewer saw.

use serde_json::value::RawValue;

pub(super) const PREFIX: &str = "$serde_json::private::";

/// Whether any key begins with [`PREFIX`], even if it is written with escapes. The search stops at a
/// malformed string, as the parser will.
pub(super) fn has_reserved_key(json: &str) -> bool {
    let mut rest = json;
    while let Some(start) = rest.find('"') {
        let mut values = serde_json::Deserializer::from_str(&rest[start..]).into_iter::<&RawValue>();
        let Some(Ok(literal)) = values.next() else { return false };
        rest = &rest[start + literal.get().len()..];
        if rest.trim_start().starts_with(':')
            && serde_json::from_str(literal.get()).is_ok_and(|key: String| key.starts_with(PREFIX))
        {
            return true;
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::has_reserved_key;

    #[test]
    fn a_reserved_key_is_found_however_it_is_written() {
        for key in ["$serde_json::private::x", r"\u0024serde_json::private::x"] {
            assert!(has_reserved_key(&format!(r#"{{"a\"\\": ["\ud800", {{"{key}" : 1}}]}}"#)), "{key}");
        }
    }

    #[test]
    fn a_value_is_not_a_key() {
        assert!(!has_reserved_key(
            r#"{"a": "$serde_json::private::x", "b": "\"$serde_json::private::x\":"}"#
        ));
    }
}
