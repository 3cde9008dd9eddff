//! The tools that every server has, and the checks that every client makes of an answer.

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Clone, Copy, PartialEq)]
pub enum Work {
    /// Calls `echo` with one line.
    Echo,
    /// As `Echo`, where the server has this many tools in all.
    EchoAmong(usize),
    /// Has `echo` repeat that line to 1 MiB.
    Large,
    /// Lists 200 tools.
    List,
}

pub const ECHO: &str = "echo";
pub const ECHO_DESCRIPTION: &str = "Answers with the text that it is given.";
pub const SEARCH_DESCRIPTION: &str = "Finds the documents of one collection that match a query, best first.";

/// 64 bytes, of which one needs an escape, as a line of real text does.
pub const LINE: &str = "The quick brown fox jumps over the lazy dog, and then it rests.\n";
const LARGE_BYTES: usize = 1 << 20;
const LISTED_TOOLS: usize = 200;

#[derive(Deserialize, JsonSchema)]
pub struct Echo {
    /// What to answer.
    pub text: String,
    /// How many times over.
    pub times: Option<usize>,
}

/// The arguments of each listed tool.
#[derive(Deserialize, JsonSchema)]
#[expect(dead_code, reason = "the tools are listed and never called")]
pub struct Search {
    /// The words to look for.
    query: String,
    /// The most documents to return.
    limit: Option<u32>,
    /// Tags that a document must have.
    tags: Vec<String>,
    /// Whether capitals matter.
    match_case: bool,
}

impl Echo {
    pub fn answer(self) -> String {
        match self.times {
            Some(times) => self.text.repeat(times),
            None => self.text,
        }
    }
}

impl Work {
    pub fn tool_names(self) -> Vec<String> {
        let searches = |count| (0..count).map(|index| format!("search_{index:03}"));
        match self {
            Work::List => searches(LISTED_TOOLS).collect(),
            Work::EchoAmong(tools) => searches(tools - 1).chain([ECHO.to_owned()]).collect(),
            Work::Echo | Work::Large => vec![ECHO.to_owned()],
        }
    }

    pub fn times(self) -> Option<usize> {
        (self == Work::Large).then_some(LARGE_BYTES / LINE.len())
    }

    pub fn arguments(self) -> Value {
        match self.times() {
            Some(times) => json!({"text": LINE, "times": times}),
            None => json!({"text": LINE}),
        }
    }

    pub fn check_text(self, text: Option<&str>) -> Result<()> {
        let bytes = LINE.len() * self.times().unwrap_or(1);
        ensure!(text.is_some_and(|text| text.len() == bytes && text.ends_with(LINE)), "the echo is wrong");
        Ok(())
    }

    pub fn check_listed(self, tools: usize) -> Result<()> {
        ensure!(tools == LISTED_TOOLS, "{tools} tools were listed, of {LISTED_TOOLS}");
        Ok(())
    }
}
