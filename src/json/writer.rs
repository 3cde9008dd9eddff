//! Writes a JSON object member by member, from values and from text that is JSON already.

use serde::Serialize;

/// The members of one JSON object that is being written. Keys must need no escapes.
pub(crate) struct ObjectWriter<'a> {
    bytes: &'a mut Vec<u8>,
    is_empty: bool,
}

impl<'a> ObjectWriter<'a> {
    /// Appends an object to `bytes`. `fill` writes its members.
    pub(crate) fn write(bytes: &'a mut Vec<u8>, fill: impl FnOnce(&mut ObjectWriter<'_>)) {
        bytes.push(b'{');
        let mut writer = ObjectWriter { bytes, is_empty: true };
        fill(&mut writer);
        writer.bytes.push(b'}');
    }

    /// Returns an object as a new string, for which `capacity` bytes are reserved.
    pub(crate) fn text(capacity: usize, fill: impl FnOnce(&mut ObjectWriter<'_>)) -> String {
        let mut bytes = Vec::with_capacity(capacity);
        ObjectWriter::write(&mut bytes, fill);
        String::from_utf8(bytes).unwrap_or_default()
    }

    /// `value` must be one of the library's own types, whose serialization cannot fail.
    pub(crate) fn value(&mut self, key: &str, value: &(impl Serialize + ?Sized)) -> &mut Self {
        self.key(key);
        let _ = serde_json::to_writer(&mut *self.bytes, value);
        self
    }

    /// Adds a member whose value is JSON text already.
    pub(crate) fn raw(&mut self, key: &str, json: &str) -> &mut Self {
        self.key(key);
        self.bytes.extend_from_slice(json.as_bytes());
        self
    }

    /// Adds an array whose items are JSON text already.
    pub(crate) fn array(&mut self, key: &str, items: &[&str]) -> &mut Self {
        self.key(key);
        self.bytes.push(b'[');
        let mut elements = ObjectWriter { bytes: self.bytes, is_empty: true };
        for item in items {
            elements.separate();
            elements.bytes.extend_from_slice(item.as_bytes());
        }
        self.bytes.push(b']');
        self
    }

    pub(crate) fn object(&mut self, key: &str, fill: impl FnOnce(&mut ObjectWriter<'_>)) -> &mut Self {
        self.key(key);
        ObjectWriter::write(self.bytes, fill);
        self
    }

    /// Adds the members of another object, which is given as JSON text.
    pub(crate) fn merge(&mut self, object: &str) -> &mut Self {
        let inner =
            object.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')).unwrap_or_default().trim_ascii();
        if !inner.is_empty() {
            self.separate();
            self.bytes.extend_from_slice(inner.as_bytes());
        }
        self
    }

    /// The offset in the buffer at which the next byte will be written.
    pub(crate) fn position(&self) -> usize {
        self.bytes.len()
    }

    fn key(&mut self, key: &str) {
        self.separate();
        self.bytes.push(b'"');
        self.bytes.extend_from_slice(key.as_bytes());
        self.bytes.extend_from_slice(b"\":");
    }

    fn separate(&mut self) {
        if !std::mem::take(&mut self.is_empty) {
            self.bytes.push(b',');
        }
    }
}
