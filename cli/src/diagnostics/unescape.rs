//! Undoes one layer of escaping in free text, and remembers where each byte came from.

use std::ops::Range;

/// Text with its escapes decoded. What is not a valid escape is copied.
pub struct Unescaped {
    pub bytes: Vec<u8>,
    /// For each escape, in order: where it is in `bytes`, and where it was in the source.
    escapes: Vec<(Range<usize>, Range<usize>)>,
}

impl Unescaped {
    /// Decodes the escapes of JSON, Python and Rust. `None` if there are none.
    pub fn backslashes(source: &[u8]) -> Option<Self> {
        Unescaped::decode(source, b'\\', |rest, bytes| {
            let (character, length) = backslash_escape(rest)?;
            bytes.extend(character.encode_utf8(&mut [0; 4]).as_bytes());
            Some(length)
        })
    }

    /// Decodes the escapes of URLs. `None` if there are none.
    pub fn percents(source: &[u8]) -> Option<Self> {
        Unescaped::decode(source, b'%', |rest, bytes| {
            bytes.push(hexadecimal(rest.get(1..3)?)? as u8);
            Some(3)
        })
    }

    /// The part of the source that `range` was decoded from. It never splits an escape.
    pub fn source_of(&self, range: Range<usize>) -> Range<usize> {
        let source = |at: usize, inside_escape: fn(&Range<usize>) -> usize| {
            let before = &self.escapes[..self.escapes.partition_point(|(decoded, _)| decoded.start < at)];
            match before.last() {
                Some((decoded, source)) if at < decoded.end => inside_escape(source),
                Some((decoded, source)) => source.end + (at - decoded.end),
                None => at,
            }
        };
        source(range.start, |escape| escape.start)..source(range.end, |escape| escape.end)
    }

    /// `escape` gets the source from a `marker` on. It appends the decoded bytes and returns how many it read.
    fn decode(source: &[u8], marker: u8, escape: fn(&[u8], &mut Vec<u8>) -> Option<usize>) -> Option<Self> {
        memchr::memchr(marker, source)?;
        let (mut bytes, mut escapes, mut at) = (Vec::with_capacity(source.len()), Vec::new(), 0);
        while let Some(&byte) = source.get(at) {
            let start = bytes.len();
            match (byte == marker).then(|| escape(&source[at..], &mut bytes)).flatten() {
                Some(length) => {
                    escapes.push((start..bytes.len(), at..at + length));
                    at += length;
                }
                None => {
                    bytes.push(byte);
                    at += 1;
                }
            }
        }
        (!escapes.is_empty()).then_some(Unescaped { bytes, escapes })
    }
}

/// The character that the escape at the start of `text` stands for, and the escape's length.
fn backslash_escape(text: &[u8]) -> Option<(char, usize)> {
    let code_point = |digits: Range<usize>| char::from_u32(hexadecimal(text.get(digits)?)?);
    match *text.get(1)? {
        b'b' => Some(('\u{8}', 2)),
        b'f' => Some(('\u{c}', 2)),
        b'n' => Some(('\n', 2)),
        b'r' => Some(('\r', 2)),
        b't' => Some(('\t', 2)),
        b'x' => Some((code_point(2..4)?, 4)),
        b'U' => Some((code_point(2..10)?, 10)),
        b'u' if text.get(2) == Some(&b'{') => {
            let close = text.iter().take(10).position(|byte| *byte == b'}')?;
            Some((code_point(3..close)?, close + 1))
        }
        b'u' => code_point(2..6).map(|character| (character, 6)).or_else(|| {
            let low = text.get(6..12)?.strip_prefix(b"\\u")?;
            let pair = [hexadecimal(&text[2..6])? as u16, hexadecimal(low)? as u16];
            Some((char::decode_utf16(pair).next()?.ok()?, 12))
        }),
        symbol if symbol.is_ascii_punctuation() => Some((symbol.into(), 2)),
        _ => None,
    }
}

fn hexadecimal(digits: &[u8]) -> Option<u32> {
    digits.iter().try_fold(0, |number, digit| Some(number << 4 | char::from(*digit).to_digit(16)?))
}
