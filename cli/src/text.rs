//! Escapes a peer's text, so that neither a terminal nor a CI runner obeys what is in it.

use std::fmt::Write;

use mcp_typestate::negotiation::ItemKind;
use serde::Serialize;

/// One line, with every control or invisible character escaped. It is for names, and for text under review.
///
/// So is what GitHub Actions would take for a command: `::` at the start of a line, and `##[` anywhere.
pub fn escaped(text: &str) -> String {
    let line = escape(text, is_visible).replace("##[", r"##\u{5b}");
    if line.trim_start().starts_with("::") { line.replacen(':', r"\u{3a}", 1) } else { line }
}

/// As [`escaped`], for a line that is read as prose. Tabs, wide spaces and combining marks stay, since
/// many scripts cannot be written without them.
pub fn readable(text: &str) -> String {
    escape(text, |c| {
        // `str::escape_debug` does not escape a combining mark that follows a letter.
        let is_mark = || format!("a{c}").escape_debug().count() == 2;
        is_visible(c) || c == '\t' || (!c.is_control() && (c.is_whitespace() || is_mark()))
    })
}

/// Indented JSON, with a `\u` escape for each character that [`escaped`] would escape.
pub fn json(value: &impl Serialize) -> serde_json::Result<String> {
    serde_json::to_string_pretty(value).map(|json| escaped_json(&json))
}

/// As [`json`], for what is JSON already.
pub fn escaped_json(json: &str) -> String {
    let mut escaped = String::new();
    for c in json.chars() {
        match c {
            // Unescaped, these can only be whitespace in raw JSON that was kept as the peer wrote it.
            '\t' | '\r' => escaped.push(' '),
            _ if c == '\n' || is_visible(c) => escaped.push(c),
            _ => c.encode_utf16(&mut [0; 2]).iter().for_each(|unit| _ = write!(escaped, "\\u{unit:04x}")),
        }
    }
    escaped.replace("##[", r"##\u005b")
}

/// `word` in a command that the user may paste into a shell.
pub fn shell_word(word: &str) -> String {
    if !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "_-./:@".contains(c)) {
        return word.to_owned();
    }
    format!("'{}'", escaped(word).replace('\'', r"'\''"))
}

/// Such as "tool `search`". A server has only one text of instructions, which needs no name.
pub fn item(kind: ItemKind, name: &str) -> String {
    if kind == ItemKind::Instructions { "instructions".to_owned() } else { format!("{kind} `{name}`") }
}

/// Each name in backticks, or "none".
pub fn names<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let quoted: Vec<_> = names.into_iter().map(|name| format!("`{}`", escaped(name))).collect();
    if quoted.is_empty() { "none".to_owned() } else { quoted.join(", ") }
}

/// "1 tool", "2 tools".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

fn is_visible(c: char) -> bool {
    matches!(c, '"' | '\'' | '\\') || c.escape_debug().len() == 1
}

fn escape(text: &str, keep: impl Fn(char) -> bool) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        if keep(c) { escaped.push(c) } else { escaped.extend(c.escape_debug()) }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prose_keeps_its_marks_and_loses_its_controls() {
        assert_eq!(readable("नमस्ते\t1\u{a0}kg"), "नमस्ते\t1\u{a0}kg");
        assert_eq!(readable("\u{1b}[2J\r\u{85}\u{202e}"), r"\u{1b}[2J\r\u{85}\u{202e}");
    }

    #[test]
    fn escaped_json_is_the_same_value() {
        let text = "\u{7f}\u{9b}\u{202e}\u{e0041}\t\"é";
        let escaped = json(&text).unwrap();
        assert_eq!(escaped, r#""\u007f\u009b\u202e\udb40\udc41\t\"é""#);
        assert_eq!(serde_json::from_str::<String>(&escaped).unwrap(), text);
    }
}
