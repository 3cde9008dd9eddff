//! What an application is willing to use, whatever a peer offers.
//!
//! A policy is a value, with no I/O behind it. The types prove what a peer *has*; the policy says
//! what this application *may use*.

mod allowlist;
mod definition;
mod template;
mod uri;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use allowlist::Allowlist;
pub use definition::Digest;
pub(crate) use definition::{Definition, Item, make_canonical};

pub use crate::compat::{Accept, Difference, Verdict};

use crate::Role;
use crate::capability::path;
use crate::protocol::{CompleteParams, Reference, Tool};
use crate::revision::Revision;
use crate::text::Escaped;
use template::{Expansion, Value};

/// An allowlist for each kind of thing that a peer may offer.
///
/// A kind that has no list is not restricted. An empty list allows nothing.
///
/// ```
/// use mcp_typestate::Policy;
/// use mcp_typestate::policy::Allowlist;
///
/// let policy = Policy::allow_all()
///     .tools(Allowlist::of(["summarize"]).require(["search"]))
///     .prompts(Allowlist::none())
///     .resources(["file:///docs/*"]);
/// ```
///
/// A tool on a list is also held to its definition: the one given to [`pin_tool`](Self::pin_tool) or
/// found in a [`Lock`](crate::Lock), and otherwise the first one that the session sees.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[must_use]
pub struct Policy {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) revision: Option<Revision>,
    pub(crate) capabilities: Allowlist,
    pub(crate) client_capabilities: Allowlist,
    pub(crate) tools: Allowlist,
    pub(crate) prompts: Allowlist,
    pub(crate) resources: Allowlist,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) pins: BTreeMap<String, Definition>,
    #[serde(default)]
    pub(crate) on_new: OnNew,
}

/// What to do about a capability, tool or prompt that is neither allowed nor declined, and about a
/// tool that has changed since it was approved.
///
/// The third choice, to ask, is `ClientBuilder::ask_approval`. What it does not approve is declined.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum OnNew {
    /// Keep it hidden and uncallable, and report it.
    #[default]
    Withhold,
    /// Refuse the connection. In the middle of a session, refuse every call while it is on offer.
    Refuse,
}

impl Policy {
    /// Allows whatever the peer offers, now or later.
    pub fn allow_all() -> Self {
        Policy {
            revision: None,
            capabilities: Allowlist::all(),
            client_capabilities: Allowlist::all(),
            tools: Allowlist::all(),
            prompts: Allowlist::all(),
            resources: Allowlist::all(),
            pins: BTreeMap::new(),
            on_new: OnNew::Withhold,
        }
    }

    /// Allows these tools and no others. Prompts, resources and capabilities are not restricted.
    pub fn allow_tools(names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Policy::allow_all().tools(Allowlist::of(names))
    }

    /// Replaces the list of tools. Names match exactly.
    pub fn tools(mut self, names: impl Into<Allowlist>) -> Self {
        self.tools = names.into();
        self
    }

    /// Replaces the list of prompts. Names match exactly.
    pub fn prompts(mut self, names: impl Into<Allowlist>) -> Self {
        self.prompts = names.into();
        self
    }

    /// Replaces the list of resources.
    ///
    /// An entry is a URI, which matches exactly, or a prefix that ends in `/*` or `:*`. A prefix
    /// never matches a URI that could climb out of it, with `..` in any encoding for example.
    /// A required entry must be an exact URI that the server lists. URIs cannot be declined.
    pub fn resources(mut self, uris: impl Into<Allowlist>) -> Self {
        self.resources = uris.into();
        self
    }

    /// Replaces the list of the server's capabilities. Entries are wire paths, such as
    /// `resources.subscribe`. An entry allows its parents, but not its children.
    pub fn capabilities(mut self, paths: impl Into<Allowlist>) -> Self {
        self.capabilities = paths.into();
        self
    }

    /// Replaces the list of the client's capabilities, such as `sampling`. One that is not allowed
    /// is not advertised, and its handler never runs.
    pub fn client_capabilities(mut self, paths: impl Into<Allowlist>) -> Self {
        self.client_capabilities = paths.into();
        self
    }

    /// Refuses a server unless these capabilities are effective. This allows nothing new.
    ///
    /// It is for paths that are known only at run time. The session's type is the usual way.
    pub fn require_capabilities(mut self, paths: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.capabilities.required.extend(paths.into_iter().map(Into::into));
        self
    }

