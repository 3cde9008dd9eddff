//! Decodes server-sent events whose data is JSON.
//!
//! A general decoder would not do. It holds an event back until its blank line, which some servers
//! never send, and it replaces invalid UTF-8 everywhere, even in a tool's name.

use bytes::{Buf, Bytes};

use super::body::trim_start;
use crate::json::Brackets;

/// A longer line that is not data is ignored. An id must fit in a header to be of any use.
const MAX_FIELD_BYTES: usize = 16 << 10;

#[derive(Debug, PartialEq)]
pub(super) enum Event {
    /// Data that should be JSON-RPC.
    Message(Vec<u8>),
    /// The first event of the deprecated HTTP+SSE transport.
    Endpoint,
    /// The data passed the limit. The rest of that event is skipped.
    TooLarge,
}

#[derive(Default)]
pub(super) struct Decoder {
    max_bytes: usize,
    /// The id of the last event that was decoded. It is empty if there is none.
    pub last_id: Vec<u8>,
    /// How many milliseconds the server wants us to wait before reconnecting.
    pub retry_ms: Option<u32>,
    line: Line,
    /// The line so far, unless it is data.
    field: Vec<u8>,
    /// Whether the last byte was a CR, so that an LF now belongs to the same line end.
    is_after_cr: bool,
    event: PartialEvent,
}

#[derive(Default, Clone, Copy, PartialEq)]
enum Line {
    /// The response has had nothing but white space.
    #[default]
    First,
    Field,
    /// Just after `data:`, where one space is optional.
    DataStart,
    Data,
    /// The response is plain JSON, in spite of its `Content-Type`. All of it is data.
    PlainJson,
}

#[derive(Default)]
struct PartialEvent {
    name: Name,
    id: Option<Vec<u8>>,
    data: Vec<u8>,
    is_too_large: bool,
    /// How much of `data` has been given to `brackets`.
    scanned: usize,
    brackets: Brackets,
}

#[derive(Default, Clone, Copy)]
enum Name {
    #[default]
    Message,
    Endpoint,
    Other,
}

impl Decoder {
    pub(super) fn new(max_bytes: usize) -> Self {
        Decoder { max_bytes, ..Decoder::default() }
    }

    /// Prepares for another response. A partly received event is dropped.
    pub(super) fn restart(&mut self) {
        let last_id = std::mem::take(&mut self.last_id);
        *self = Decoder { last_id, retry_ms: self.retry_ms, ..Decoder::new(self.max_bytes) };
    }

    /// Consumes `input` up to the end of the next event, or all of it.
    pub(super) fn next(&mut self, input: &mut Bytes) -> Option<Event> {
        while let Some(&byte) = input.first() {
            let event = match self.line {
                Line::First => {
                    input.advance(input.len() - trim_start(input).len());
                    self.line = match input.first()? {
                        b'{' | b'[' => Line::PlainJson,
                        _ => Line::Field,
                    };
                    None
                }
                Line::PlainJson => {
                    let length = memchr::memchr(b'\n', input).map_or(input.len(), |at| at + 1);
                    self.add_data(&input.split_to(length)).or_else(|| self.take_complete())
                }
                _ if matches!(byte, b'\r' | b'\n') => {
                    input.advance(1);
                    let ends_crlf = std::mem::replace(&mut self.is_after_cr, byte == b'\r') && byte == b'\n';
                    if ends_crlf { None } else { self.end_line() }
                }
                Line::Field => {
                    input.advance(1);
                    self.add_to_field(byte)
                }
                Line::DataStart => {
                    input.advance((byte == b' ').into());
                    self.line = Line::Data;
                    None
                }
                Line::Data => {
                    let length = memchr::memchr2(b'\r', b'\n', input).unwrap_or(input.len());
                    let event = self.add_data(&input[..length]);
                    input.advance(length);
                    event
                }
            };
            if event.is_some() {
                return event;
            }
        }
        None
    }

    /// Whether the unfinished event may already hold a whole message.
    pub(super) fn may_be_complete(&self) -> bool {
        matches!(self.event.data[self.event.scanned..].last(), Some(b'}' | b']' | b' ' | b'\t'))
    }

    /// Takes the whole messages from an event that has not been ended. Each byte is scanned only once.
    pub(super) fn take_complete(&mut self) -> Option<Event> {
        let (event, mut end) = (&mut self.event, None);
        while let Some(length) = event.brackets.find_end(&event.data[event.scanned..]) {
            event.scanned += length;
            end = Some(event.scanned);
        }
        event.scanned = event.data.len();
        let rest = event.data.split_off(end?);
        event.scanned = rest.len();
        let data = std::mem::replace(&mut event.data, rest);
        self.finish(data)
    }

    fn add_to_field(&mut self, byte: u8) -> Option<Event> {
        self.is_after_cr = false;
        let is_indent = self.field.is_empty() && trim_start(&[byte]).is_empty();
        if !is_indent && self.field.len() <= MAX_FIELD_BYTES {
            self.field.push(byte);
        }
        if self.field != b"data:" {
            return None;
        }
        self.field.clear();
        self.line = Line::DataStart;
        if self.event.data.is_empty() {
            return None;
        }
        // Some servers put no blank line between their messages.
        let event = self.take_complete();
        if !self.event.data.is_empty() && self.event.data.len() < self.max_bytes {
            self.event.data.push(b'\n');
        }
        event
    }

