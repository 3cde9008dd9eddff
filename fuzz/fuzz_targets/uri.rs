//! A URI that a prefix rule allows stays under it, for a URL parser and for a server that decodes a path.
//! A rule that names a host allows only that host.

#![no_main]

use mcp_typestate_fuzz::Choices;
use percent_encoding::percent_decode_str;
use url::Url;

#[path = "../../src/policy/uri.rs"]
#[expect(dead_code, reason = "only the matching is fuzzed")]
mod uri;

const PIECES: &str = ". .. / \\ % %2e %2E %2f %5c %25 25 2e %20 %09 \t \n ? # ; : @ | a C: docs";
const AUTHORITY_PIECES: &str =
    "1 443 @ %40 %2540 \u{ff20} : / \\ %2f %5c ? # %23 . [ ] \t \n other.example good.example";

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let choices = &mut Choices::new(bytes);
    if choices.below(2) == 0 { check_path(choices) } else { check_host(choices) }
});

/// `prefix` and then some of `pieces`, if the rule `prefix*` allows that.
fn allowed_uri(prefix: &str, pieces: &str, choices: &mut Choices<'_>) -> Option<String> {
    let mut text = prefix.to_owned();
    while !choices.is_empty() {
        text += &choices.word(pieces);
    }
    uri::is_under(&format!("{prefix}*"), &text).then_some(text)
}

fn check_host(choices: &mut Choices<'_>) {
    let scheme = ["https", "ws", "notes"][choices.below(3)];
    let (user, host) = (["", "me@"][choices.below(2)], ["good.example", "[::1]"][choices.below(2)]);
    let prefix = format!("{scheme}://{user}{host}{}", [":", "/", ":8443/"][choices.below(3)]);
    let Some(mut text) = allowed_uri(&prefix, AUTHORITY_PIECES, choices) else { return };
    for _ in 0..3 {
        if let Ok(url) = Url::parse(&text) {
            assert_eq!(url.host_str(), Some(host), "{text:?}");
        }
        text = percent_decode_str(&text).decode_utf8_lossy().into_owned();
    }
}

fn check_path(choices: &mut Choices<'_>) {
    let prefix = ["file:///srv/docs/", "https://host/srv/docs/", "notes://host/srv/docs/"][choices.below(3)];
    let Some(mut text) = allowed_uri(prefix, PIECES, choices) else { return };
    for _ in 0..3 {
        if let Ok(url) = Url::parse(&text) {
            assert!(url.as_str().starts_with(prefix), "{text:?} is {url}");
        }
        let path = text[prefix.len()..].split(['?', '#']).next().unwrap_or_default();
        assert!(
            !path.starts_with(['/', '\\']) && path.split(['/', '\\']).all(|name| name != ".."),
            "{text:?}"
        );
        text = percent_decode_str(&text).decode_utf8_lossy().into_owned();
    }
}
