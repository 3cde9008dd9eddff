//! One message per line.

use std::io;
use std::sync::Arc;

use serde::de::IgnoredAny;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::stream::{Reader, Writer};
use crate::connection::{Fault, Outbox, Peer, Receiver, Skim};

/// The least room that a read is given.
const READ_BYTES: usize = 16 << 10;

/// A line past the limit, which is scanned for its id and not kept.
#[derive(Default)]
struct Oversized {
    skim: Skim,
    rejected: bool,
}

/// Hands each line to `peer`, until the input ends.
pub(super) async fn read_lines(
    mut reader: Reader,
    peer: &Arc<Peer>,
    receiver: &impl Receiver,
) -> io::Result<()> {
    let most = peer.limits.message_bytes;
    let mut buffer = Vec::new();
    let mut oversized = None;
    loop {
        let mut scanned = buffer.len();
        buffer.reserve(READ_BYTES);
        let room = most.saturating_sub(scanned).saturating_add(READ_BYTES) as u64;
        let at_end = (&mut reader).take(room).read_buf(&mut buffer).await? == 0;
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
            if line.len() > most || oversized.is_some() {
                oversized.take().unwrap_or_else(Oversized::default).feed(line, true, peer).await;
            } else {
                peer.receive(line, receiver, &peer.outbox).await;
            }
            scanned += found + 1;
            start = scanned;
        }
        if at_end {
            return Ok(());
        }
        buffer.drain(..start);
        if buffer.len() > most || oversized.is_some() {
            oversized.get_or_insert_default().feed(&buffer, false, peer).await;
            buffer.clear();
        }
        if buffer.is_empty() {
            buffer.shrink_to(peer.limits.queued_bytes);
        }
    }
}

impl Oversized {
    async fn feed(&mut self, bytes: &[u8], is_last: bool, peer: &Peer) {
        if self.rejected {
            return;
        }
        self.skim.feed(bytes);
        if is_last || self.skim.is_settled() {
            self.rejected = true;
            peer.reject(&self.skim, bytes, &Fault::TooLarge, &peer.outbox).await;
        }
    }
}

/// Writes all that is queued with one call each time, until the outbox is closed.
pub(super) async fn write_lines(mut writer: Writer, outbox: &Outbox) -> io::Result<()> {
    let mut batch = Vec::new();
    while outbox.take(&mut batch).await {
        writer.write_all(&batch).await?;
        writer.flush().await?;
    }
    writer.shutdown().await
}
