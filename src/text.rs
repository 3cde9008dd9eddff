//! Keeps a peer's text from acting on a terminal or a log.

use std::fmt::{self, Write};

/// For errors: `Debug` is what `main` prints, so it should be the message with its remedy.
macro_rules! debug_as_display {
    ($($name:ident $(<$parameter:ident>)?),*) => {$(
        impl $(<$parameter>)? std::fmt::Debug for $name $(<$parameter>)? {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Display::fmt(self, f)
            }
        }
    )*};
}

pub(crate) use debug_as_display;

/// Displays text with its control characters escaped, cut at a length.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Escaped<'a> {
    text: &'a str,
    max_chars: usize,
}

impl<'a> Escaped<'a> {
    /// For a name.
    pub(crate) fn new(text: &'a str) -> Self {
        Escaped { text, max_chars: 200 }
    }

    /// For a sentence or a line of a log.
    pub(crate) fn long(text: &'a str) -> Self {
        Escaped { text, max_chars: 2000 }
    }

    pub(crate) fn whole(text: &'a str) -> Self {
        Escaped { text, max_chars: usize::MAX }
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
pub(crate) fn escape_json(json: &str) -> String {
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

/// Up to twenty names in backticks, and how many more there are.
pub(crate) fn quoted_list<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let mut names = names.into_iter();
    let shown: Vec<_> = names.by_ref().take(20).map(|name| format!("`{}`", Escaped::new(name))).collect();
    match (shown.is_empty(), names.count()) {
        (true, _) => "none".to_owned(),
        (false, 0) => shown.join(", "),
        (false, more) => format!("{} and {more} more", shown.join(", ")),
    }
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
