//! Writes to standard error from a thread of its own. A write blocks while nobody reads the pipe, and on
//! the runtime's thread that would also stop timeouts and the handling of signals.

use std::io::{self, Write};
use std::sync::{Condvar, LazyLock, Mutex, PoisonError};
use std::time::{Duration, Instant};
use std::{mem, thread};

use anstream::{AutoStream, ColorChoice};
use anstyle::Style;

use super::lock;

/// Past this much unread text, the server's lines are dropped. Our own messages never are.
const MAX_PENDING_BYTES: usize = 8 << 20;
/// The size of one write, and so the step in which a reader's progress is noticed.
const CHUNK_BYTES: usize = 4096;

static QUEUE: Mutex<Queue> =
    Mutex::new(Queue { pending: String::new(), dropped_lines: 0, writing_since: None });
/// Notified when there is text to write, and when it has been written.
static CHANGED: Condvar = Condvar::new();

struct Queue {
    pending: String,
    /// The lines that were dropped after the end of `pending`.
    dropped_lines: u64,
    /// When the current write began. `None` while the writer is idle.
    writing_since: Option<Instant>,
}

impl Queue {
    fn report_dropped_lines(&mut self) {
        if let count @ 1.. = mem::take(&mut self.dropped_lines) {
            self.pending +=
                &format!("warning: {count} of the server's lines were not read in time, and are left out\n");
        }
    }
}

/// Queues `text`, and returns at once.
pub fn write(text: &str) {
    static HAS_WRITER: LazyLock<bool> = LazyLock::new(|| thread::Builder::new().spawn(run_writer).is_ok());
    if !*HAS_WRITER {
        let _ = anstream::stderr().write_all(text.as_bytes());
        return;
    }
    let mut queue = lock(&QUEUE);
    queue.report_dropped_lines();
    queue.pending += text;
    CHANGED.notify_all();
}

/// If the queue is full, counts one of the server's lines as dropped and returns true.
pub fn drop_line_if_full() -> bool {
    let mut queue = lock(&QUEUE);
    let is_full = queue.pending.len() >= MAX_PENDING_BYTES;
    queue.dropped_lines += u64::from(is_full);
    is_full
}

/// Waits until all queued text is written, or until the reader has taken nothing for `stall_limit`.
pub fn flush(stall_limit: Duration) {
    let mut queue = lock(&QUEUE);
    while !queue.pending.is_empty() || queue.writing_since.is_some() {
        let stalled = queue.writing_since.map_or(Duration::ZERO, |since| since.elapsed());
        let Some(left) = stall_limit.checked_sub(stalled) else { return };
        queue = CHANGED.wait_timeout(queue, left).unwrap_or_else(PoisonError::into_inner).0;
    }
}

/// `style`, or none if standard error takes no colour. Stripping it later would split each line into
/// several writes.
pub fn if_coloured(style: Style) -> Style {
    static CHOICE: LazyLock<ColorChoice> = LazyLock::new(|| AutoStream::choice(&io::stderr()));
    if *CHOICE == ColorChoice::Never { Style::new() } else { style }
}

fn run_writer() {
    let mut stderr = anstream::stderr();
    loop {
        let text = {
            let mut queue = lock(&QUEUE);
            queue.writing_since = None;
            CHANGED.notify_all();
            let waited = CHANGED.wait_while(queue, |queue| queue.pending.is_empty());
            let mut queue = waited.unwrap_or_else(PoisonError::into_inner);
            queue.writing_since = Some(Instant::now());
            queue.report_dropped_lines();
            mem::take(&mut queue.pending)
        };
        for chunk in text.as_bytes().chunks(CHUNK_BYTES) {
            // If this fails, there is nowhere left to say so.
            let _ = stderr.write_all(chunk);
            lock(&QUEUE).writing_since = Some(Instant::now());
        }
    }
}
