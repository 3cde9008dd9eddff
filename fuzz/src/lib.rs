//! Turns a fuzzer's bytes into JSON made of the protocol's words, so that no corpus is needed.

use libfuzzer_sys::arbitrary::Unstructured;
use mcp_typestate::Limits;
use mcp_typestate::revision::Revision;
use serde_json::Value;
use tokio::io::{AsyncWrite, AsyncWriteExt};

/// The words of a capabilities object.
pub const CAPABILITIES: &str = "tools prompts resources logging completions listChanged subscribe tasks list \
    cancel requests call experimental extensions sampling context roots elicitation form url createMessage \
    create io.modelcontextprotocol/tasks com.example/a a.b tools.listChanged";

/// The words of a tool's definition.
pub const TOOL: &str = "name a b description title inputSchema outputSchema annotations destructiveHint \
    readOnlyHint execution taskSupport required icons src _meta type object $serde_json::private::RawValue";

const MESSAGE: &str = "name t p uri a://x arguments cursor 1 level debug notifications toolsListChanged \
    resourceSubscriptions inputResponses inputRequests requestState k requestId progressToken progress ref \
    argument value type ref/prompt ref/resource content text role user model messages maxTokens tools \
    prompts resources nextCursor ttlMs resultType complete input_required method params roots/list roots \
    code message data _meta protocolVersion capabilities supportedVersions 2025-03-26 2026-07-28 \
    io.modelcontextprotocol/subscriptionId io.modelcontextprotocol/logLevel $serde_json::private::RawValue";

/// Flaws that the reader forgives in some places, each with the bytes after which it is put.
const FLAWS: [(&[u8], &[u8]); 8] = [
    (b"\"", br"\ud83d"),
    (b"\"", br"\uDE00\\"),
    (b"\"", b"\xf0\x9f"),
    (b"\"", b"\t\0"),
    (b"0123456789", b".0"),
    (b"0123456789", b"0e-1"),
    (b"{", br#""id":1,"name":"t","#),
    (b"}", br#"{"jsonrpc":"2.0","id":4,"result":{}}"#),
];

/// The fuzzer's bytes, read as choices. When they run out, every choice is the first.
pub struct Choices<'a>(Unstructured<'a>);

impl<'a> Choices<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Choices(Unstructured::new(bytes))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn below(&mut self, bound: usize) -> usize {
        self.0.choose_index(bound).unwrap_or(0)
    }

    pub fn revision(&mut self) -> Revision {
        Revision::ALL[self.below(Revision::ALL.len())]
    }

    fn bytes(&mut self, max: usize) -> &'a [u8] {
        let length = self.below(max).min(self.0.len());
        self.0.bytes(length).unwrap_or_default()
    }

    /// One of `words`, or now and then any text.
    pub fn word(&mut self, words: &str) -> String {
        match words.split(' ').nth(self.below(words.split(' ').count() + 3)) {
            Some(word) => word.to_owned(),
            None => String::from_utf8_lossy(self.bytes(12)).into_owned(),
        }
    }

    pub fn object(&mut self, words: &str, depth: usize) -> Value {
        (0..self.below(5)).map(|_| (self.word(words), self.json(words, depth))).collect()
    }

    pub fn json(&mut self, words: &str, depth: usize) -> Value {
        match self.below(if depth == 0 { 7 } else { 11 }) {
            0 => Value::Null,
            1 => (self.below(2) == 0).into(),
            2 => self.below(8).into(),
            3 => self.0.arbitrary::<i64>().unwrap_or(0).into(),
            4 => self.0.arbitrary::<f64>().unwrap_or(0.0).into(),
            5 | 6 => self.word(words).into(),
            7 => (0..self.below(4)).map(|_| self.json(words, depth - 1)).collect(),
            _ => self.object(words, depth - 1),
        }
    }

    /// A request, a notification, a result or an error, with one of a few ids.
    pub fn message(&mut self, methods: &str) -> Value {
        let mut message = serde_json::json!({"jsonrpc": "2.0"});
        let kind = self.below(6);
        if kind != 3 {
            message["id"] = if self.below(8) == 7 { self.json(MESSAGE, 1) } else { self.below(12).into() };
        }
        if kind <= 3 {
            message["method"] = self.word(methods).into();
        }
        message[["params", "result", "error"][kind.saturating_sub(3)]] = self.object(MESSAGE, 4);
        message
    }

    /// `json` as text, which now and then has a damaged string, a number in another spelling, or a
    /// stretch replaced by any bytes.
    pub fn damaged(&mut self, json: &Value) -> Vec<u8> {
        let mut text = json.to_string().into_bytes();
        if self.below(4) == 2 {
            let (after, flaw) = FLAWS[self.below(FLAWS.len())];
            let places: Vec<_> = (0..text.len()).filter(|at| after.contains(&text[*at])).collect();
            if let Some(at) = places.get(self.below(places.len())) {
                text.splice(at + 1..at + 1, flaw.iter().copied());
            }
        }
        if self.below(4) == 3 {
            let start = self.below(text.len());
            let end = text.len().min(start + self.below(16));
            text.splice(start..end, self.bytes(64).iter().copied());
        }
        text
    }

    /// Writes one line in two pieces, and lets the other end run after each.
    pub async fn send(
        &mut self,
        json: &Value,
        writer: &mut (impl AsyncWrite + Unpin),
    ) -> std::io::Result<()> {
        let mut line = self.damaged(json);
        line.push(b'\n');
        for piece in <[_; 2]>::from(line.split_at(self.below(line.len()))) {
            writer.write_all(piece).await?;
            tokio::task::yield_now().await;
        }
        Ok(())
    }
}

/// Low enough for a short input to reach each.
pub fn low_limits() -> Limits {
    let mut limits = Limits::default();
    (limits.message_bytes, limits.nesting, limits.values) = (600, 6, 80);
    (limits.requests_in_flight, limits.subscriptions, limits.pages, limits.round_trips) = (4, 3, 3, 2);
    limits
}

/// Runs on a paused clock, where a hang ends at once as a timeout.
pub fn run(session: impl Future<Output = ()>) {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build();
    let day = std::time::Duration::from_secs(86_400);
    runtime.unwrap().block_on(async { tokio::time::timeout(day, session).await.expect("no hang") });
}

/// Checks that a line of the library's is JSON-RPC, and returns whether it answers the id `"last"`.
pub fn answers_last(line: &str) -> bool {
    let output: Value = serde_json::from_str(line).expect("JSON");
    for message in output.as_array().map_or(std::slice::from_ref(&output), Vec::as_slice) {
        let kinds = ["method", "result", "error"].iter().filter(|key| message.get(key).is_some());
        assert!(message["jsonrpc"] == "2.0" && kinds.count() == 1, "{line}");
    }
    output["id"] == "last"
}
