//! A URI that a prefix rule allows stays under it, for a URL parser and for a server that decodes a path.

#![no_main]

use mcp_typestate_fuzz::Choices;
use percent_encoding::percent_decode_str;
use url::Url;

#[path = "../../src/policy/uri.rs"]
#[expect(dead_code, reason = "only the matching is fuzzed")]
mod uri;

const PIECES: &str = ". .. / \\ % %2e %2E %2f %5c %25 25 2e %20 %09 \t \n ? # ; : @ | a C: docs";

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| check(&mut Choices::new(bytes)));

fn check(choices: &mut Choices<'_>) {
    let prefix = ["file:///srv/docs/", "https://host/srv/docs/", "notes://host/srv/docs/"][choices.below(3)];
    let mut text = prefix.to_owned();
    while !choices.is_empty() {
        text += &choices.word(PIECES);
    }
    if !uri::is_under(&format!("{prefix}*"), &text) {
        return;
    }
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
