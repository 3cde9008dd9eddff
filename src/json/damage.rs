//! Finds and repairs damage inside JSON strings: half of a surrogate pair, bytes that are not UTF-8,
//! and control characters that are not escaped.

use std::borrow::Cow;
use std::collections::HashSet;
use std::ops::Range;
use std::sync::LazyLock;

use memchr::memmem::Finder;

use super::measure::string_at;
use super::string_value;

const REPLACEMENT: &[u8] = "\u{fffd}".as_bytes();
/// Stands for invalid bytes in a string that must not be guessed at. JSON's grammar allows it, so the
/// text around it can be read, but it never parses as a `String`.
const UNREADABLE: &[u8] = br"\ud800?";

/// Where a string stands.
pub(crate) struct Place<'a> {
    /// The keys that lead to it, or to its object if it is a key. Arrays add nothing.
    pub path: &'a [&'a str],
    pub is_key: bool,
}

/// Whether `json` may have a `\u` escape. Without one it has no surrogate, and no key in disguise.
pub(crate) fn has_unicode_escape(json: &[u8]) -> bool {
    static ESCAPE: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(r"\u"));
    ESCAPE.find(json).is_some()
}

/// Whether `json` has a raw control character: damage inside a string, or whitespace outside one.
pub(crate) fn has_control_character(json: &[u8]) -> bool {
    // `min` has no early exit, so the compiler vectorizes it.
    json.iter().copied().fold(u8::MAX, u8::min) < b' '
}

