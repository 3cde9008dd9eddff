//! Standard error: errors, warnings, and what the library logs.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::fmt;
use std::io::Write;
use std::sync::{Mutex, MutexGuard, PoisonError};

use anstyle::Style;
use tracing::field::Field;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use crate::page::{DIM, RED, YELLOW};
use crate::text;

/// Shorter values, such as `1` or `debug`, are no secrets, and hiding them would garble messages.
const SHORTEST_SECRET: usize = 8;
const MOST_WARNINGS: usize = 200;

/// Longest first, since one may hold another.
static SECRETS: Mutex<Vec<String>> = Mutex::new(Vec::new());
/// The library both logs and records some warnings.
static WARNED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

pub fn error(message: &str) {
    say(RED.bold(), "error", message);
}

pub fn warning(message: &str) {
    let mut warned = locked(&WARNED);
    if warned.len() < MOST_WARNINGS && warned.insert(message.to_owned()) {
        say(YELLOW.bold(), "warning", &text::inert(message));
    }
}

/// Keeps `value` out of all later messages. A server that fails often repeats what it was given.
pub fn conceal(value: &str) {
    let mut secrets = locked(&SECRETS);
    secrets.extend(value.lines().filter(|line| line.len() >= SHORTEST_SECRET).map(text::inert));
    secrets.sort_by_key(|secret| Reverse(secret.len()));
}

/// Shows the library's warnings from now on, and if `verbose` the server's standard error.
pub fn follow_library(verbose: bool) {
    let targets = Targets::new()
        .with_target("mcp_typestate", Level::WARN)
        .with_target("mcp_typestate::stderr", if verbose { Level::DEBUG } else { Level::WARN })
        // The commands report these in their own way.
        .with_target("mcp_typestate::record", LevelFilter::OFF)
        .with_target("mcp_typestate::drift", LevelFilter::OFF);
    let _ = tracing::subscriber::set_global_default(tracing_subscriber::registry().with(targets).with(Relay));
}

struct Relay;

impl<S: Subscriber> Layer<S> for Relay {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut parts = Vec::new();
        event.record(&mut |_: &Field, value: &dyn fmt::Debug| parts.push(format!("{value:?}")));
        match *event.metadata().level() {
            Level::DEBUG => say(DIM, "server", &parts.join(": ")),
            _ => warning(&parts.join(": ")),
        }
    }
}

fn say(style: Style, label: &str, message: &str) {
    let mut message = message.split('\n').map(text::inert).collect::<Vec<_>>().join("\n");
    for secret in locked(&SECRETS).iter() {
        message = message.replace(secret, "<redacted>");
    }
    // If this fails, there is nowhere left to say so.
    let _ = writeln!(anstream::stderr().lock(), "{style}{label}:{style:#} {message}");
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
