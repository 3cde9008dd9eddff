//! Newline-delimited JSON: reads and writes one message per line.

use std::io;
use std::sync::Arc;

use serde::de::IgnoredAny;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::stream::{ReadHalf, WriteHalf};
use crate::connection::{MessageHandler, Messages, Outbox, Peer, ReadError, Reader};
use crate::json::Skimmer;

/// The buffer has at least this much free space for each read.
const READ_BYTES: usize = 16 << 10;

/// A line past the limit, which is scanned for its id and not kept.
#[derive(Default)]
struct Oversized {
    skimmer: Skimmer,
    rejected: bool,
}

/// Passes each line on as a message, until the input ends.
pub(super) async fn read_lines(
    mut input: ReadHalf,
    peer: &Arc<Peer>,
    handler: &dyn MessageHandler,
) -> io::Result<()> {
    let reader = Reader { peer, handler, outbox: &peer.outbox };
    let max_bytes = peer.limits.message_bytes;
    let mut buffer = Vec::new();
    let mut oversized = None;
    loop {
        let mut scanned = buffer.len();
        buffer.reserve(READ_BYTES);
        let room = max_bytes.saturating_sub(scanned).saturating_add(READ_BYTES) as u64;
        let at_end = (&mut input).take(room).read_buf(&mut buffer).await? == 0;
        if at_end {
            // The last line counts even without its newline, unless the peer ended in the middle of it.
            if serde_json::from_slice::<IgnoredAny>(&buffer).is_err_and(|error| error.is_eof())
                && oversized.is_none()
            {
                return Ok(());
            }
            buffer.push(b'\n');
        }
        let mut start = 0;
        while let Some(found) = memchr::memchr(b'\n', &buffer[scanned..]) {
            let line = &buffer[start..scanned + found];
            if line.len() > max_bytes || oversized.is_some() {
                oversized.take().unwrap_or_else(Oversized::default).feed(line, true, &reader).await;
            } else {
                reader.receive(line).await;
            }
            scanned += found + 1;
            start = scanned;
            // One read can hold thousands of lines, so a flood of them would starve the other connections.
            tokio::task::coop::consume_budget().await;
        }
        if at_end {
            return Ok(());
        }
        buffer.drain(..start);
        if buffer.len() > max_bytes || oversized.is_some() {
            oversized.get_or_insert_default().feed(&buffer, false, &reader).await;
            buffer.clear();
        }
        if buffer.is_empty() {
            buffer.shrink_to(peer.limits.queued_bytes);
        }
    }
}

impl Oversized {
    async fn feed(&mut self, bytes: &[u8], is_last: bool, reader: &Reader<'_>) {
        if self.rejected {
            return;
        }
        self.skimmer.feed(bytes);
        if is_last || self.skimmer.is_done() {
            self.rejected = true;
            reader.reject(&self.skimmer, bytes, &ReadError::TooLarge).await;
        }
    }
}

/// Writes the queued messages, all at once each time, until the outbox is closed.
pub(super) async fn write_lines(mut writer: WriteHalf, outbox: Outbox) -> io::Result<()> {
    outbox.discard_kinds();
    let mut messages = Messages::default();
    while outbox.take(&mut messages).await {
        writer.write_all(messages.lines()).await?;
        writer.flush().await?;
    }
    writer.shutdown().await
}
