//! Finds the id of a JSON-RPC message that is too large to parse, or is malformed.

/// The longest id that is accepted. An id is echoed in the reply, so long ids would make even a
/// limited number of queued replies take much memory.
pub(crate) const MAX_ID_BYTES: usize = 1024;

/// A scanner for the top level of a message, in constant memory. It accepts any bytes, in pieces.
#[derive(Debug, Default)]
pub(crate) struct Skimmer {
    depth: usize,
    in_string: bool,
    escaped: bool,
    ended: bool,
    /// The top-level key or value that is being read, cut at a length.
    token: Vec<u8>,
    key: Vec<u8>,
    /// The JSON text of the `id`, cut one byte after [`MAX_ID_BYTES`].
    pub id: Option<String>,
    pub has_method: bool,
    pub has_result_or_error: bool,
}

impl Skimmer {
    pub(crate) fn of(bytes: &[u8]) -> Self {
        let mut skim = Skimmer::default();
        skim.feed(bytes);
        skim.end_member();
        skim
    }

    pub(crate) fn feed(&mut self, mut bytes: &[u8]) {
        while let (false, [byte, rest @ ..]) = (self.ended, bytes) {
            if self.in_string && !self.escaped && !matches!(byte, b'"' | b'\\') {
                let (plain, rest) =
                    bytes.split_at(memchr::memchr2(b'"', b'\\', bytes).unwrap_or(bytes.len()));
                self.keep(plain);
                bytes = rest;
            } else {
                self.step(*byte);
                bytes = rest;
            }
        }
    }

    fn step(&mut self, byte: u8) {
        if self.in_string {
            self.in_string = self.escaped || byte != b'"';
            self.escaped = !self.escaped && byte == b'\\';
            return self.keep(&[byte]);
        }
        match byte {
            b' ' | b'\t' | b'\r' | b'\n' => {}
            b'{' | b'[' => self.depth += 1,
            _ if self.depth == 0 => self.ended = true,
            b'}' | b']' => {
                if self.depth == 1 {
                    self.end_member();
                    self.ended = true;
                }
                self.depth -= 1;
            }
            b',' if self.depth == 1 => self.end_member(),
            b':' if self.depth == 1 => {
                self.key = std::mem::take(&mut self.token);
                self.has_method |= self.key == b"\"method\"";
                self.has_result_or_error |= self.key == b"\"result\"" || self.key == b"\"error\"";
            }
            _ => {
                self.in_string = byte == b'"';
                self.keep(&[byte]);
            }
        }
    }

    fn keep(&mut self, bytes: &[u8]) {
        if self.depth == 1 {
            let room = (MAX_ID_BYTES + 1).saturating_sub(self.token.len());
            self.token.extend_from_slice(bytes.get(..room).unwrap_or(bytes));
        }
    }

    fn end_member(&mut self) {
        if self.key == b"\"id\"" {
            self.id = str::from_utf8(&self.token).ok().map(str::to_owned);
        }
        self.key.clear();
        self.token.clear();
    }

    /// Whether the id and the kind of message are known, so that more bytes would add nothing.
    pub(crate) fn is_done(&self) -> bool {
        self.ended || (self.id.is_some() && (self.has_method || self.has_result_or_error))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_id_wherever_it_stands_and_however_the_bytes_arrive() {
        let reply = br#" {"result":{"id":1,"text":"\"id\":2 \\"},"jsonrpc":"2.0", "id" : 7}"#;
        for piece in 1..reply.len() {
            let mut skim = Skimmer::default();
            reply.chunks(piece).for_each(|bytes| skim.feed(bytes));
            assert_eq!(
                (skim.id.as_deref(), skim.has_result_or_error),
                (Some("7"), true),
                "pieces of {piece}"
            );
        }
    }

    #[test]
    fn reads_a_message_that_is_cut_off_or_not_text() {
        let request = Skimmer::of(b"{\"id\":\"a\",\"method\":\"x\",\"params\":{\"\xff");
        assert_eq!((request.id.as_deref(), request.has_method), (Some("\"a\""), true));
        let log = Skimmer::of(b"starting {\"id\":1,\"result\":{}}");
        assert_eq!((log.id, log.has_result_or_error), (None, false));
    }
}
