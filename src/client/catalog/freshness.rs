//! Decides when a list must be read again: whether the record's copy can still be trusted for a call.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use tokio::time::Instant;

use crate::Policy;
use crate::client::request::Sender;
use crate::negotiation::{ItemKind, Message, Record, Scope};
use crate::policy::OnNew;
use crate::sync::lock;

/// What a `ttlMs` of 0 counts as, unless definitions are pinned. Most servers send 0 by default.
const MIN_TTL: Duration = Duration::from_secs(1);

/// The lists that the record holds.
pub(super) const KINDS: [ItemKind; 2] = [ItemKind::Tool, ItemKind::Prompt];

/// The age of the lists of tools and prompts, and how much the connection's policy depends on them.
pub(crate) struct Freshness {
    tools: ListAge,
    prompts: ListAge,
    /// Whether the application pinned definitions in the policy, as a lock file does.
    has_explicit_pins: bool,
    /// Whether the policy has a list of prompts. Otherwise prompts are not recorded.
    records_prompts: bool,
    /// Whether the policy says `OnNew::Refuse`, under which every call depends on the lists.
    refuses_new: bool,
}

/// The age of one list.
#[derive(Default)]
pub(super) struct ListAge {
    /// Counts the signs that the list has changed, such as `list_changed` notifications.
    version: AtomicU64,
    last_listing: Mutex<Option<LastListing>>,
}

/// A moment, with the list's version at that moment.
#[derive(Clone, Copy)]
pub(super) struct Mark {
    at: Instant,
    version: u64,
}

#[derive(Clone, Copy)]
struct LastListing {
    requested: Mark,
    /// When it arrived, and its `ttlMs`, if it had one.
    ttl: Option<(Instant, Duration)>,
}

impl Freshness {
    pub(super) fn new(policy: &Policy) -> Self {
        Freshness {
            tools: ListAge::default(),
            prompts: ListAge::default(),
            has_explicit_pins: !policy.pins.is_empty(),
            records_prompts: !policy.prompts.allows_everything() || !policy.prompts.required.is_empty(),
            refuses_new: policy.on_new == OnNew::Refuse,
        }
    }

    /// The list that holds the item of `message`, if it is stale for this sender.
    pub(crate) fn stale_list(&self, sender: &Sender, message: Message<'_>) -> Option<ItemKind> {
        let (kind, honours_zero_ttl) = (message.list()?, self.honours_zero_ttl(Some((sender, message))));
        (self.of(kind).is_stale(honours_zero_ttl) && self.records(kind, &sender.session.record()))
            .then_some(kind)
    }

    /// The lists on which the gate's answer for `message` depends, and which the server says have changed.
    pub(crate) fn invalidated_lists(&self, sender: &Sender, message: Message<'_>) -> [Option<ItemKind>; 2] {
        let depends_on_all =
            || (self.refuses_new || sender.scope_is(Scope::refuses_new)) && !message.is_exempt_from_refusal();
        KINDS.map(|kind| {
            let is_needed = self.of(kind).is_invalidated()
                && (message.list() == Some(kind) || depends_on_all())
                && self.records(kind, &sender.session.record());
            is_needed.then_some(kind)
        })
    }

    /// Whether the application pinned a definition that a call is held to: in the connection's policy,
    /// in a restriction, or in a contract's type. Then a `ttlMs` of 0 is taken literally. Without a
    /// call, only the connection's policy counts.
    pub(super) fn honours_zero_ttl(&self, call: Option<(&Sender, Message<'_>)>) -> bool {
        self.has_explicit_pins
            || call.is_some_and(|(sender, message)| {
                matches!(message, Message::Tool { pin: Some(_), .. })
                    || sender.scope_is(Scope::has_explicit_pins)
            })
    }

    /// Whether the record should hold this list.
    pub(super) fn records(&self, kind: ItemKind, record: &Record) -> bool {
        match kind {
            ItemKind::Tool => record.decision.effective.contains("tools"),
            _ => self.records_prompts && record.decision.effective.contains("prompts"),
        }
    }

    pub(super) fn of(&self, kind: ItemKind) -> &ListAge {
        if kind == ItemKind::Tool { &self.tools } else { &self.prompts }
    }

    /// For a new negotiation: it has no listings, and counts versions from the same numbers. So a change
    /// that is announced during that negotiation invalidates its listing after [`adopt`](Self::adopt).
    pub(super) fn draft(&self) -> Self {
        let draft = |age: &ListAge| ListAge { version: age.version().into(), last_listing: Mutex::default() };
        Freshness { tools: draft(&self.tools), prompts: draft(&self.prompts), ..*self }
    }

    /// Takes over the age of a draft's listings, when its record replaces the session's.
    pub(crate) fn adopt(&self, draft: &Freshness) {
        for kind in KINDS {
            *lock(&self.of(kind).last_listing) = *lock(&draft.of(kind).last_listing);
        }
    }
}

impl ListAge {
    pub(super) fn now(&self) -> Mark {
        Mark { at: Instant::now(), version: self.version() }
    }

    pub(super) fn version(&self) -> u64 {
        self.version.load(Ordering::Acquire)
    }

    pub(super) fn invalidate(&self) {
        self.version.fetch_add(1, Ordering::AcqRel);
    }

    /// Notes a listing that has just arrived.
    pub(super) fn set_listed(&self, requested: Mark, ttl: Option<Duration>) {
        *lock(&self.last_listing) =
            Some(LastListing { requested, ttl: ttl.map(|ttl| (Instant::now(), ttl)) });
    }

    pub(super) fn has_been_listed(&self) -> bool {
        lock(&self.last_listing).is_some()
    }

    /// Whether the list was invalidated after the last listing was requested.
    fn is_invalidated(&self) -> bool {
        let version = self.version();
        version > 0 && lock(&self.last_listing).is_none_or(|last| last.requested.version != version)
    }

    /// Whether the list is missing, invalidated or past its `ttlMs`. Unless the caller
    /// `honours_zero_ttl`, a `ttlMs` of 0 counts as [`MIN_TTL`].
    pub(super) fn is_stale(&self, honours_zero_ttl: bool) -> bool {
        let has_expired = |(arrived, ttl): (Instant, Duration)| {
            arrived.elapsed() >= if ttl.is_zero() && !honours_zero_ttl { MIN_TTL } else { ttl }
        };
        let last = *lock(&self.last_listing);
        last.is_none_or(|last| last.requested.version != self.version() || last.ttl.is_some_and(has_expired))
    }

    /// Whether the last listing was requested after `mark`, and so is as good as a new one.
    pub(super) fn was_listed_since(&self, mark: Mark) -> bool {
        lock(&self.last_listing)
            .is_some_and(|last| last.requested.at > mark.at && last.requested.version >= mark.version)
    }
}