    fn add_data(&mut self, bytes: &[u8]) -> Option<Event> {
        let event = &mut self.event;
        if event.is_too_large {
            return None;
        }
        if event.data.len() + bytes.len() > self.max_bytes {
            *event = PartialEvent { is_too_large: true, ..PartialEvent::default() };
            return Some(Event::TooLarge);
        }
        event.data.extend_from_slice(bytes);
        None
    }

    fn end_line(&mut self) -> Option<Event> {
        if std::mem::replace(&mut self.line, Line::Field) != Line::Field {
            return None;
        }
        if self.field.is_empty() {
            let data = std::mem::take(&mut self.event.data);
            let event = self.finish(data);
            self.event = PartialEvent::default();
            return event;
        }
        let mut parts = self.field.splitn(2, |byte| *byte == b':');
        let (name, value) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
        let mut new_id = None;
        match (name, value.trim_ascii()) {
            _ if self.field.len() > MAX_FIELD_BYTES => {}
            (b"event", b"" | b"message") => self.event.name = Name::Message,
            (b"event", b"endpoint") => self.event.name = Name::Endpoint,
            (b"event", _) => self.event.name = Name::Other,
            (b"id", id) if !id.contains(&0) => new_id = Some(id.to_vec()),
            (b"retry", ms) => {
                self.retry_ms = str::from_utf8(ms).ok().and_then(|ms| ms.parse().ok()).or(self.retry_ms)
            }
            _ => {}
        }
        self.field.clear();
        let id = new_id?;
        // A second id belongs to the next message, so it must not be recorded with this one.
        let event = self.event.id.is_some().then(|| self.take_complete()).flatten();
        self.event.id = Some(id);
        event
    }

    /// Records the event's id, and decides what `data` is. Under an unusual name, only JSON-RPC counts.
    fn finish(&mut self, data: Vec<u8>) -> Option<Event> {
        if let Some(id) = self.event.id.take() {
            self.last_id = id;
        }
        match self.event.name {
            _ if data.trim_ascii().is_empty() => None,
            Name::Message => Some(Event::Message(data)),
            _ if memchr::memmem::find(&data, b"\"jsonrpc\"").is_some() => Some(Event::Message(data)),
            Name::Endpoint => Some(Event::Endpoint),
            Name::Other => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The messages in `stream` and the last id, which must not depend on how it is cut into chunks.
    fn decode(stream: &str) -> (Vec<String>, String) {
        let in_chunks = |size| {
            let (mut decoder, mut events) = (Decoder::new(40), Vec::new());
            for chunk in stream.as_bytes().chunks(size) {
                let mut chunk = Bytes::copy_from_slice(chunk);
                events.extend(std::iter::from_fn(|| decoder.next(&mut chunk)));
            }
            events.extend(decoder.take_complete());
            let text = |event| match event {
                Event::Message(data) => String::from_utf8(data).unwrap().trim().to_owned(),
                other => format!("{other:?}"),
            };
            (events.into_iter().map(text).collect(), String::from_utf8(decoder.last_id).unwrap())
        };
        let whole = in_chunks(stream.len());
        (1..stream.len())
            .for_each(|size| assert_eq!(in_chunks(size), whole, "{stream:?} in chunks of {size}"));
        whole
    }

    #[test]
    fn each_framing_gives_the_same_messages() {
        for stream in [
            "data: {}\n\ndata: [1]\n\n",
            "\u{feff}data:{}\r\rdata:[1]\r\r",
            "\r\n: hi\r\nevent:message\r\ndata: {}\r\n\r\n  data: [1]\r\n \r\n",
            "data: {}\ndata: [1]",
            "event: ping\ndata: {}\n\nevent: message\ndata: {}\nevent: message\ndata: [1]\n",
            "data:\n\ndata\n\ndata: {}\n\ndata: [1]\n\ndata: {\"cut\":\"}",
            "{}\n[1]",
        ] {
            assert_eq!(decode(stream).0, ["{}", "[1]"], "{stream:?}");
        }
    }

    #[test]
    fn the_lines_of_one_message_are_joined() {
        assert_eq!(decode("data: {\r\ndata:  \"}\":[]\r\ndata: }\r\n\r\n").0, ["{\n \"}\":[]\n}"]);
    }

    #[test]
    fn an_id_counts_only_once_its_event_is_whole() {
        assert_eq!(decode("id: 1\ndata:\n\nid: 2\ndata: {").1, "1");
        assert_eq!(decode("id: 1\ndata: {}\nid: 2\ndata: {").1, "1");
        assert_eq!(decode("data: {}\nid: 1\n\nid: 2\ndata: {}").1, "2");
        assert_eq!(decode("id: 1\n\nid\n\n").1, "");
    }

    #[test]
    fn the_stream_goes_on_after_an_event_that_is_too_large() {
        let stream = format!("data: [{}\ndata: {{}}]\n\ndata: {{}}\n\n", "1,".repeat(30));
        assert_eq!(decode(&stream).0, ["TooLarge", "{}"]);
    }
}
