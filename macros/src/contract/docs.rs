//! A server's text as Markdown that can only be text: no doctest, link, heading or HTML.

use mcp_typestate_common::escape::Escaped;

use super::mapping::model::Type;

/// How much of one text is shown. The lock file has all of it.
const MAX_CHARS: usize = 4000;

/// Paragraphs of plain text.
pub(super) fn prose(text: &str) -> String {
    // Indented lines would be code, and so a doctest.
    let lines: Vec<_> = cut(text).lines().map(|line| escaped(line.trim())).collect();
    lines.join("\n").trim().to_owned()
}

/// A name or a value, within a line.
pub(super) fn code(text: &str) -> String {
    let text = visible(text);
    // Within backticks nothing has a meaning but another backtick.
    if text.contains('`') || text.trim().is_empty() {
        format!("\"{}\"", escaped(&text))
    } else {
        format!("`{text}`")
    }
}

/// One line, with control characters and invisible characters escaped.
pub(super) fn visible(text: &str) -> String {
    Escaped::truncated(text, MAX_CHARS).to_string()
}

/// Says so if `ty` is, or holds, an untyped JSON value.
pub(super) fn fallback(ty: &Type) -> Option<String> {
    ty.fallback().map(|reason| format!("Untyped JSON, because {reason}."))
}

pub(super) fn join(paragraphs: impl IntoIterator<Item = Option<String>>) -> String {
    paragraphs.into_iter().flatten().filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n\n")
}

fn escaped(line: &str) -> String {
    let mut escaped = String::new();
    for c in visible(&line.replace('\t', " ")).chars() {
        if c.is_ascii_punctuation() {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

fn cut(text: &str) -> String {
    let mut chars = text.chars();
    let kept: String = chars.by_ref().take(MAX_CHARS).collect();
    if chars.next().is_some() { kept + "…" } else { kept }
}
