//! Follows the messages of a handshake that someone else made, in either era.
//!
//! A capture seldom says who sent what, and both sides number their requests alike. So the sender is
//! inferred from the method, and the kind of a result from its keys.

mod findings;
mod json;
mod scanner;

use std::collections::{BTreeMap, HashMap};

use mcp_typestate::negotiation::{Advertisement, Record};
use mcp_typestate::protocol::Tool;
use mcp_typestate::revision::Revision;
use mcp_typestate::{Limits, Policy, Role};
use serde_json::Value;

pub use findings::Findings;
pub use json::Size;
pub use scanner::{Found, scan};

use crate::report::{META_REVISION, judge};

const INITIALIZED: &str = "notifications/initialized";

// What is kept of a capture is bounded, so that memory stays near the size of the file.
/// The keys and values of one advertisement or error. Real ones have a few hundred at most.
const MAX_PARSED_SIZE: usize = 20_000;
const MAX_TOOLS: usize = 20_000;
const MAX_METHODS: usize = 10_000;
const MAX_OPEN_REQUESTS: usize = 10_000;

/// The last session of a capture.
#[derive(Default)]
pub struct Capture {
    /// The line and the `params` of `initialize`.
    offer: Option<(usize, Value)>,
    /// The line and the result of `initialize`.
    answer: Option<(usize, Value)>,
    discovered: Option<Value>,
    /// The line and the JSON of the last `_meta` that had a revision in it.
    meta: Option<(usize, String)>,
    /// The line of `notifications/initialized`.
    initialized: Option<usize>,
    tools: Option<Listing>,
    /// The line on which each method first appears.
    used: BTreeMap<String, usize>,
    /// The methods of the requests that await an answer, by id.
    open: HashMap<String, String>,
    has_errors: bool,
    findings: Findings,
}

impl Capture {
    /// Takes in the JSON of the next message.
    pub fn add(&mut self, line: usize, message: &str) {
        let [id, method, params, result, error] =
            json::members(message, ["id", "method", "params", "result", "error"]);
        // The two sides may escape the same string differently.
        let id = id.map(|id| json::string(id).map_or_else(|| id.to_owned(), |text| format!("{text:?}")));
        if let Some(method) = method.and_then(json::string) {
            self.add_request(line, &method, params.unwrap_or("null"));
            // A capture of one side has no answers. Forgetting a request only leaves its error without a name.
            if self.open.len() == MAX_OPEN_REQUESTS {
                self.open.clear();
            }
            self.open.extend(id.map(|id| (id, method)));
            return;
        }
        let method = id.and_then(|id| self.open.remove(&id));
        match error.filter(|error| *error != "null") {
            Some(error) => {
                self.has_errors = true;
                let request = method.map_or("a request".to_owned(), |method| format!("`{method}`"));
                let error = self.parse(line, error);
                self.findings.note(format!("line {line}: {request} was answered with the error {error}"));
            }
            None => self.add_result(line, method.as_deref(), result.unwrap_or("null")),
        }
    }

    fn add_request(&mut self, line: usize, method: &str, params: &str) {
        if method == "initialize" && self.offer.is_some() && self.answer.is_some() {
            *self = Capture::default();
            self.findings.note(format!("there are several sessions; this is the one from line {line}"));
        }
        if !self.used.contains_key(method) {
            if self.used.len() < MAX_METHODS || method == "server/discover" {
                self.used.insert(method.to_owned(), line);
            } else {
                self.findings.note(format!("only the first {MAX_METHODS} different methods are checked"));
            }
        }
        let [cursor, meta] = json::members(params, ["cursor", "_meta"]);
        match method {
            "initialize" => return self.offer = Some((line, self.parse(line, params))),
            INITIALIZED => _ = self.initialized.get_or_insert(line),
            "tools/list" if cursor.is_none_or(|cursor| cursor == "null") => self.tools = None,
            _ => {}
        }
        if let Some(meta) = meta.filter(|meta| json::members(meta, [META_REVISION]) != [None]) {
            self.meta = Some((line, meta.to_owned()));
        }
    }

    fn add_result(&mut self, line: usize, method: Option<&str>, result: &str) {
        let [agreed, supported, tools] =
            json::members(result, ["protocolVersion", "supportedVersions", "tools"]);
        if agreed.is_some() || method == Some("initialize") {
            self.answer = Some((line, self.parse(line, result)));
        } else if supported.is_some() {
            self.discovered = Some(self.parse(line, result));
        } else if let Some(page) = tools.filter(|tools| tools.starts_with('[')) {
            let listing = self.tools.get_or_insert_default();
            if !listing.add_page(page) {
                self.findings.note("the list of tools is too large, so only its start is shown");
            }
        }
    }

    /// `null`, with a note, if `json` is too large.
    fn parse(&mut self, line: usize, json: &str) -> Value {
        json::parse_at_most(json, MAX_PARSED_SIZE).unwrap_or_else(|| {
            self.findings.note(format!(
                "line {line}: JSON with more than {MAX_PARSED_SIZE} keys and values is not read"
            ));
            Value::Null
        })
    }

    pub fn is_begun(&self) -> bool {
        self.offer.is_some() || self.meta.is_some() || self.used.contains_key("server/discover")
    }

    pub fn is_answered(&self) -> bool {
        self.answer.is_some() || self.discovered.is_some()
    }

    /// A record for each side whose advertisement was captured, and what is wrong.
    pub fn conclude(mut self) -> (Vec<Record>, Findings) {
        let sides = match self.answer.take() {
            Some((line, answer)) => self.conclude_handshake(line, &answer),
            None => self.conclude_without_handshake(),
        };
        for record in &sides {
            self.findings.take_from(record);
            self.note_unadvertised_use(record);
        }
        (sides, self.findings)
    }

