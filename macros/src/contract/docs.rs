//! Turns a server's text into doc comments. It is escaped, so it cannot become a doctest, a link, a
//! heading or HTML.

use mcp_typestate_common::escape::Escaped;

use super::mapping::model::Type;

/// Longer text is truncated. The lock file has all of it.
const MAX_CHARS: usize = 4000;

/// Paragraphs of plain text.
pub(super) fn prose(text: &str) -> String {
    // Indented lines would be code, and so a doctest.
    let lines: Vec<_> = truncate(text).lines().map(|line| escape_markdown(line.trim())).collect();
    lines.join("\n").trim().to_owned()
}

/// A name or a value, as inline code.
pub(super) fn code(text: &str) -> String {
    let text = escape_controls(text);
    // Inside a code span only a backtick is special, so text that has one is quoted and escaped instead.
    if text.contains('`') || text.trim().is_empty() {
        format!("\"{}\"", escape_markdown(&text))
    } else {
        format!("`{text}`")
    }
}

/// One line, with control characters and invisible characters escaped.
pub(super) fn escape_controls(text: &str) -> String {
    Escaped::truncated(text, MAX_CHARS).to_string()
}

/// A sentence that says why `ty` is, or contains, an untyped JSON value.
pub(super) fn fallback(ty: &Type) -> Option<String> {
    ty.fallback().map(|reason| format!("Untyped JSON, because {reason}."))
}

pub(super) fn join(paragraphs: impl IntoIterator<Item = Option<String>>) -> String {
    paragraphs.into_iter().flatten().filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n\n")
}

fn escape_markdown(line: &str) -> String {
    let mut escaped = String::new();
    for c in escape_controls(&line.replace('\t', " ")).chars() {
        if c.is_ascii_punctuation() {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

fn truncate(text: &str) -> String {
    let mut chars = text.chars();
    let kept: String = chars.by_ref().take(MAX_CHARS).collect();
    if chars.next().is_some() { kept + "…" } else { kept }
}
