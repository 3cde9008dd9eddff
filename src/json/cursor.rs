//! Splits a JSON object into the text of its members, without parsing their values.
//!
//! serde_json checks each value that is not a short, plain string or integer. A derived struct of
//! `&RawValue`s would do the same job, but reads each value twice.

use std::borrow::Cow;

use serde::de::IgnoredAny;

use super::measure::string_at;

/// A longer string is left to serde_json, which is slower to start and faster for each byte.
const MAX_SHORT_BYTES: usize = 64;

/// For each byte, whether it is a quote, a backslash or a control character. One look-up is faster than three tests.
static ENDS_PLAIN_TEXT: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0);
    while byte < table.len() {
        table[byte] = matches!(byte as u8, b'"' | b'\\' | ..b' ');
        byte += 1;
    }
    table
};

/// The JSON text that is still to be read. Each method gives `None` for text that is malformed.
pub(crate) struct Cursor<'a>(&'a str);

impl<'a> Cursor<'a> {
    pub(crate) fn new(json: &'a str) -> Self {
        Cursor(json)
    }

    /// Reads an object, and returns the values of `keys`. It fails if one of them has two different values.
    /// `read` must consume the value of each member, usually by calling [`value`](Self::value).
    /// If it returns an empty text instead of the value's, that key cannot be repeated at all.
    #[inline] // Comparing with keys that are constants needs no call of `memcmp`.
    pub(crate) fn object<const N: usize>(
        &mut self,
        keys: [&str; N],
        mut read: impl FnMut(&str, &mut Self) -> Option<&'a str>,
    ) -> Option<[Option<&'a str>; N]> {
        let mut found = [None; N];
        self.consume('{')?;
        if self.consume('}').is_some() {
            return Some(found);
        }
        loop {
            let key = self.key()?;
            self.consume(':')?;
            let value = read(&key, self)?;
            if let Some(index) = keys.iter().position(|known| *known == key)
                && found[index].replace(value).is_some_and(|earlier| earlier != value || value.is_empty())
            {
                return None;
            }
            if self.consume(',').is_none() {
                return self.consume('}').map(|()| found);
            }
        }
    }

    pub(crate) fn value(&mut self) -> Option<&'a str> {
        let rest = self.rest();
        let checked_by_serde = || {
            let mut values = serde_json::Deserializer::from_str(rest).into_iter::<IgnoredAny>();
            values.next()?.ok().map(|_| values.byte_offset())
        };
        let bytes = rest.as_bytes();
        self.take(short_string_length(bytes).or_else(|| integer_length(bytes)).or_else(checked_by_serde)?)
    }

    /// As [`value`](Self::value) for a member of an object that has been checked already. It is faster,
    /// since it only follows quotes and brackets.
    pub(crate) fn value_unchecked(&mut self) -> Option<&'a str> {
        let (bytes, mut at, mut depth) = (self.rest().as_bytes(), 0, 0_usize);
        loop {
            match bytes.get(at)? {
                b'"' => at += string_at(&bytes[at..]).len() - 1,
                b'{' | b'[' => depth += 1,
                b',' | b'}' if depth == 0 => return self.take(bytes[..at].trim_ascii_end().len()),
                b'}' | b']' => depth = depth.checked_sub(1)?,
                _ => {}
            }
            at += 1;
        }
    }

    /// Takes everything up to the outermost object's closing brace as one value, without checking it.
    /// The caller must know that this member is the last.
    pub(crate) fn last_value_unchecked(&mut self) -> Option<&'a str> {
        let length = self.rest().strip_suffix('}')?.trim_ascii_end().len();
        self.take(length)
    }

    /// Skips whitespace, and returns the text that has not been read yet.
    #[inline]
    pub(crate) fn rest(&mut self) -> &'a str {
        while let [b' ' | b'\t' | b'\n' | b'\r', ..] = self.0.as_bytes() {
            self.0 = &self.0[1..];
        }
        self.0
    }

    fn key(&mut self) -> Option<Cow<'a, str>> {
        let rest = self.rest();
        match short_string_length(rest.as_bytes()) {
            Some(length) => self.take(length)?.get(1..length - 1).map(Cow::Borrowed),
            None if rest.starts_with('"') => Some(string_value(self.value()?).unwrap_or_default()),
            None => None,
        }
    }

    #[inline]
    fn consume(&mut self, sign: char) -> Option<()> {
        self.0 = self.rest().strip_prefix(sign)?;
        Some(())
    }

    #[inline]
    fn take(&mut self, length: usize) -> Option<&'a str> {
        let (taken, rest) = self.0.split_at_checked(length)?;
        self.0 = rest;
        Some(taken)
    }
}