    fn conclude_handshake(&mut self, line: usize, answer: &Value) -> Vec<Record> {
        let server = self.with_tools(Advertisement::from_initialize_result(answer));
        let mut sides = vec![judge(&server, &Policy::allow_all())];
        let Some(agreed) = sides[0].decision.revision else { return sides };
        let Some((_, mut offer)) = self.offer.take().filter(|(_, offer)| offer.is_object()) else {
            self.findings.note("the client's `initialize` is not in the capture, so its side is unknown");
            return sides;
        };
        let asked = std::mem::replace(&mut offer["protocolVersion"], agreed.as_str().into());
        if asked != agreed.as_str() {
            self.findings.note(format!(
                "the client asked for revision {}, and the server answered with {agreed}; only what \
                 {agreed} has can be used, and a client that does not speak it must disconnect",
                asked.as_str().unwrap_or("(none)")
            ));
        }
        sides.push(judge(&Advertisement::from_initialize_params(&offer), &Policy::allow_all()));
        self.check_initialized(line);
        sides
    }

    fn check_initialized(&mut self, answered: usize) {
        let Some(line) = self.initialized else {
            let misspelt = self.used.iter().find(|(method, _)| method.ends_with("initialized"));
            let misspelt = misspelt.map(|(method, line)| format!(" (line {line} has `{method}` instead)"));
            return self.findings.fault(format!(
                "the client never sent `{INITIALIZED}` after the result of `initialize` on line {answered}{}; \
                 until it does, a server may reject requests, and holds back its own",
                misspelt.unwrap_or_default()
            ));
        };
        if line < answered {
            self.findings
                .note(format!("line {line}: `{INITIALIZED}` comes before the result of `initialize`"));
        }
        for (method, early) in self.used.iter().filter(|(_, used)| **used < line) {
            if capability_of(method).is_some() {
                self.findings.note(format!("line {early}: `{method}` was sent before `{INITIALIZED}`"));
            }
        }
    }

    fn conclude_without_handshake(&mut self) -> Vec<Record> {
        if let (Some((line, _)), None) = (&self.offer, &self.discovered) {
            let outcome = if self.has_errors { "an error, or no answer" } else { "no answer" };
            self.findings.fault(format!("`initialize` on line {line} got {outcome}, so nothing was agreed"));
            return Vec::new();
        }
        let meta = self.meta.take().map(|(line, meta)| self.parse(line, &meta));
        let mut sides = Vec::new();
        match self.discovered.take() {
            Some(result) => {
                let in_use = meta.as_ref().and_then(|meta| meta[META_REVISION].as_str());
                let in_use = in_use.and_then(|date| date.parse::<Revision>().ok());
                let policy = in_use.into_iter().fold(Policy::allow_all(), Policy::revision);
                sides.push(judge(&self.with_tools(Advertisement::from_discover_result(&result)), &policy));
            }
            None => match self.used.get("server/discover") {
                Some(line) => self.findings.fault(format!(
                    "`server/discover` on line {line} got no result, and the client did not fall back to \
                     `initialize`, which servers before 2026-07-28 need"
                )),
                None => self.findings.note("there is no `server/discover`, so the server's side is unknown"),
            },
        }
        let client = meta.as_ref().map(Advertisement::from_request_meta);
        sides.extend(client.map(|client| judge(&client, &Policy::allow_all())));
        sides
    }

    fn with_tools(&mut self, server: Advertisement) -> Advertisement {
        self.tools.take().map(|listing| listing.tools).into_iter().fold(server, Advertisement::with_tools)
    }

    fn note_unadvertised_use(&mut self, record: &Record) {
        let Some(revision) = record.decision.revision else { return };
        for (method, line) in &self.used {
            let Some((side, path)) = capability_of(method).filter(|(side, _)| *side != record.role) else {
                continue;
            };
            // 2024-11-05 has `completion/complete`, but no capability for it.
            let is_free = path == "completions" && revision == Revision::V2024_11_05;
            if !is_free && !record.decision.effective.contains(path) {
                self.findings.fault(format!(
                    "line {line}: `{method}` needs the {side}'s capability `{path}`, which is not effective"
                ));
            }
        }
    }
}

/// The tools of all the pages of one list.
#[derive(Default)]
struct Listing {
    tools: Vec<Tool>,
    /// The keys and values of the tools so far.
    size: usize,
}

impl Listing {
    /// Returns whether the page fits in the limits. Its size is limited as it is for a client.
    fn add_page(&mut self, page: &str) -> bool {
        let (max_size, mut fits) = (Limits::default().values, true);
        json::for_each_child(page, |_, tool| {
            self.size = self.size.saturating_add(Size::of(tool));
            fits = self.size <= max_size && self.tools.len() < MAX_TOOLS;
            if fits {
                self.tools.extend(serde_json::from_str(tool).ok());
            }
        });
        fits
    }
}

/// The capability that a request needs, and who advertises it.
fn capability_of(method: &str) -> Option<(Role, &str)> {
    match method.split_once('/')? {
        ("resources", "subscribe" | "unsubscribe") => Some((Role::Server, "resources.subscribe")),
        ("completion", _) => Some((Role::Server, "completions")),
        (path @ ("tools" | "prompts" | "resources" | "logging"), _) => Some((Role::Server, path)),
        (path @ ("roots" | "sampling" | "elicitation"), _) => Some((Role::Client, path)),
        _ => None,
    }
}
