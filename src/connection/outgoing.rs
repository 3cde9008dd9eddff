//! Writes our messages, and notes beside the bytes what each one is. A transport thus never has to
//! parse our own output.

use std::borrow::Cow;
use std::ops::Range;

use super::Charge;
use super::envelope::{Id, VERSION};
use crate::json::{ObjectWriter, string_value};
use crate::negotiation::{Message, MethodName, SendPermit};
use crate::protocol::RpcError;
use crate::protocol::method::Method;
use crate::revision::Revision;

/// Messages that wait in an [`Outbox`](super::Outbox), or have been taken from one.
#[derive(Default)]
pub(crate) struct Messages {
    /// One line of JSON for each message.
    pub(super) lines: Vec<u8>,
    /// The kind of each message, and where its line ends.
    pub(super) kinds: Vec<(Kind, usize)>,
    /// Counts the lines against the outbox's budget.
    pub(super) charge: Charge,
}

/// One of [`Messages`].
#[derive(Clone, Copy)]
pub(crate) struct Queued<'a> {
    kind: &'a Kind,
    json: &'a [u8],
}

/// What a message of ours is.
#[derive(Debug, Clone)]
pub(crate) enum Kind {
    Request {
        id: u64,
        header: Header,
    },
    Notification(Header),
    /// `notifications/cancelled`, for our request with this id.
    Cancellation {
        id: u64,
    },
    /// A successful reply, or the replies to a batch.
    Result,
    Error {
        code: i64,
    },
}

/// What a transport may need to know of a request or a notification.
#[derive(Debug, Clone)]
pub(crate) struct Header {
    pub name: Cow<'static, str>,
    /// `None` unless it is a method of the specification.
    pub method: Option<Method>,
    pub revision: Revision,
    /// Whether it begins a new negotiation.
    pub is_handshake: bool,
    /// Where the item's name and the arguments are, as offsets into the message. Empty if absent.
    item: Range<usize>,
    arguments: Range<usize>,
}

impl Messages {
    pub(crate) fn lines(&self) -> &[u8] {
        &self.lines
    }

    pub(crate) fn into_lines(self) -> Vec<u8> {
        self.lines
    }

    /// Yields nothing if the outbox was told to [`discard_kinds`](super::Outbox::discard_kinds).
    pub(crate) fn iter(&self) -> impl Iterator<Item = Queued<'_>> {
        let mut start = 0;
        self.kinds.iter().map(move |(kind, end)| {
            let json = &self.lines[std::mem::replace(&mut start, end + 1)..*end];
            Queued { kind, json }
        })
    }
}

impl<'a> Queued<'a> {
    pub(crate) fn kind(self) -> &'a Kind {
        self.kind
    }

    /// The whole message, without its newline.
    pub(crate) fn json(self) -> &'a [u8] {
        self.json
    }

    /// The name, URI or task id that a request is about.
    pub(crate) fn item(self) -> Option<Cow<'a, str>> {
        string_value(self.part(|header| &header.item)?)
    }

    /// The arguments of a tool or a prompt, as JSON text.
    pub(crate) fn arguments(self) -> Option<&'a str> {
        self.part(|header| &header.arguments)
    }

    fn part(self, range: fn(&Header) -> &Range<usize>) -> Option<&'a str> {
        let Kind::Request { header, .. } = self.kind else { return None };
        str::from_utf8(self.json.get(range(header).clone())?).ok().filter(|json| !json.is_empty())
    }
}

/// Writes a request, or without an `id` a notification. The method and the parameters that the gate
/// judged come from the permit, and `more_params` adds the others.
pub(super) fn write_permitted(
    bytes: &mut Vec<u8>,
    id: Option<u64>,
    permit: &SendPermit<'_>,
    more_params: impl FnOnce(&mut ObjectWriter<'_>),
) -> Kind {
    let (message, start) = (permit.message(), bytes.len());
    let mut header = Header {
        name: match message.method() {
            MethodName::Core(method) => method.name().into(),
            MethodName::Extension(name) => name.into(),
            MethodName::Unknown(name) => name.to_owned().into(),
        },
        method: message.method().core(),
        revision: permit.revision(),
        is_handshake: permit.is_handshake(),
        item: 0..0,
        arguments: 0..0,
    };
    ObjectWriter::write(bytes, |envelope| {
        envelope.raw("jsonrpc", VERSION);
        if let Some(id) = id {
            envelope.value("id", &id);
        }
        envelope.value("method", &header.name).object("params", |params| {
            write_judged_params(params, message, &mut header, start);
            more_params(params);
        });
    });
    match id {
        Some(id) => Kind::Request { id, header },
        None => Kind::Notification(header),
    }
}

/// `start` is the offset of the message in the buffer.
fn write_judged_params(
    params: &mut ObjectWriter<'_>,
    message: Message<'_>,
    header: &mut Header,
    start: usize,
) {
    if let (Some(key), Some(item)) = (header.method.and_then(Method::item_key), message.item()) {
        // The item is the first member, so only `"key":` comes before it.
        let item_start = params.position() + key.len() + r#""":"#.len();
        header.item = item_start - start..params.value(key, item).position() - start;
    }
    match message {
        Message::Tool { arguments: Some(json), .. } | Message::Prompt { arguments: Some(json), .. } => {
            let end = params.raw("arguments", json).position() - start;
            header.arguments = end - json.len()..end;
        }
        Message::Complete(request) => {
            params.value("ref", &request.reference).value("argument", &request.argument);
            if let Some(context) = &request.context {
                params.value("context", context);
            }
        }
        Message::Listen(filter) => _ = params.value("notifications", filter),
        _ => {}
    }
}

pub(super) fn write_cancellation(bytes: &mut Vec<u8>, id: u64) -> Kind {
    ObjectWriter::write(bytes, |envelope| {
        envelope.raw("jsonrpc", VERSION).value("method", Method::Cancelled.name());
        envelope.object("params", |params| _ = params.value("requestId", &id));
    });
    Kind::Cancellation { id }
}

/// `id` is absent, `null` or an [`Id`]. A result is JSON text.
pub(super) fn write_reply(
    bytes: &mut Vec<u8>,
    id: Option<Option<&Id>>,
    outcome: Result<&str, &RpcError>,
) -> Kind {
    ObjectWriter::write(bytes, |envelope| {
        envelope.raw("jsonrpc", VERSION);
        if let Some(id) = id {
            envelope.value("id", &id);
        }
        match outcome {
            Ok(result) => envelope.raw("result", result),
            Err(error) => envelope.value("error", error),
        };
    });
    outcome.map_or_else(|error| Kind::Error { code: error.code }, |_| Kind::Result)
}

/// The body with which a transport rejects a request before it has read any message.
pub(crate) fn error_without_id(error: &RpcError) -> Vec<u8> {
    let mut bytes = Vec::new();
    write_reply(&mut bytes, None, Err(error));
    bytes
}