/// Whether `json` has an escape for half of a surrogate pair, without the other half.
pub(crate) fn has_lone_surrogate(json: &[u8]) -> bool {
    static STARTS: LazyLock<[Finder<'static>; 2]> = LazyLock::new(|| [r"\ud", r"\uD"].map(Finder::new));
    let is_escape = |at: usize| json[..at].iter().rev().take_while(|byte| **byte == b'\\').count() % 2 == 0;
    let is_pair = |at: usize| is_surrogate_pair(&json[at..]) && is_escape(at);
    STARTS.iter().flat_map(|start| start.find_iter(json)).any(|at| {
        surrogate(&json[at..]).is_some()
            && is_escape(at)
            && !is_pair(at)
            && !at.checked_sub(6).is_some_and(is_pair)
    })
}

/// The path of the first string with half of a surrogate pair, with dots between the keys.
pub(crate) fn damaged_member(json: &str) -> Option<String> {
    let (json, mut found) = (json.as_bytes(), None);
    if has_lone_surrogate(json) {
        for_each_string(json, |range, place, _| {
            found = has_lone_surrogate(&json[range]).then(|| place.path.join("."));
            found.is_none().then_some(())
        });
    }
    found
}

/// Escapes the control characters in each string, and replaces other damage with U+FFFD.
///
/// A damaged string stays unreadable if `must_be_exact` says so, or if it is a key that would become
/// the same as another. Returns `None` as soon as the text has grown beyond `max_bytes`.
pub(crate) fn repair_strings(
    json: &[u8],
    max_bytes: usize,
    must_be_exact: fn(&Place<'_>) -> bool,
) -> Option<Vec<u8>> {
    let (mut output, mut copied, mut repaired_keys) = (Vec::with_capacity(json.len()), 0, HashSet::new());
    for_each_string(json, |range, place, object| {
        output.extend_from_slice(&json[copied..range.start]);
        copied = range.end;
        let (string, start) = (&json[range], output.len());
        let was_replaced = write_string(string, must_be_exact(place), &mut output, max_bytes)?;
        if was_replaced && place.is_key && !repaired_keys.insert((object, output[start..].to_vec())) {
            output.truncate(start);
            write_string(string, true, &mut output, max_bytes)?;
        }
        Some(())
    })?;
    output.extend_from_slice(&json[copied..]);
    Some(output)
}

/// Calls `visit` with the range and place of each string, and the offset of the object that it is in,
/// until it returns `None`. Any bytes are accepted.
fn for_each_string(
    json: &[u8],
    mut visit: impl FnMut(Range<usize>, &Place<'_>, usize) -> Option<()>,
) -> Option<()> {
    /// A place has no more of its path than this, which keeps the work for each string constant.
    const MAX_PATH: usize = 8;
    // For each open object, its offset and its latest key.
    let (mut objects, mut at) = (Vec::<(usize, Cow<'_, str>)>::new(), 0);
    while let Some(byte) = json.get(at) {
        match byte {
            b'{' => objects.push((at, "".into())),
            b'}' => _ = objects.pop(),
            b'"' => {
                let string = string_at(&json[at..]);
                let end = at + string.len();
                let is_key = json[end..].trim_ascii_start().starts_with(b":");
                let depth = objects.len().saturating_sub(is_key.into()).min(MAX_PATH);
                let path: [&str; MAX_PATH] =
                    std::array::from_fn(|index| objects.get(index).map_or("", |(_, key)| key));
                let object = objects.last().map_or(0, |(offset, _)| *offset);
                visit(at..end, &Place { path: &path[..depth], is_key }, object)?;
                if let (true, Some((_, key))) = (is_key, objects.last_mut()) {
                    *key = str::from_utf8(string).ok().and_then(string_value).unwrap_or_default();
                }
                at = end - 1;
            }
            _ => {}
        }
        at += 1;
    }
    Some(())
}

/// Appends `string` to `output`, repaired. Returns whether anything was replaced by U+FFFD.
fn write_string(string: &[u8], is_exact: bool, output: &mut Vec<u8>, max_bytes: usize) -> Option<bool> {
    let mut was_replaced = false;
    for chunk in string.utf8_chunks() {
        let mut rest = chunk.valid().as_bytes();
        while !rest.is_empty() && output.len() <= max_bytes {
            let (piece, length): (&[u8], _) = match rest {
                _ if is_surrogate_pair(rest) => (&rest[..12], 12),
                _ if !is_exact && surrogate(rest).is_some() => {
                    was_replaced = true;
                    (REPLACEMENT, 6)
                }
                // An escape that JSON does not have could mean two things, so it stays an error.
                [b'\\'] => (br"\?", 1),
                [b'\\', ..] => (&rest[..2], 2),
                [b'\t', ..] => (br"\t", 1),
                [control @ ..b' ', ..] => {
                    let digit = |value: u8| b"0123456789abcdef"[usize::from(value)];
                    (&[b'\\', b'u', b'0', b'0', digit(control >> 4), digit(control & 15)], 1)
                }
                _ => {
                    let plain = rest.iter().take_while(|byte| !matches!(byte, b'\\' | ..b' ')).count();
                    (&rest[..plain], plain)
                }
            };
            output.extend_from_slice(piece);
            rest = &rest[length..];
        }
        if !chunk.invalid().is_empty() {
            was_replaced |= !is_exact;
            output.extend_from_slice(if is_exact { UNREADABLE } else { REPLACEMENT });
        }
        if output.len() > max_bytes {
            return None;
        }
    }
    Some(was_replaced)
}

/// The surrogate whose escape `json` begins with.
fn surrogate(json: &[u8]) -> Option<u16> {
    let digits = str::from_utf8(json.strip_prefix(br"\u")?.get(..4)?).ok()?;
    u16::from_str_radix(digits, 16).ok().filter(|unit| matches!(unit, 0xd800..=0xdfff))
}

fn is_surrogate_pair(json: &[u8]) -> bool {
    matches!(surrogate(json), Some(..0xdc00)) && matches!(surrogate(&json[6..]), Some(0xdc00..))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn repaired(json: &[u8], must_be_exact: fn(&Place<'_>) -> bool) -> Option<serde_json::Value> {
        serde_json::from_slice(&repair_strings(json, 1000, must_be_exact)?).ok()
    }

    #[test]
    fn every_short_string_is_read_as_lossy_utf_16_would_be() {
        let pieces: [(&[u8], &[u16]); 10] = [
            (br"\ud83d", &[0xd83d]),
            (br"\uDE00", &[0xde00]),
            (br"\ud7ff", &[0xd7ff]),
            (br"\\", &[0x5c]),
            (b"ud83d", &[0x75, 0x64, 0x38, 0x33, 0x64]),
            (br#"\""#, &[0x22]),
            ("é".as_bytes(), &[0xe9]),
            (b"\x1b", &[0x1b]),
            (b"\t", &[9]),
            (b"\xff", &[0xfffd]),
        ];
        for number in 0..10_000 {
            let chosen = [1, 10, 100, 1000].map(|unit| pieces[number / unit % 10]);
            let json = [b"\"", &chosen.map(|(json, _)| json).concat()[..], b"\""].concat();
            let units = chosen.map(|(_, units)| units).concat();
            let (text, shown) = (String::from_utf16_lossy(&units), json.escape_ascii());
            assert_eq!(has_lone_surrogate(&json), String::from_utf16(&units).is_err(), "{shown}");
            assert_eq!(repaired(&json, |_| true).is_none(), text.contains('\u{fffd}'), "{shown}");
            assert_eq!(repaired(&json, |_| false), Some(text.into()), "{shown}");
        }
    }

    #[test]
    fn what_could_mean_two_things_stays_an_error() {
        for json in [&br#""C:\dir""#[..], b"\"\\\xff\"", b"\"\\\n\"", br#"{"a\ud800":1,"a\ud801":2}"#] {
            assert_eq!(repaired(json, |_| false), None, "{}", json.escape_ascii());
        }
        assert!(repaired(br#"[{"a\ud800":1},{"a\ud801":2}]"#, |_| false).is_some());
    }

    #[test]
    fn a_damaged_string_is_named_by_its_path() {
        let json = r#"{"a":{"b":"x"},"c":[{"n\u0061me":"\ud800"}]}"#;
        assert_eq!(damaged_member(json).as_deref(), Some("c.name"));
    }

    #[test]
    fn repairing_stops_at_the_limit() {
        assert_eq!(repair_strings(&[b"\"", &[0; 200][..], b"\""].concat(), 1000, |_| false), None);
    }
}
