//! Finds the text of an object's members.
//!
//! serde_json checks each value. A derived struct of `&RawValue`s would do the same job, but
//! reads each value twice, and that was the largest cost of a call.

use std::borrow::Cow;

use serde::de::IgnoredAny;

/// The JSON text that is still to be read. Each method gives `None` for text that is malformed.
pub(crate) struct Cursor<'a>(&'a str);

impl<'a> Cursor<'a> {
    pub(crate) fn new(json: &'a str) -> Self {
        Cursor(json)
    }

    /// Reads an object, and gives the values of `keys`, none of which may be there twice. `read`
    /// takes the value of each member, usually with [`value`](Self::value).
    pub(crate) fn object<const N: usize>(
        &mut self,
        keys: [&str; N],
        mut read: impl FnMut(&str, &mut Self) -> Option<&'a str>,
    ) -> Option<[Option<&'a str>; N]> {
        let mut found = [None; N];
        self.pass('{')?;
        if self.pass('}').is_some() {
            return Some(found);
        }
        loop {
            let key = self.key()?;
            self.pass(':')?;
            let value = read(&key, self)?;
            if let Some(index) = keys.iter().position(|known| *known == key)
                && found[index].replace(value).is_some()
            {
                return None;
            }
            if self.pass(',').is_none() {
                return self.pass('}').map(|()| found);
            }
        }
    }

    pub(crate) fn value(&mut self) -> Option<&'a str> {
        let mut values = serde_json::Deserializer::from_str(self.rest()).into_iter::<IgnoredAny>();
        values.next()?.ok()?;
        self.take(values.byte_offset())
    }

    /// All that is left of the outermost object, for a caller who knows that it is one value.
    pub(crate) fn last_value_unchecked(&mut self) -> Option<&'a str> {
        let length = self.rest().strip_suffix('}')?.trim_ascii_end().len();
        self.take(length)
    }

    /// Without the spacing at its start.
    pub(crate) fn rest(&mut self) -> &'a str {
        let spacing = self.0.bytes().take_while(|byte| matches!(byte, b' ' | b'\t' | b'\n' | b'\r')).count();
        self.0 = &self.0[spacing..];
        self.0
    }

    fn key(&mut self) -> Option<Cow<'a, str>> {
        let inner = self.rest().strip_prefix('"')?;
        let (plain, rest) =
            inner.split_at(inner.bytes().position(|byte| matches!(byte, b'"' | b'\\' | ..b' '))?);
        match rest.strip_prefix('"') {
            Some(rest) => self.0 = rest,
            None => return Some(text(self.value()?).unwrap_or_default()),
        }
        Some(plain.into())
    }

    fn pass(&mut self, sign: char) -> Option<()> {
        self.0 = self.rest().strip_prefix(sign)?;
        Some(())
    }

    fn take(&mut self, length: usize) -> Option<&'a str> {
        let (taken, rest) = self.0.split_at_checked(length)?;
        self.0 = rest;
        Some(taken)
    }
}

/// The string that `json` is, borrowed unless it has escapes. `json` must be one valid value.
pub(crate) fn text(json: &str) -> Option<Cow<'_, str>> {
    let inner = json.strip_prefix('"')?.strip_suffix('"')?;
    if inner.contains('\\') { serde_json::from_str(json).map(Cow::Owned).ok() } else { Some(inner.into()) }
}

/// An absent member and one that is `null` are mostly the same.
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
