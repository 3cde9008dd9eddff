//! Escapes a peer's text, so that it cannot control a terminal, forge a log line or hide other text.

use std::fmt::{self, Write};

/// Displays text with its control characters escaped, truncated to a maximum length.
#[derive(Debug, Clone, Copy)]
pub struct Escaped<'a> {
    text: &'a str,
    max_chars: usize,
}

impl<'a> Escaped<'a> {
    /// For a name.
    pub fn new(text: &'a str) -> Self {
        Escaped { text, max_chars: 200 }
    }

    /// For a sentence or a line of a log.
    pub fn long(text: &'a str) -> Self {
        Escaped { text, max_chars: 2000 }
    }

    /// For text that must never be truncated.
    pub fn whole(text: &'a str) -> Self {
        Escaped { text, max_chars: usize::MAX }
    }

    /// Shows at most `max_chars` characters.
    pub fn truncated(text: &'a str, max_chars: usize) -> Self {
        Escaped { text, max_chars }
    }
}

impl fmt::Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut chars = self.text.chars();
        for c in chars.by_ref().take(self.max_chars) {
            match c {
                '"' | '\'' | '\\' => f.write_char(c)?,
                // This also covers what reorders or hides text, such as U+202E.
                _ => write!(f, "{}", c.escape_debug())?,
            }
        }
        if chars.next().is_some() { f.write_char('…') } else { Ok(()) }
    }
}

/// The same JSON, with `\u` escapes for each character that [`Escaped`] would escape.
pub fn escape_json(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for c in json.chars() {
        if c.escape_debug().len() == 1 || matches!(c, '"' | '\'' | '\\' | '\n') {
            escaped.push(c);
        } else {
            escaped.extend(c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")));
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_what_a_terminal_would_obey() {
        let shown = Escaped::new("a\u{1b}[2J\n\u{202e}\u{9b}é \"b\"").to_string();
        assert_eq!(shown, r#"a\u{1b}[2J\n\u{202e}\u{9b}é "b""#);
    }

    #[test]
    fn cuts_long_text() {
        assert_eq!(Escaped::new(&"é".repeat(500)).to_string(), format!("{}…", "é".repeat(200)));
    }
}
