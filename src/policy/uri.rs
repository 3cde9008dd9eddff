//! The characters of a URI, and prefix rules for resource URIs.
//!
//! We cannot know how a server decodes and normalizes a URI, so nothing is normalized here. A URI
//! must begin with the prefix as written, and the rest must be harmless under every reading.

use percent_encoding::{AsciiSet, CONTROLS, NON_ALPHANUMERIC, percent_decode_str};

/// All but the unreserved characters. RFC 6570 percent-encodes these in the value of a simple `{variable}`.
pub(crate) const NOT_UNRESERVED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// The characters that no URI can hold. RFC 6570 percent-encodes only these in a template's own text, and
/// in `{+variable}` and `{#variable}`.
pub(crate) const NOT_IN_URI: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b'<')
    .add(b'>')
    .add(b'\\')
    .add(b'^')
    .add(b'`')
    .add(b'{')
    .add(b'|')
    .add(b'}');

/// How many layers of percent-encoding are decoded and checked. A URI with more matches no prefix.
const MAX_DECODINGS: usize = 4;

pub(super) fn prefix(rule: &str) -> Option<&str> {
    rule.strip_suffix('*').filter(|prefix| prefix.ends_with(['/', ':']))
}

/// What is wrong with `rule`, as the end of a sentence.
pub(super) fn rule_error(rule: &str, required: bool) -> Option<&'static str> {
    match prefix(rule) {
        Some(_) if required => Some("is a prefix, so it cannot be required; require an exact URI"),
        Some(prefix) if !prefix.contains('*') => None,
        _ if rule.contains('*') => {
            Some("may have `*` only at its end, after `/` or `:`, as in `file:///docs/*`")
        }
        _ => None,
    }
}

pub(super) fn is_under(rule: &str, uri: &str) -> bool {
    let Some(prefix) = prefix(rule) else { return false };
    let Some(rest) = uri.strip_prefix(prefix) else { return false };
    // If the server joins the rest to a folder, a rest that begins with a slash replaces the folder.
    let may_be_absolute = prefix.ends_with(':') || prefix.ends_with("://");
    let ends_in_authority = ends_in_authority(prefix);
    in_every_decoding(rest, |rest| {
        let escapes = climbs(rest)
            || (!may_be_absolute && is_absolute(rest))
            || (ends_in_authority && changes_host(rest));
        !escapes
    })
}

/// Whether `text` has no `..` segment or the like, however often it is decoded.
pub(super) fn never_climbs(text: &str) -> bool {
    in_every_decoding(text, |text| !climbs(text))
}

/// Whether `prefix` names a host and stops before the path, as `https://example.com:` does.
fn ends_in_authority(prefix: &str) -> bool {
    prefix.split_once("//").is_some_and(|(_, authority)| !authority.is_empty() && !authority.contains('/'))
}

/// An `@` before the path turns the rule's host into a user name, and what follows it into the host.
/// Some parsers read past `?`, `#` and `\` to find one, and some normalize its other Unicode forms.
fn changes_host(rest: &str) -> bool {
    rest.split('/').next().is_some_and(|authority| authority.contains(['@', '\u{ff20}', '\u{fe6b}']))
}

fn in_every_decoding(rest: &str, is_harmless: impl Fn(&str) -> bool) -> bool {
    let mut rest = rest.to_owned();
    for _ in 0..=MAX_DECODINGS {
        if !is_harmless(&rest) {
            return false;
        }
        // Bytes that are not UTF-8 may be an overlong spelling of a dot.
        let Ok(decoded) = percent_decode_str(&rest).decode_utf8() else { return false };
        if decoded == rest {
            return true;
        }
        rest = decoded.into_owned();
    }
    false
}

fn climbs(rest: &str) -> bool {
    // Windows ignores spaces at the end of a name, and may read three or more dots as `..`.
    let is_parent = |segment: &str| segment.contains("..") && segment.chars().all(|c| c == '.' || c == ' ');
    // URL parsers drop tabs and newlines, and some read `%u002e` as a dot.
    rest.contains(char::is_control)
        || rest.to_ascii_lowercase().contains("%u00")
        || rest.split(['/', '\\', '?', '#', ';', '&', '=', ':']).any(is_parent)
}

fn is_absolute(rest: &str) -> bool {
    matches!(rest.as_bytes(), [b'/' | b'\\', ..] | [b'a'..=b'z' | b'A'..=b'Z', b':', b'/' | b'\\', ..])
}

/// Whether `template` could make a URI that `rule` allows. Reading one is still checked.
pub(super) fn may_overlap(rule: &str, template: &str) -> bool {
    match template.split_once('{') {
        Some((fixed, rest)) if rule.starts_with(fixed) => never_climbs(rest),
        _ => is_under(rule, template),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prefix_covers_ordinary_names() {
        for rest in
            ["a.md", "a/b/c", "a..b", "my%20notes.txt", "100%25", "./a", ".hidden", "caf%C3%A9", "a?v=1", ""]
        {
            assert!(is_under("file:///docs/*", &format!("file:///docs/{rest}")), "{rest}");
        }
        assert!(is_under("file://*", "file:///etc/hosts"));
    }

    #[test]
    fn a_prefix_cannot_be_escaped() {
        let escapes = [
            "../x",
            "a/../../x",
            "..",
            "%2e%2e/x",
            "%2E.%2fx",
            "%252e%252e/x",
            "..%5cx",
            "..\\x",
            ".\t./x",
            "..;/x",
            ".. /x",
            "%c0%ae%c0%ae/x",
            "%u002e%u002e/x",
            "/etc/passwd",
            "%2fetc",
            "C:\\x",
            "a%00",
            "a?p=../x",
            "%2525252525252e%2525252525252e/x",
        ];
        for rest in escapes {
            assert!(!is_under("file:///docs/*", &format!("file:///docs/{rest}")), "{rest}");
        }
        assert!(!is_under("file:///docs/*", "file:///docs-private/a"));
    }

    #[test]
    fn a_rule_that_names_a_host_allows_only_that_host() {
        for rest in ["8443", "8443/x", "8443/mail/me@other.example", "8443/?to=a@b"] {
            assert!(is_under("https://good.example:*", &format!("https://good.example:{rest}")), "{rest}");
        }
        for rest in [
            "1@other.example/x",
            "@other.example",
            "1%40other.example",
            "1#@other.example/",
            "1\\@other.example",
            "1\u{ff20}other.example",
        ] {
            assert!(!is_under("https://good.example:*", &format!("https://good.example:{rest}")), "{rest}");
        }
        assert!(is_under("mailto:*", "mailto:me@example.com"));
        assert!(is_under("https://*", "https://me@example.com/"));
    }

    #[test]
    fn a_star_anywhere_else_is_an_error() {
        for rule in ["file:///docs*", "*", "file:///*/a", "file:///*/*"] {
            assert!(rule_error(rule, false).is_some(), "{rule}");
            assert!(!is_under(rule, "file:///docs/a"), "{rule}");
        }
    }
}
