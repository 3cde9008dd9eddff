//! Finds known secrets in text, also where they have been escaped or cut.

use std::collections::BTreeSet;
use std::ops::Range;

use super::unescape::Unescaped;

/// Shorter values, such as `1` or `debug`, are no secrets, and hiding them would garble messages.
const MIN_SECRET_BYTES: usize = 8;
/// The least of a secret that is recognized beside a cut. Less than this would often match by chance.
const MIN_FRAGMENT_BYTES: usize = 4;
/// The least that is recognized between two cuts. A short line may be inside a long argument by chance.
const MIN_MIDDLE_BYTES: usize = 64;
/// The most characters that a cut can leave of an escape, as of the surrogate pair `\\ud83d\\ude00`.
const MAX_PARTIAL_ESCAPE: usize = 13;
/// JSON inside a logger's JSON, inside a URL.
const MAX_ESCAPE_LAYERS: usize = 3;

/// Replaces secrets with `<redacted>`.
pub struct Redactor {
    secrets: BTreeSet<Vec<u8>>,
}

impl Redactor {
    pub const fn new() -> Self {
        Redactor { secrets: BTreeSet::new() }
    }

    /// Each line of `secret` is a secret of its own, because a server's output is shown line by line.
    pub fn add(&mut self, secret: &str) {
        for line in secret.lines().map(str::trim).filter(|line| line.len() >= MIN_SECRET_BYTES) {
            // The library escapes what is invisible and leaves backslashes, which unescaping cannot undo.
            // A query writes a space as `+`.
            let spellings = [line.to_owned(), crate::text::escaped(line), line.replace(' ', "+")];
            self.secrets.extend(spellings.map(String::into_bytes));
        }
    }

    /// The library cuts long text, and marks that with a new line or with `…`. We do not know which of
    /// these marks are cuts, so the start of a secret before any of them is redacted, as is its end after one.
    pub fn redact(&self, text: &str) -> String {
        let mut redacted = String::with_capacity(text.len());
        for marked in text.split_inclusive(['\n', '…']) {
            // An error quotes a server's lines after `  | `.
            let unquoted = marked.strip_prefix("  | ").unwrap_or(marked);
            let piece = unquoted.trim_end_matches(['\n', '…']);
            redacted += &marked[..marked.len() - unquoted.len()];
            self.redact_piece(piece, &mut redacted);
            redacted += &unquoted[piece.len()..];
        }
        redacted
    }

    fn redact_piece(&self, piece: &str, redacted: &mut String) {
        let mut ranges = self.find(piece.as_bytes(), MAX_ESCAPE_LAYERS);
        ranges.sort_by_key(|range| range.start);
        let mut done = 0;
        for Range { start, end } in ranges {
            // A fragment can begin or end inside a character.
            let start = (0..=start).rfind(|at| piece.is_char_boundary(*at)).unwrap_or(0);
            let end = (end..piece.len()).find(|at| piece.is_char_boundary(*at)).unwrap_or(piece.len());
            if start > done || done == 0 {
                *redacted += &piece[done..start];
                *redacted += "<redacted>";
            }
            done = done.max(end);
        }
        *redacted += &piece[done..];
    }

    /// The ranges of `piece` that hold a secret, under at most `layers` of escaping.
    fn find(&self, piece: &[u8], layers: usize) -> Vec<Range<usize>> {
        let mut ranges = Vec::new();
        // Where the text may begin and end, if a cut has left a part of an escape or a character.
        let head = piece.iter().take(MAX_PARTIAL_ESCAPE).take_while(|byte| may_be_partial(**byte)).count();
        let tail =
            piece.iter().rev().take(MAX_PARTIAL_ESCAPE).take_while(|byte| may_be_partial(**byte)).count();
        for secret in &self.secrets {
            ranges.extend(memchr::memmem::find_iter(piece, secret).map(|start| start..start + secret.len()));
            let fragments = || (MIN_FRAGMENT_BYTES..secret.len().min(piece.len() + 1)).rev();
            for start in 0..=head {
                let length = fragments().find(|n| piece[start..].starts_with(&secret[secret.len() - n..]));
                ranges.extend(length.map(|length| 0..start + length));
            }
            for end in piece.len() - tail..=piece.len() {
                let length = fragments().find(|n| piece[..end].ends_with(&secret[..*n]));
                ranges.extend(length.map(|length| end - length..piece.len()));
            }
            let middle =
                piece.get(head..piece.len() - tail).filter(|middle| middle.len() >= MIN_MIDDLE_BYTES);
            if middle.is_some_and(|middle| memchr::memmem::find(secret, middle).is_some()) {
                ranges.push(0..piece.len());
            }
        }
        if let Some(layers) = layers.checked_sub(1) {
            for inner in [Unescaped::backslashes(piece), Unescaped::percents(piece)].into_iter().flatten() {
                ranges
                    .extend(self.find(&inner.bytes, layers).into_iter().map(|range| inner.source_of(range)));
            }
        }
        ranges
    }
}

