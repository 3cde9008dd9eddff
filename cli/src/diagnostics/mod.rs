//! Standard error: errors, warnings, and what the library logs. All of it is redacted and escaped.

mod redactor;
mod secrets;
mod stderr;
mod unescape;

use std::collections::BTreeSet;
use std::fmt;
use std::sync::{Mutex, MutexGuard, PoisonError};

use anstyle::Style;
use tracing::field::Field;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

pub use secrets::names_secret;
pub use stderr::flush;

use crate::config::Entry;
use crate::page::{DIM, RED, YELLOW};
use crate::text;
use redactor::Redactor;

const MAX_WARNINGS: usize = 200;

static REDACTOR: Mutex<Redactor> = Mutex::new(Redactor::new());
/// The warnings that have been shown. The library both logs and records some, and each is shown once.
static WARNINGS: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

tokio::task_local! {
    /// The name of the server that is being worked on, if there are several.
    static SERVER: String;
}

/// Puts a server's `name` before each warning of `work`.
pub async fn about_server<T>(name: &str, work: impl Future<Output = T>) -> T {
    SERVER.scope(name.to_owned(), work).await
}

/// As [`about_server`], for work that does not wait.
pub fn about_server_now<T>(name: &str, work: impl FnOnce() -> T) -> T {
    SERVER.sync_scope(name.to_owned(), work)
}

pub fn error(message: &str) {
    print(RED.bold(), "error", &printable_lines(message));
}

/// Something that has happened while the proxy runs. It is dropped while standard error's queue is full.
pub fn note(message: &str) {
    if !stderr::drop_line_if_full() {
        print(DIM, "note", &printable_lines(message));
    }
}

/// As [`note`], for an item that the proxy withholds. The caller has redacted and escaped `command`.
pub fn withheld(message: &str, command: Option<&str>) {
    if !stderr::drop_line_if_full() {
        let remedy = command.map(|command| format!("\n  After review, approve it with: {command}"));
        print(YELLOW.bold(), "withheld", &(printable_lines(message) + &remedy.unwrap_or_default()));
    }
}

pub fn warning(message: &str) {
    let message = SERVER.try_with(|name| format!("{name}: {message}")).unwrap_or_else(|_| message.to_owned());
    let mut shown = lock(&WARNINGS);
    if shown.len() < MAX_WARNINGS && shown.insert(message.clone()) {
        print(YELLOW.bold(), "warning", &text::escaped(&redact(&message)));
    }
}

/// Lets warnings be shown again, also past their limit, for a command that runs for long.
pub fn forget_warnings() {
    lock(&WARNINGS).clear();
}

/// A line that GitHub Actions is meant to obey. The caller has redacted and escaped what it quotes.
pub fn workflow_command(line: &str) {
    stderr::write(&format!("{line}\n"));
}

/// Redacts the secrets of `entry` from all later messages. A server that fails often repeats them.
pub fn hide_secrets_of(entry: &Entry) {
    let mut redactor = lock(&REDACTOR);
    secrets::of(entry).iter().for_each(|secret| redactor.add(secret));
}

/// `text` with `<redacted>` in place of each known secret.
pub fn redact(text: &str) -> String {
    lock(&REDACTOR).redact(text)
}

/// As [`redact`], for text that has not been cut, and so has no part of a secret at its ends.
pub fn redact_word(word: &str) -> String {
    let redacted = redact(&format!(" {word} "));
    redacted.strip_prefix(' ').and_then(|rest| rest.strip_suffix(' ')).unwrap_or("<redacted>").to_owned()
}

/// Shows the library's warnings from now on, and if `verbose` the server's standard error.
pub fn follow_library(verbose: bool) {
    let targets = Targets::new()
        .with_target("mcp_typestate", Level::WARN)
        .with_target("mcp_typestate::stderr", if verbose { Level::DEBUG } else { Level::WARN })
        // The commands report these in their own way.
        .with_target("mcp_typestate::record", LevelFilter::OFF)
        .with_target("mcp_typestate::restart", LevelFilter::OFF)
        .with_target("mcp_typestate::drift", LevelFilter::OFF);
    let _ = tracing::subscriber::set_global_default(tracing_subscriber::registry().with(targets).with(Relay));
}

/// Prints the library's `tracing` events.
struct Relay;

impl<S: Subscriber> Layer<S> for Relay {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let message = || {
            let mut parts = Vec::new();
            event.record(&mut |_: &Field, value: &dyn fmt::Debug| parts.push(format!("{value:?}")));
            parts.join(": ")
        };
        match *event.metadata().level() {
            Level::DEBUG if stderr::drop_line_if_full() => {}
            Level::DEBUG => print(DIM, "server", &text::escaped(&redact(&message()))),
            _ => warning(&message()),
        }
    }
}

fn printable_lines(message: &str) -> String {
    redact(message).split('\n').map(text::escaped).collect::<Vec<_>>().join("\n")
}

fn print(style: Style, label: &str, message: &str) {
    let style = stderr::if_coloured(style);
    stderr::write(&format!("{style}{label}:{style:#} {message}\n"));
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