/// The length, with its quotes, of the string that `json` begins with, if that is short and has no escapes.
#[inline]
fn short_string_length(json: &[u8]) -> Option<usize> {
    let inner = json[..json.len().min(MAX_SHORT_BYTES)].strip_prefix(b"\"")?;
    let end = inner.iter().position(|byte| ENDS_PLAIN_TEXT[usize::from(*byte)])?;
    (inner[end] == b'"').then_some(end + 2)
}

/// The length of the positive integer that `json` begins with, if the member ends right after it.
fn integer_length(json: &[u8]) -> Option<usize> {
    let length = json.iter().position(|byte| !byte.is_ascii_digit())?;
    (matches!(json[0], b'1'..=b'9') && matches!(json[length], b',' | b'}')).then_some(length)
}

/// The contents of a JSON string, borrowed unless it has escapes. `None` for any other type.
/// `json` must be one valid value.
pub(crate) fn string_value(json: &str) -> Option<Cow<'_, str>> {
    let inner = json.strip_prefix('"')?.strip_suffix('"')?;
    if inner.contains('\\') { serde_json::from_str(json).map(Cow::Owned).ok() } else { Some(inner.into()) }
}

/// Treats a member whose value is `null` as absent.
pub(crate) fn unless_null(member: Option<&str>) -> Option<&str> {
    member.filter(|json| *json != "null")
}

#[cfg(test)]
mod tests {
    use serde_json::value::RawValue;

    use super::*;

    fn ours<'a>(
        json: &'a str,
        value: fn(&mut Cursor<'a>) -> Option<&'a str>,
    ) -> Option<[Option<&'a str>; 2]> {
        let mut cursor = Cursor::new(json);
        let found = cursor.object(["a", "b"], |_, cursor| value(cursor))?;
        cursor.rest().is_empty().then(|| found.map(unless_null))
    }

    fn derived(json: &str) -> Option<[Option<&str>; 2]> {
        #[derive(serde::Deserialize)]
        struct Members<'a> {
            #[serde(borrow)]
            a: Option<&'a RawValue>,
            b: Option<&'a RawValue>,
        }
        let Members { a, b } = serde_json::from_str(json).ok()?;
        Some([a, b].map(|value| value.map(RawValue::get)))
    }

    #[test]
    fn it_agrees_with_a_derived_struct_after_any_one_edit() {
        let long = format!(r#"{{"{0}":"{0}","a":10,"b":"{0}\\"}}"#, "x".repeat(MAX_SHORT_BYTES - 2));
        let samples = [
            "{}",
            r#" { "\u0061" : -1.5e3 ,"c":{"a":["}é\"",true]},"b":null} "#,
            r#"{"b":"x","c":1,"a":2}"#,
            r#"{"a":[{"]":"\\"},[]] ,"b":{"c":",","d":{}}}"#,
            &long,
        ];
        for sample in samples {
            assert!(ours(sample, Cursor::value).is_some(), "{sample}");
            for (at, old) in sample.char_indices() {
                for new in ["", "{", "}", "]", ":", ",", "\"", "\\", " ", "\u{c}", "a", "b", "0", "é"] {
                    for replaced in [0, old.len_utf8()] {
                        let json = [&sample[..at], new, &sample[at + replaced..]].concat();
                        let (expected, unchecked) = (derived(&json), ours(&json, Cursor::value_unchecked));
                        assert_eq!(ours(&json, Cursor::value), expected, "{json}");
                        assert!(expected.is_none() || unchecked == expected, "{json}");
                    }
                }
            }
        }
    }
}
