//! Reads a text file that a user has written.

use std::io::{self, Read};

const MAX_BYTES: u64 = 256 << 20;

/// All of `source`, without a byte order mark. It must be UTF-8, and at most 256 MiB.
pub fn read(source: impl Read) -> io::Result<String> {
    let mut bytes = Vec::new();
    if source.take(MAX_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_BYTES {
        let limit = MAX_BYTES >> 20;
        return Err(io::Error::other(format!("it is larger than {limit} MiB; pass the part that matters")));
    }
    let mut text = String::from_utf8(bytes)
        .ok()
        // UTF-16 that holds only ASCII is valid UTF-8, with a zero byte beside each character.
        .filter(|text| !text.chars().take(2).any(|c| c == '\0'))
        .ok_or_else(|| io::Error::other("it is not UTF-8 text; save it as UTF-8"))?;
    text.drain(..text.len() - text.trim_start_matches('\u{feff}').len());
    Ok(text)
}
