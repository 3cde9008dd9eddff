//! Decides when a list must be read again: whether the record's copy can still be trusted for a call.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::time::Instant;

use crate::Policy;
use crate::client::request::Sender;
use crate::client::session::Session;
use crate::negotiation::{ItemKind, Message, Record, Requirement, Scope};
use crate::policy::OnNew;
use crate::sync::lock;

/// What a `ttlMs` of 0 counts as, except under [`Guard::Listing`]. Most servers send 0 by default.
const ZERO_TTL: Duration = Duration::from_secs(1);

/// The age of the lists that the record holds, and how much the connection's policy depends on them.
pub(crate) struct Freshness {
    tools: ListAge,
    prompts: ListAge,
    templates: ListAge,
    wanted: Arc<Wanted>,
    /// Whether the application pinned definitions in the policy, as a lock file does.
    has_explicit_pins: bool,
    /// Whether the policy says `OnNew::Refuse`, under which every call depends on the lists.
    refuses_new: bool,
    min_ttl: Duration,
}

/// What the record holds besides the tools. Each is switched on, for good, by the first policy or type that needs it.
#[derive(Default)]
struct Wanted {
    prompt_names: AtomicBool,
    prompt_definitions: AtomicBool,
    templates: AtomicBool,
}

/// How a call is kept from reaching a definition that has changed unannounced.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Guard {
    /// The application pinned nothing that the call depends on, so a list may be [`ZERO_TTL`] old.
    Interval,
    /// It did, so a `ttlMs` of 0 is taken literally.
    Listing,
    /// It did, and the server checks the call's digests. The list may then be [`ZERO_TTL`] old.
    Digests,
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
    pub(super) fn new(session: &Session) -> Self {
        let policy = &session.record().policy;
        let prompt_names = !policy.prompts.allows_everything() || !policy.prompts.required.is_empty();
        let freshness = Freshness {
            tools: ListAge::default(),
            prompts: ListAge::default(),
            templates: ListAge::default(),
            wanted: Arc::new(Wanted { prompt_names: prompt_names.into(), ..Wanted::default() }),
            has_explicit_pins: policy.has_pins(),
            refuses_new: policy.on_new == OnNew::Refuse,
            min_ttl: session.config.min_list_ttl,
        };
        freshness.want(policy, &[]);
        freshness
    }

    /// From now on, records the definitions of prompts and templates that `policy` or `required` pins.
    /// Returns whether that is more than before.
    pub(crate) fn want(&self, policy: &Policy, required: &[Requirement]) -> bool {
        let is_typed = |kind| required.iter().any(|need| need.kind == kind && need.definition.is_some());
        let needs = [
            (ItemKind::Prompt, &self.wanted.prompt_definitions, policy.prompt_pins.is_some()),
            (ItemKind::Template, &self.wanted.templates, policy.restricts_templates()),
        ];
        let mut is_more = false;
        for (kind, flag, is_pinned) in needs {
            // An earlier listing was not recorded with its definitions, so it does not count.
            if (is_pinned || is_typed(kind)) && !flag.swap(true, Ordering::AcqRel) {
                self.of(kind).invalidate();
                is_more = true;
            }
        }
        is_more
    }

    /// The application can pin a definition in the connection's policy, in a restriction, or in a contract's type.
    pub(crate) fn guard(&self, sender: &Sender, message: Message<'_>) -> Guard {
        let Some(kind @ (ItemKind::Tool | ItemKind::Prompt)) = message.list() else { return Guard::Interval };
        if !self.has_explicit_pins && message.pin().is_none() && !sender.scope_is(Scope::has_explicit_pins) {
            return Guard::Interval;
        }
        // `OnNew::Refuse` depends on the whole list, and digests say nothing of the other items.
        let is_enough = sender.session.digest_check.is_trusted()
            && message.called_item().is_some()
            && self.records_definitions(kind)
            && !self.refuses_new(sender);
        if is_enough { Guard::Digests } else { Guard::Listing }
    }

    /// The guard of the session's own listings, for which only the connection's policy counts.
    pub(super) fn own_guard(&self) -> Guard {
        if self.has_explicit_pins { Guard::Listing } else { Guard::Interval }
    }

    /// The list that holds the item of `message`, if it is stale under this guard.
    pub(crate) fn stale_list(&self, sender: &Sender, message: Message<'_>, guard: Guard) -> Option<ItemKind> {
        message
            .list()
            .filter(|kind| self.is_stale(*kind, guard) && self.records(*kind, &sender.session.record()))
    }

    /// The lists on which the gate's answer for `message` depends, and which the server says have changed.
    pub(crate) fn invalidated_lists(&self, sender: &Sender, message: Message<'_>) -> [Option<ItemKind>; 3] {
        let depends_on_all = || self.refuses_new(sender) && !message.is_exempt_from_refusal();
        ItemKind::LISTED.map(|kind| {
            let is_needed = self.of(kind).is_invalidated()
                && (message.list() == Some(kind) || depends_on_all())
                && self.records(kind, &sender.session.record());
            is_needed.then_some(kind)
        })
    }

    /// Whether the list is missing, invalidated or past its time to live.
    pub(super) fn is_stale(&self, kind: ItemKind, guard: Guard) -> bool {
        let zero = if guard == Guard::Listing { Duration::ZERO } else { ZERO_TTL };
        self.of(kind).is_stale(|ttl| if ttl.is_zero() { zero } else { ttl }.max(self.min_ttl))
    }

    /// Whether the record should hold this list.
    pub(super) fn records(&self, kind: ItemKind, record: &Record) -> bool {
        let names_only = kind == ItemKind::Prompt && self.wanted.prompt_names.load(Ordering::Acquire);
        (names_only || self.records_definitions(kind))
            && record.decision.effective.contains(capability_of(kind))
    }

    pub(super) fn records_definitions(&self, kind: ItemKind) -> bool {
        match kind {
            ItemKind::Tool => true,
            ItemKind::Prompt => self.wanted.prompt_definitions.load(Ordering::Acquire),
            _ => self.wanted.templates.load(Ordering::Acquire),
        }
    }

    pub(super) fn of(&self, kind: ItemKind) -> &ListAge {
        match kind {
            ItemKind::Tool => &self.tools,
            ItemKind::Prompt => &self.prompts,
            _ => &self.templates,
        }
    }

    /// For a new negotiation: it has no listings, and counts versions from the same numbers. So a change
    /// that is announced during that negotiation invalidates its listing after [`adopt`](Self::adopt).
    pub(super) fn draft(&self) -> Self {
        let [tools, prompts, templates] = ItemKind::LISTED
            .map(|kind| ListAge { version: self.of(kind).version().into(), last_listing: Mutex::default() });
        Freshness { tools, prompts, templates, wanted: Arc::clone(&self.wanted), ..*self }
    }

    /// Takes over the age of a draft's listings, when its record replaces the session's.
    pub(crate) fn adopt(&self, draft: &Freshness) {
        for kind in ItemKind::LISTED {
            *lock(&self.of(kind).last_listing) = *lock(&draft.of(kind).last_listing);
        }
    }

    fn refuses_new(&self, sender: &Sender) -> bool {
        self.refuses_new || sender.scope_is(Scope::refuses_new)
    }
}

/// The capability under which a server lists items of this kind.
pub(super) fn capability_of(kind: ItemKind) -> &'static str {
    match kind {
        ItemKind::Tool => "tools",
        ItemKind::Prompt => "prompts",
        _ => "resources",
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

    /// `lifetime` says how long a listing with a given `ttlMs` lasts.
    fn is_stale(&self, lifetime: impl Fn(Duration) -> Duration) -> bool {
        let has_expired = |(arrived, ttl): (Instant, Duration)| arrived.elapsed() >= lifetime(ttl);
        let last = *lock(&self.last_listing);
        last.is_none_or(|last| last.requested.version != self.version() || last.ttl.is_some_and(has_expired))
    }

    /// Whether the last listing was requested after `mark`, and so is as good as a new one.
    pub(super) fn was_listed_since(&self, mark: Mark) -> bool {
        lock(&self.last_listing)
            .is_some_and(|last| last.requested.at > mark.at && last.requested.version >= mark.version)
    }
}