    /// Allows a tool for as long as the server defines it exactly so.
    pub fn pin_tool(mut self, tool: Tool) -> Self {
        self.approve(Definition::of_own(tool));
        self
    }

    /// Accepts only this revision. It is for a pin that is known only at run time.
    pub fn revision(mut self, revision: Revision) -> Self {
        self.revision = Some(revision);
        self
    }

    /// Chooses what happens to new and changed items.
    pub fn on_new(mut self, choice: OnNew) -> Self {
        self.on_new = choice;
        self
    }

    pub(crate) fn approve(&mut self, (name, definition): (String, Definition)) {
        self.tools.allow(name.clone());
        self.pins.insert(name, definition);
    }

    /// Copies the pins of `other` for the tools that this policy allows and has not pinned itself.
    pub(crate) fn inherit_pins(&mut self, other: &Policy) {
        for (name, pin) in &other.pins {
            if self.tools.allows(name) && !self.pins.contains_key(name) {
                self.pins.insert(name.clone(), pin.clone());
            }
        }
    }

    pub(crate) fn capabilities_of(&self, side: Role) -> &Allowlist {
        match side {
            Role::Server => &self.capabilities,
            Role::Client => &self.client_capabilities,
        }
    }

    pub(crate) fn allows_capability(&self, side: Role, name: &str) -> bool {
        let list = self.capabilities_of(side);
        let by_child = || list.entries().any(|entry| path::ancestors(entry).any(|ancestor| ancestor == name));
        let declined = || path::ancestors(name).chain([name]).any(|path| list.declines(path));
        list.allows_everything() || (!declined() && (list.allows(name) || by_child()))
    }

    pub(crate) fn allows_resource(&self, uri: &str) -> bool {
        self.resources.allows(uri) || self.resources.entries().any(|rule| uri::is_under(rule, uri))
    }

    /// Whether some URI that `template` makes could be allowed.
    pub(crate) fn allows_template(&self, template: &str) -> bool {
        self.resources.allows(template)
            || self.resources.entries().any(|rule| uri::may_overlap(rule, template))
    }

    /// Whether the values in a completion request for a template can still lead to an allowed URI.
    pub(crate) fn allows_completing(&self, params: &CompleteParams) -> bool {
        self.allows_expansion(params, Value::Partial(&params.argument.value))
    }

    /// Whether `value`, suggested in answer to a completion request, can lead to an allowed URI.
    pub(crate) fn allows_completion(&self, params: &CompleteParams, value: &str) -> bool {
        self.allows_expansion(params, Value::Whole(value))
    }

    fn allows_expansion(&self, params: &CompleteParams, value: Value<'_>) -> bool {
        let Reference::Resource { uri: template } = &params.reference else { return true };
        self.resources.allows(template)
            || Expansion::readings(template, params, value)
                .iter()
                .any(|expansion| self.resources.entries().any(|rule| expansion.may_match(rule)))
    }

    /// Whether it restricts nothing that a server offers.
    pub(crate) fn allows_everything(&self) -> bool {
        let lists = [&self.capabilities, &self.tools, &self.prompts, &self.resources];
        lists.into_iter().all(Allowlist::allows_everything) && self.pins.is_empty()
    }

    /// Describes each malformed entry. A policy that has one refuses every peer.
    pub(crate) fn errors(&self) -> Vec<String> {
        let mut errors = Vec::new();
        for side in [Role::Server, Role::Client] {
            let unknown =
                self.capabilities_of(side).names().filter(|name| path::revisions(side, name).is_none());
            errors.extend(unknown.map(|name| {
                let example = if side == Role::Server { "resources.subscribe" } else { "sampling.tools" };
                format!(
                    "`{}` is not a {side} capability; write a wire path such as `{example}`",
                    Escaped::new(name)
                )
            }));
        }
        errors.extend(self.resources.names().filter_map(|rule| {
            let error = if self.resources.declines(rule) {
                "cannot be declined, because a URI has many spellings; list what is allowed"
            } else {
                uri::rule_error(rule, self.resources.required.contains(rule))?
            };
            Some(format!("the resource rule `{}` {error}", Escaped::new(rule)))
        }));
        errors
    }
}
