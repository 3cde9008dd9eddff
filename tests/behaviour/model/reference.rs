//! The reference model: what each handle may send, written without any of the library's own logic.

use std::collections::{BTreeMap, BTreeSet};

use mcp_typestate::revision::Revision;

/// Each listed tool, with the version of its definition.
pub type Listing = BTreeMap<&'static str, usize>;

/// A policy. `None` allows everything of that kind.
#[derive(Debug, Clone, Default)]
pub struct Rules {
    pub capabilities: Option<Vec<&'static str>>,
    pub tools: Option<BTreeSet<&'static str>>,
    pub prompts: Option<Vec<&'static str>>,
    /// Whether resources are limited to `file:///docs/*`.
    pub only_docs: bool,
    pub revision: Option<Revision>,
    pub pins: Listing,
}

/// What limits one handle, besides the connection's policy.
#[derive(Debug, Clone, Default)]
pub struct Limits {
    pub restrictions: Vec<Rules>,
    /// The revision in its type, if that is a pin.
    pub revision: Option<Revision>,
    /// Whether the application pinned a definition for it.
    pub is_strict: bool,
}

#[derive(Debug, Clone, Copy)]
pub enum Call {
    Tool(&'static str),
    Prompt(&'static str),
    Read(&'static str),
    Subscribe(&'static str),
    /// Completes `{path}` in `file:///{path}`.
    Complete(&'static str),
    SetLevel,
    Ping,
    GetTask,
    ExtensionRequest,
    ExtensionNotification,
    Unknown,
}

#[derive(Debug)]
pub struct Model {
    pub revision: Revision,
    pub advertised: Vec<&'static str>,
    /// The tools as the client last saw them.
    pub seen: Listing,
    pub policy: Rules,
    /// What the approver answers. `None` if there is no approver.
    pub approves: Option<bool>,
    pub declined: BTreeSet<&'static str>,
    pub refused_changes: BTreeSet<(&'static str, usize)>,
    pub handles: Vec<Limits>,
}

impl Rules {
    fn allows_tool(&self, name: &str) -> bool {
        self.tools.as_ref().is_none_or(|names| names.contains(name))
    }

    /// A tool that is allowed by name is held to the first definition that is seen.
    fn pin_named(&mut self, seen: &Listing) {
        for (name, version) in
            seen.iter().filter(|(name, _)| self.tools.iter().any(|names| names.contains(*name)))
        {
            self.pins.entry(name).or_insert(*version);
        }
    }

    fn inherit_pins(&mut self, other: &Rules) {
        for (name, version) in &other.pins {
            if self.allows_tool(name) {
                self.pins.entry(name).or_insert(*version);
            }
        }
    }

    fn restricts_nothing(&self) -> bool {
        self.capabilities.is_none()
            && self.tools.is_none()
            && self.prompts.is_none()
            && !self.only_docs
            && self.pins.is_empty()
    }
}

impl Model {
    /// The client has been sent this listing.
    pub fn see(&mut self, listing: Listing) {
        self.seen = listing;
        self.policy.pin_named(&self.seen);
        self.hold_restricted_handles();
        let Some(approves) = self.approves else { return };
        for (&name, &version) in &self.seen {
            let is_new = !self.policy.allows_tool(name) && !self.declined.contains(name);
            let is_changed = self.policy.pins.get(name).is_some_and(|pin| *pin != version)
                && !self.refused_changes.contains(&(name, version));
            if approves && (is_new || is_changed) {
                self.policy.tools.iter_mut().for_each(|names| _ = names.insert(name));
                self.policy.pins.insert(name, version);
            } else if is_new {
                self.declined.insert(name);
            } else if is_changed {
                self.refused_changes.insert((name, version));
            }
        }
        self.hold_restricted_handles();
    }

    /// Adds the handle that `restrict` makes of `parent`, if it makes one.
    pub fn restrict(&mut self, parent: usize, mut rules: Rules) -> bool {
        let mut limits = self.handles[parent].clone();
        limits.is_strict |= !rules.pins.is_empty();
        limits.restrictions.iter().for_each(|earlier| rules.inherit_pins(earlier));
        limits.restrictions.push(rules);
        self.add(limits)
    }

    /// Adds the handle that `try_revision` makes of `parent`, if it makes one.
    pub fn pin_revision(&mut self, parent: usize, revision: Option<Revision>) -> bool {
        self.add(Limits { revision, ..self.handles[parent].clone() })
    }

    fn add(&mut self, limits: Limits) -> bool {
        self.handles.push(limits);
        self.hold_restricted_handles();
        let holds = self.accepts_revision(self.handles.len() - 1);
        if !holds {
            self.handles.pop();
        }
        holds
    }

    fn hold_restricted_handles(&mut self) {
        for rules in self.handles.iter_mut().flat_map(|limits| &mut limits.restrictions) {
            rules.inherit_pins(&self.policy);
            rules.pin_named(&self.seen);
        }
    }

    fn rules(&self, handle: usize) -> impl Iterator<Item = &Rules> {
        [&self.policy].into_iter().chain(&self.handles[handle].restrictions)
    }

    fn accepts_revision(&self, handle: usize) -> bool {
        let pins = self.rules(handle).map(|rules| rules.revision).chain([self.handles[handle].revision]);
        pins.flatten().all(|pin| pin == self.revision)
    }

    pub fn has(&self, handle: usize, capability: &str) -> bool {
        // A path implies its parents.
        let includes = |paths: &Vec<&str>| paths.iter().any(|path| path.starts_with(capability));
        self.accepts_revision(handle)
            && includes(&self.advertised)
            && (capability != "tasks" || self.revision == Revision::V2025_11_25)
            && self.rules(handle).all(|rules| rules.capabilities.as_ref().is_none_or(includes))
    }

    pub fn may_send(&self, handle: usize, call: Call) -> bool {
        let has = |capability| self.has(handle, capability);
        let all = |test: &dyn Fn(&Rules) -> bool| self.rules(handle).all(test);
        let may_read = |uri: &str| {
            all(&|rules| !rules.only_docs || (uri.starts_with("file:///docs/") && !uri.contains("..")))
        };
        let has_handshake = self.revision < Revision::V2026_07_28;
        match call {
            Call::Tool(name) => {
                let is_approved = |version| {
                    all(&|rules| {
                        rules.allows_tool(name) && rules.pins.get(name).is_none_or(|pin| pin == version)
                    })
                };
                has("tools") && self.seen.get(name).is_some_and(is_approved)
            }
            Call::Prompt(name) => {
                has("prompts")
                    && all(&|rules| rules.prompts.as_ref().is_none_or(|names| names.contains(&name)))
            }
            Call::Read(uri) => has("resources") && may_read(uri),
            Call::Subscribe(uri) => has_handshake && has("resources.subscribe") && may_read(uri),
            Call::Complete(path) => {
                has("completions") && has("resources") && may_read(&format!("file:///{path}"))
            }
            Call::SetLevel => has_handshake && has("logging"),
            Call::Ping => has_handshake && self.accepts_revision(handle),
            Call::GetTask => has("tasks"),
            Call::ExtensionRequest | Call::ExtensionNotification => has("experimental.echo"),
            Call::Unknown => self.accepts_revision(handle) && all(&Rules::restricts_nothing),
        }
    }
}