/// Whether a byte can be left over from a cut escape, or is of the U+FFFD that replaces a cut character.
/// An escape that has lost its first backslash can also be misread as a control character.
fn may_be_partial(byte: u8) -> bool {
    byte.is_ascii_hexdigit() || byte.is_ascii_control() || "\\%{}tuxU\u{fffd}".as_bytes().contains(&byte)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn redactor(secret: &str) -> Redactor {
        let mut redactor = Redactor::new();
        redactor.add(secret);
        redactor
    }

    const SECRET: &str = "GHIJKL\"MNOPQR\\STVWYZ/é+😀&GIKMOQ SVYHJL";

    /// As serde_json, Python, PHP, Go, .NET, a logger around JSON, and two encoders of URLs write it.
    const SPELLINGS: [&str; 9] = [
        SECRET,
        r#"GHIJKL\"MNOPQR\\STVWYZ/é+😀&GIKMOQ SVYHJL"#,
        r#"GHIJKL\"MNOPQR\\STVWYZ/\u00e9+\ud83d\ude00&GIKMOQ SVYHJL"#,
        r#"GHIJKL\"MNOPQR\\STVWYZ\/\u00e9+\ud83d\ude00&GIKMOQ SVYHJL"#,
        r#"GHIJKL\"MNOPQR\\STVWYZ/é+😀\u0026GIKMOQ SVYHJL"#,
        r#"GHIJKL\u0022MNOPQR\\STVWYZ/\u00E9\u002B\uD83D\uDE00\u0026GIKMOQ SVYHJL"#,
        r#"GHIJKL\\\"MNOPQR\\\\STVWYZ/\\u00e9+\\ud83d\\ude00&GIKMOQ SVYHJL"#,
        "GHIJKL%22MNOPQR%5CSTVWYZ%2F%C3%A9%2B%F0%9F%98%80%26GIKMOQ%20SVYHJL",
        "GHIJKL%22MNOPQR%5cSTVWYZ%2f%c3%a9%2b%f0%9f%98%80%26GIKMOQ+SVYHJL",
    ];

    #[test]
    fn an_escaped_secret_is_redacted() {
        for spelling in SPELLINGS {
            assert_eq!(redactor(SECRET).redact(&format!(r"a\n [{spelling}] 5%25")), r"a\n [<redacted>] 5%25");
        }
    }

    #[test]
    fn no_cut_leaves_more_than_three_bytes_of_a_secret() {
        for spelling in SPELLINGS {
            for cut in 0..=spelling.len() {
                let (first, second) = spelling.as_bytes().split_at(cut);
                let (first, second) = (String::from_utf8_lossy(first), String::from_utf8_lossy(second));
                for text in [format!("  | [{}\n  | {second}]", first.trim_end()), format!("[{first}… ")] {
                    let redacted = redactor(SECRET).redact(&text);
                    let left = redacted.chars().filter(char::is_ascii_uppercase).count();
                    assert!(left < MIN_FRAGMENT_BYTES, "{text}\nbecame\n{redacted}");
                }
            }
        }
    }

    #[test]
    fn a_secret_that_is_cut_twice_is_redacted() {
        let secret: String = (0..1000).map(|n| format!("K{n}")).collect();
        let text = format!("<{}\n{}\n{}>", &secret[..900], &secret[900..1900], &secret[1900..]);
        assert_eq!(redactor(&secret).redact(&text), "<<redacted>\n<redacted>\n<redacted>>");
    }

    #[test]
    fn secrets_that_overlap_are_both_redacted() {
        let mut redactor = redactor("GHIJKLMNOP");
        redactor.add("MNOPQRSTUV");
        assert_eq!(redactor.redact("[GHIJKLMNOPQRSTUV]"), "[<redacted>]");
    }

    #[test]
    fn other_text_is_left_as_it_is() {
        let text = "échec \\u12 100% …\n\n  | JKLMNO \\";
        assert_eq!(redactor(SECRET).redact(text), text);
        assert_eq!(redactor("debug").redact("debug"), "debug");
    }
}
