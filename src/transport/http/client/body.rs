//! The body of a response, decompressed, and judged by its first bytes where its headers are wrong.

use std::io::Write;

use bytes::{Buf, Bytes};
use flate2::write::MultiGzDecoder;
use http::header::CONTENT_ENCODING;
use reqwest::Response;

use crate::error::{Error, HttpFailure};
use crate::text::Escaped;
use crate::transport::http::headers::{EVENT_STREAM, has_media_type};

/// The first byte of gzip data. Neither JSON nor an event stream can begin with it.
const GZIP_START: u8 = 0x1f;
/// How an event stream can begin.
const FIELDS: [&[u8]; 5] = [b"data:", b"event:", b"id:", b"retry:", b":"];
/// How much of a body is looked at to tell what it is.
const SNIFFED_BYTES: usize = 64;

pub(super) struct Body {
    response: Response,
    encoding: Encoding,
    /// Decoded bytes that were read to tell what the body is, and are still to be returned.
    sniffed: Bytes,
}

enum Encoding {
    /// No byte has arrived yet.
    Unknown,
    Identity,
    /// reqwest's own decompression is not used. Its feature would change every other reqwest client in
    /// the program, and it believes a `Content-Encoding` that a proxy has left on a decoded body.
    Gzip {
        decoder: Box<MultiGzDecoder<Vec<u8>>>,
        unread: Bytes,
    },
}

impl Body {
    pub(super) fn new(response: Response) -> Self {
        Body { response, encoding: Encoding::Unknown, sniffed: Bytes::new() }
    }

    /// Whether it is labelled as an event stream, or begins like one.
    pub(super) async fn is_event_stream(&mut self) -> Result<bool, Error> {
        if has_media_type(self.response.headers(), EVENT_STREAM) {
            return Ok(true);
        }
        loop {
            let start = trim_start(&self.sniffed);
            let is_undecided =
                FIELDS.iter().any(|field| field.len() > start.len() && field.starts_with(start));
            if !is_undecided || self.sniffed.len() > SNIFFED_BYTES {
                return Ok(FIELDS.iter().any(|field| start.starts_with(field)));
            }
            match self.decode().await? {
                Some(chunk) if self.sniffed.is_empty() => self.sniffed = chunk,
                Some(chunk) => self.sniffed = [&self.sniffed[..], &chunk].concat().into(),
                None => return Ok(false),
            }
        }
    }

    /// The whole body, which is given up as soon as it is known to be longer than `max_bytes`.
    pub(super) async fn read_all(&mut self, max_bytes: usize) -> Result<Vec<u8>, Error> {
        let too_large = || Error::LimitExceeded { limit: "message_bytes", most: max_bytes };
        if self.response.content_length().is_some_and(|length| length > max_bytes as u64) {
            return Err(too_large());
        }
        let mut body = Vec::new();
        while let Some(chunk) = self.chunk().await? {
            if body.len() + chunk.len() > max_bytes {
                return Err(too_large());
            }
            body.extend_from_slice(&chunk);
        }
        Ok(body)
    }

    /// The next decoded bytes. Nothing is lost if the future is dropped.
    pub(super) async fn chunk(&mut self) -> Result<Option<Bytes>, Error> {
        if self.sniffed.is_empty() {
            self.decode().await
        } else {
            Ok(Some(std::mem::take(&mut self.sniffed)))
        }
    }

    async fn decode(&mut self) -> Result<Option<Bytes>, Error> {
        loop {
            if let Encoding::Gzip { decoder, unread } = &mut self.encoding
                && !unread.is_empty()
            {
                // Little input can make much output, so other tasks get their turn.
                tokio::task::yield_now().await;
                // One `write` stops when the decoder's buffer is full, which bounds the size of a chunk.
                let used = decoder.write(unread).map_err(damaged_gzip)?;
                decoder.flush().map_err(damaged_gzip)?;
                unread.advance(used);
                return match std::mem::take(decoder.get_mut()) {
                    decoded if decoded.is_empty() && used == 0 => {
                        Err(damaged_gzip("it goes on after its end"))
                    }
                    decoded => Ok(Some(decoded.into())),
                };
            }
            match (self.response.chunk().await.map_err(HttpFailure::disconnected)?, &mut self.encoding) {
                (Some(chunk), _) if chunk.is_empty() => {}
                (Some(chunk), Encoding::Gzip { unread, .. }) => *unread = chunk,
                (Some(unread), Encoding::Unknown) if unread[0] == GZIP_START => {
                    self.encoding =
                        Encoding::Gzip { decoder: Box::new(MultiGzDecoder::new(Vec::new())), unread };
                }
                (Some(chunk), Encoding::Unknown) => {
                    self.check_encoding(&chunk)?;
                    self.encoding = Encoding::Identity;
                    return Ok(Some(chunk));
                }
                (None, Encoding::Gzip { decoder, .. }) => {
                    let cut_off = |error| HttpFailure::Disconnected(format!("gzip: {error}")).into();
                    return decoder.try_finish().map(|()| None).map_err(cut_off);
                }
                (chunk, _) => return Ok(chunk),
            }
        }
    }

    /// Fails if the response names an encoding, and `start` is indeed not text.
    fn check_encoding(&self, start: &[u8]) -> Result<(), Error> {
        let Some(name) = self.response.headers().get(CONTENT_ENCODING) else { return Ok(()) };
        let start = start.get(..SNIFFED_BYTES).unwrap_or(start);
        let is_binary = str::from_utf8(start).is_err_and(|error| error.error_len().is_some())
            || start.iter().any(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace());
        if !is_binary {
            return Ok(());
        }
        Err(Error::invalid_reply(format_args!(
            "it has `Content-Encoding: {}`, and only gzip can be read; have the server and any proxy obey `Accept-Encoding: identity`",
            Escaped::new(&String::from_utf8_lossy(name.as_bytes()))
        )))
    }
}

/// Skips spaces, line ends and the bytes of a byte order mark, which may itself arrive in pieces.
pub(super) fn trim_start(bytes: &[u8]) -> &[u8] {
    let is_skipped = |byte: &&u8| byte.is_ascii_whitespace() || "\u{feff}".as_bytes().contains(byte);
    &bytes[bytes.iter().take_while(is_skipped).count()..]
}

fn damaged_gzip(cause: impl std::fmt::Display) -> Error {
    Error::invalid_reply(format_args!("its gzip data is damaged: {cause}"))
}
