//! What a session knows about the digest check: whether the server makes it, and which definitions its
//! replicas have.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde::{Serialize, Serializer};
use tokio::time::Instant;

use crate::negotiation::{Gate, ItemKind, Message, Record};
use crate::policy::{Definition, Digest};
use crate::sync::lock;

/// How long we go on listing before each call, after a reply that did not confirm the check.
const DISTRUST: Duration = Duration::from_secs(60);

/// How many definitions of one item are remembered, and for how long after a replica last sent one.
const MAX_VERSIONS: usize = 4;
const VERSION_MEMORY: Duration = Duration::from_secs(300);

/// A call reads only the flags, unless the server's replicas differ.
#[derive(Default)]
pub(crate) struct DigestCheck {
    /// Whether any listing has announced the check, so that calls carry digests.
    is_offered: AtomicBool,
    /// Whether the check stands in for listing before each call.
    is_trusted: AtomicBool,
    has_versions: AtomicBool,
    history: Mutex<History>,
}

#[derive(Default)]
struct History {
    last_unconfirmed: Option<Instant>,
    is_disabled: bool,
    /// The definitions that replicas had, newest first, and when one was last added.
    versions: HashMap<(ItemKind, String), (Vec<Definition>, Instant)>,
}

/// The digests that one call accepts. It serializes as an array.
pub(crate) struct Digests {
    listed: Digest,
    others: Vec<Digest>,
}

impl DigestCheck {
    pub(crate) fn is_trusted(&self) -> bool {
        self.is_trusted.load(Ordering::Acquire)
    }

    /// For a call that the gate has permitted: the listed definition, and those of other replicas that the
    /// gate would permit it under too. `None` if the call is to carry no digests.
    pub(crate) fn digests(&self, gate: Gate<'_>, record: &Record, message: Message<'_>) -> Option<Digests> {
        let (kind, name) = message.called_item().filter(|_| self.is_offered.load(Ordering::Acquire))?;
        let mut digests =
            Digests { listed: record.listed.definition(kind, name)?.digest, others: Vec::new() };
        if self.has_versions.load(Ordering::Acquire) {
            let versions =
                lock(&self.history).versions.get(&(kind, name.to_owned())).map(|(all, _)| all.clone());
            let pins = gate.effective().pins(kind, name, message.pin().map(|pin| pin.definition()));
            let others = versions.into_iter().flatten().filter(|other| other.digest != digests.listed);
            digests.others =
                others.filter(|other| pins.check(other).is_ok()).map(|other| other.digest).collect();
        }
        Some(digests)
    }

    /// Notes a page of tools or prompts, and whether it announced the check.
    pub(crate) fn note_listing(&self, is_announced: bool) {
        let mut history = lock(&self.history);
        let is_usable = is_announced && !history.is_disabled;
        let is_distrusted = history.last_unconfirmed.is_some_and(|at| at.elapsed() < DISTRUST);
        self.is_offered.fetch_or(is_usable, Ordering::AcqRel);
        self.is_trusted.store(is_usable && !is_distrusted, Ordering::Release);
        history.versions.retain(|_, (_, added)| added.elapsed() < VERSION_MEMORY);
        self.has_versions.store(!history.versions.is_empty(), Ordering::Release);
    }

    /// A result did not confirm the check, so some replica does not make it.
    pub(crate) fn note_unconfirmed(&self) {
        let mut history = lock(&self.history);
        history.last_unconfirmed = Some(Instant::now());
        self.is_trusted.store(false, Ordering::Release);
    }

    /// An error cannot confirm the check. So the next call lists, and that listing decides.
    pub(crate) fn note_error(&self) {
        self.is_trusted.store(false, Ordering::Release);
    }

    /// Remembers definitions that the replicas have of one item, so that the next call can go to any of them.
    pub(crate) fn note_versions(&self, kind: ItemKind, name: &str, seen: [&Definition; 2]) {
        let mut history = lock(&self.history);
        let (all, added) =
            history.versions.entry((kind, name.to_owned())).or_insert((Vec::new(), Instant::now()));
        for definition in seen {
            all.retain(|other| other != definition);
            all.insert(0, definition.clone());
        }
        all.truncate(MAX_VERSIONS);
        *added = Instant::now();
        self.has_versions.store(true, Ordering::Release);
    }

    /// The server computes digests otherwise than we do, so no call would ever match.
    pub(crate) fn disable(&self) {
        let mut history = lock(&self.history);
        history.is_disabled = true;
        self.is_offered.store(false, Ordering::Release);
        self.is_trusted.store(false, Ordering::Release);
    }
}

impl Serialize for Digests {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(std::iter::once(&self.listed).chain(&self.others))
    }
}
