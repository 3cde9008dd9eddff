//! Measures the depth and size of JSON text without parsing it, so that limits can be applied first.

use std::sync::LazyLock;

use memchr::memmem::Finder;
use memchr::{memchr, memchr_iter};

/// serde_json parses the string under such a key as a second document, which would escape our limits.
const RESERVED: &str = "$serde_json::private::";

/// Why text with such a key is refused.
pub(crate) const RESERVED_KEY: &str =
    "a key begins with `$serde_json::private::`, which the JSON parser reserves; rename it";

/// The result of one pass over the text. Any bytes are accepted, but only JSON gives meaningful numbers.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Measure {
    pub depth: usize,
    /// Keys and values, with an empty array or object counting twice.
    pub values: usize,
    pub has_reserved_key: bool,
    /// Where the colon of the outermost object's last member is.
    pub last_colon: Option<usize>,
}

impl Measure {
    pub(crate) fn of(json: &[u8]) -> Self {
        let (mut measure, mut depth) = (Measure { values: 1, ..Measure::default() }, 0_usize);
        let (mut at, mut last_string) = (0, &[][..]);
        while let Some(byte) = json.get(at) {
            match byte {
                b'"' => {
                    last_string = string_at(&json[at..]);
                    at += last_string.len() - 1;
                }
                b'{' | b'[' => {
                    depth += 1;
                    measure.depth = measure.depth.max(depth);
                    measure.values += 1;
                }
                b'}' | b']' => depth = depth.saturating_sub(1),
                b',' => measure.values += 1,
                b':' => {
                    measure.values += 1;
                    if depth == 1 {
                        measure.last_colon = Some(at);
                    }
                    measure.has_reserved_key |= is_reserved(std::mem::take(&mut last_string));
                }
                _ => {}
            }
            at += 1;
        }
        measure
    }

    /// A faster, rough scan. `false` means that `json`, if it is valid, is within both limits and has no reserved key.
    /// `has_escapes` is what [`has_unicode_escape`](super::has_unicode_escape) says of it.
    pub(crate) fn may_exceed(json: &[u8], has_escapes: bool, depth: usize, values: usize) -> bool {
        static PLAIN: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(RESERVED));
        static ESCAPED: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(r"\u00"));
        let brackets = || memchr_iter(b'{', json).count() + memchr_iter(b'[', json).count();
        json.len() >= values
            // Each level of valid JSON takes two bytes.
            || (json.len() / 2 > depth && brackets() > depth)
            || PLAIN.find(json).is_some()
            || (has_escapes && ESCAPED.find(json).is_some())
    }

    pub(crate) fn has_more_values(json: &str, max: usize) -> bool {
        json.len() >= max && Measure::of(json.as_bytes()).values > max
    }
}

/// The string that `json` begins with, and its quotes. All of `json` if it does not end.
#[inline]
pub(super) fn string_at(json: &[u8]) -> &[u8] {
    let mut end = 1;
    while let Some(found) = memchr(b'"', &json[end..]) {
        let before = &json[..end + found];
        let backslashes = || before.iter().rev().take_while(|byte| **byte == b'\\').count();
        end += found + 1;
        if !before.ends_with(b"\\") || backslashes() % 2 == 0 {
            return &json[..end];
        }
    }
    json
}

fn is_reserved(key: &[u8]) -> bool {
    key.len() > RESERVED.len()
        && matches!(key[1], b'$' | b'\\')
        && serde_json::from_slice(key).is_ok_and(|key: String| key.starts_with(RESERVED))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_in_a_string_does_not_count() {
        let measure = Measure::of(br#"{"a":"[[[,:\"[[\\","b":[[1,"$serde_json::private::x"]]}"#);
        assert_eq!(measure, Measure { depth: 3, values: 8, has_reserved_key: false, last_colon: Some(22) });
    }

    #[test]
    fn a_reserved_key_is_found_however_it_is_spelled() {
        for key in
            ["$serde_json::private::x", r"\u0024serde_json::private::x", r"$serde_js\u006fn::private::x"]
        {
            let json = format!(r#"[{{"{key}" : 1}}]"#).into_bytes();
            assert!(Measure::may_exceed(&json, true, 100, 1000), "{key}");
            assert!(Measure::of(&json).has_reserved_key, "{key}");
        }
    }
}
