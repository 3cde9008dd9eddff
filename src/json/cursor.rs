//! Splits a JSON object into the text of its members, without parsing their values.
//!
//! serde_json checks each value. A derived struct of `&RawValue`s would do the same job, but
//! reads each value twice, and that was the largest cost of a call.

use std::borrow::Cow;

use serde::de::IgnoredAny;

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
        let mut values = serde_json::Deserializer::from_str(self.rest()).into_iter::<IgnoredAny>();
        values.next()?.ok()?;
        self.take(values.byte_offset())
    }

    /// Takes everything up to the outermost object's closing brace as one value, without checking it.
    /// The caller must know that this member is the last.
    pub(crate) fn last_value_unchecked(&mut self) -> Option<&'a str> {
        let length = self.rest().strip_suffix('}')?.trim_ascii_end().len();
        self.take(length)
    }

    /// Skips whitespace, and returns the text that has not been read yet.
    pub(crate) fn rest(&mut self) -> &'a str {
        let spacing = self.0.bytes().take_while(|byte| matches!(byte, b' ' | b'\t' | b'\n' | b'\r')).count();
        self.0 = &self.0[spacing..];
        self.0
    }

    fn key(&mut self) -> Option<Cow<'a, str>> {
        let inner = self.rest().strip_prefix('"')?;
        let (plain, rest) =
            inner.split_at(inner.bytes().position(|byte| ENDS_PLAIN_TEXT[usize::from(byte)])?);
        match rest.strip_prefix('"') {
            Some(rest) => self.0 = rest,
            None => return Some(string_value(self.value()?).unwrap_or_default()),
        }
        Some(plain.into())
    }

    fn consume(&mut self, sign: char) -> Option<()> {
        self.0 = self.rest().strip_prefix(sign)?;
        Some(())
    }

    fn take(&mut self, length: usize) -> Option<&'a str> {
        let (taken, rest) = self.0.split_at_checked(length)?;
        self.0 = rest;
        Some(taken)
    }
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

    fn ours(json: &str) -> Option<[Option<&str>; 2]> {
        let mut cursor = Cursor::new(json);
        let found = cursor.object(["a", "b"], |_, cursor| cursor.value())?;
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
        let samples =
            ["{}", r#" { "\u0061" : -1.5e3 ,"c":{"a":["}é\"",true]},"b":null} "#, r#"{"b":"x","c":1,"a":2}"#];
        for sample in samples {
            assert!(ours(sample).is_some(), "{sample}");
            for (at, old) in sample.char_indices() {
                for new in ["", "{", "}", "]", ":", ",", "\"", "\\", " ", "\u{c}", "a", "b", "0", "é"] {
                    for replaced in [0, old.len_utf8()] {
                        let json = [&sample[..at], new, &sample[at + replaced..]].concat();
                        assert_eq!(ours(&json), derived(&json), "{json}");
                    }
                }
            }
        }
    }
}
