//! What an application is willing to use, whatever a peer offers.
//!
//! A policy is a value, with no I/O behind it. The types prove what a peer *has*; the policy says
//! what this application *may use*.

mod allowlist;
mod arguments;
mod definition;
mod digest;
pub(crate) mod item;
mod template;
pub(crate) mod uri;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

pub use allowlist::Allowlist;
pub(crate) use arguments::ArgumentRules;
pub(crate) use definition::{Definition, make_canonical};
pub use digest::Digest;
pub(crate) use item::{Item, Listable};
pub(crate) use template::Reading;

pub use crate::compat::{Accept, Difference, Verdict};

use crate::Role;
use crate::capability::path;
use crate::compat::JUDGES_SCHEMAS;
use crate::protocol::{CompleteParams, Reference, Tool};
use crate::revision::Revision;
use crate::text::Escaped;
pub(crate) use item::ItemKind;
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
    /// `None` unless prompts are held to their definitions, as a lock of version 2 holds them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) prompt_pins: Option<BTreeMap<String, Definition>>,
    /// The resource templates, by `uriTemplate`.
    #[serde(default = "Allowlist::all", skip_serializing_if = "Allowlist::allows_everything")]
    pub(crate) templates: Allowlist,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) template_pins: BTreeMap<String, Definition>,
    /// The approved instructions, or the approved absence of any. `None` allows whatever the server says.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) instructions: Option<Definition>,
    /// Whether instructions were seen and declined, so that they are not new.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) declines_instructions: bool,
    /// `None` is `Exact`, except that a restriction then follows the policy that it narrows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) accept: Option<Accept>,
    /// The paths whose text may differ at the server, as a lock writes them.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) exempt: BTreeSet<String>,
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
            prompt_pins: None,
            templates: Allowlist::all(),
            template_pins: BTreeMap::new(),
            instructions: None,
            declines_instructions: false,
            accept: None,
            exempt: BTreeSet::new(),
        }
    }

    /// Allows these tools and no others. Prompts, resources and capabilities are not restricted.
    #[rustfmt::skip] // An error quotes the next line, with its comment.
    pub fn allow_tools(names: impl IntoIterator<Item = impl Into<String>>) -> Self { // for one, pass `["search"]`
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

    /// Allows a tool for as long as the server defines it so, or differs only as [`accept`](Self::accept) allows.
    pub fn pin_tool(mut self, tool: Tool) -> Self {
        let (name, definition) = Definition::of_own(tool);
        self.approve(ItemKind::Tool, name, Some(definition));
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

    /// Chooses which changes of a pinned definition leave it usable. The default is [`Accept::Exact`], and a
    /// [`Lock`](crate::Lock) records its owner's choice.
    ///
    /// Listings still show the approved definition. Under [`Accept::Compatible`], a call whose arguments that
    /// definition does not allow is refused and not sent. A policy for `restrict` that pins nothing and does
    /// not choose follows the one that it narrows.
    pub fn accept(mut self, changes: Accept) -> Self {
        self.accept = Some(changes);
        self
    }

    /// The list of the tools, the prompts or the resource templates.
    pub(crate) fn list(&self, kind: ItemKind) -> &Allowlist {
        match kind {
            ItemKind::Tool => &self.tools,
            ItemKind::Prompt => &self.prompts,
            _ => &self.templates,
        }
    }

    pub(crate) fn list_mut(&mut self, kind: ItemKind) -> &mut Allowlist {
        self.section_mut(kind).0
    }

    /// `None` if the policy does not hold this kind of item to definitions.
    pub(crate) fn pins_of(&self, kind: ItemKind) -> Option<&BTreeMap<String, Definition>> {
        match kind {
            ItemKind::Tool => Some(&self.pins),
            ItemKind::Prompt => self.prompt_pins.as_ref(),
            ItemKind::Template => Some(&self.template_pins),
            _ => None,
        }
    }

    pub(crate) fn pin(&self, kind: ItemKind, name: &str) -> Option<&Definition> {
        match kind {
            ItemKind::Instructions => self.instructions.as_ref(),
            _ => self.pins_of(kind)?.get(name),
        }
    }

    /// Every pin, with the kind and the name of its item.
    pub(crate) fn all_pins(&self) -> impl Iterator<Item = (ItemKind, &str, &Definition)> {
        let of_kind = |kind| {
            self.pins_of(kind).into_iter().flatten().map(move |(name, pin)| (kind, name.as_str(), pin))
        };
        let instructions =
            self.instructions.iter().map(|pin| (ItemKind::Instructions, Item::INSTRUCTIONS, pin));
        ItemKind::LISTED.into_iter().flat_map(of_kind).chain(instructions)
    }

    pub(crate) fn has_pins(&self) -> bool {
        self.all_pins().next().is_some()
    }

    /// Allows an item. It is pinned to `definition`, if the policy holds that kind to definitions.
    pub(crate) fn approve(&mut self, kind: ItemKind, name: String, definition: Option<Definition>) {
        let (list, pins) = self.section_mut(kind);
        list.allow(name.clone());
        if let (Some(pins), Some(definition)) = (pins, definition) {
            pins.insert(name, definition);
        }
    }

    /// Copies the pins of `other` for the items that this policy allows and has not pinned itself.
    pub(crate) fn inherit_pins(&mut self, other: &Policy) {
        if other.prompt_pins.is_some() {
            self.prompt_pins.get_or_insert_default();
        }
        for kind in ItemKind::LISTED {
            self.pin_missing(kind, other.pins_of(kind), Allowlist::allows);
        }
    }

    /// Pins each of `definitions` that has no pin yet and whose name passes `test`.
    pub(crate) fn pin_missing(
        &mut self,
        kind: ItemKind,
        definitions: Option<&BTreeMap<String, Definition>>,
        test: fn(&Allowlist, &str) -> bool,
    ) {
        let (list, Some(pins)) = self.section_mut(kind) else { return };
        for (name, definition) in definitions.into_iter().flatten() {
            if test(list, name) && !pins.contains_key(name) {
                pins.insert(name.clone(), definition.clone());
            }
        }
    }

    fn section_mut(&mut self, kind: ItemKind) -> (&mut Allowlist, Option<&mut BTreeMap<String, Definition>>) {
        match kind {
            ItemKind::Tool => (&mut self.tools, Some(&mut self.pins)),
            ItemKind::Prompt => (&mut self.prompts, self.prompt_pins.as_mut()),
            _ => (&mut self.templates, Some(&mut self.template_pins)),
        }
    }

    /// Whether a pinned item stays usable with these differences from its approved definition.
    pub(crate) fn accepts(&self, kind: ItemKind, name: &str, differences: &[Difference]) -> bool {
        let accept = self.accept.unwrap_or_default();
        differences.iter().all(|found| accept.accepts(found.verdict) || self.exempts(kind, name, found))
    }

    /// Whether this difference is in text that the application is to see as the server gives it.
    pub(crate) fn exempts(&self, kind: ItemKind, name: &str, difference: &Difference) -> bool {
        is_exempt(&self.exempt, kind, name, difference)
    }

    /// Whether any change of meaning can be accepted.
    pub(crate) fn accepts_changes(&self) -> bool {
        self.accept > Some(Accept::Exact) || !self.exempt.is_empty()
    }

    /// Whether a server may take more than was approved, so that we must check each call ourselves.
    pub(crate) fn checks_arguments(&self) -> bool {
        self.accept == Some(Accept::Compatible)
    }

    /// Whether it has a list of resource templates, or pins any.
    pub(crate) fn restricts_templates(&self) -> bool {
        !self.templates.allows_everything() || !self.template_pins.is_empty()
    }

    /// Whether it has a key that version 1 of the record's format lacks.
    pub(crate) fn needs_record_version_2(&self) -> bool {
        self.prompt_pins.is_some()
            || self.restricts_templates()
            || self.instructions.is_some()
            || self.declines_instructions
            || self.accept.is_some()
            || !self.exempt.is_empty()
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
        let lists = [&self.capabilities, &self.tools, &self.prompts, &self.resources, &self.templates];
        lists.into_iter().all(Allowlist::allows_everything) && !self.has_pins()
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
        if self.checks_arguments() && !cfg!(feature = "validation") {
            errors.push(
                "it accepts `compatible` changes, so each call must be checked against the approved schema; turn on \
                 the feature `validation` of mcp-typestate, or accept only `wording`"
                    .to_owned(),
            );
        } else if self.accepts_changes() && !JUDGES_SCHEMAS {
            errors.push(
                "it accepts `wording` changes or exempts text, so a change of a schema must be judged; turn on the \
                 feature `contract` or `validation` of mcp-typestate, or accept only `exact` and exempt nothing"
                    .to_owned(),
            );
        }
        errors
    }
}

/// Whether one of the `exempt` paths covers this difference. Only wording and a `default` can be exempt.
pub(crate) fn is_exempt(
    exempt: &BTreeSet<String>,
    kind: ItemKind,
    name: &str,
    difference: &Difference,
) -> bool {
    if exempt.is_empty() || !(difference.verdict == Verdict::Wording || difference.rule == "default-changed")
    {
        return false;
    }
    let section = match kind {
        ItemKind::Tool => "tools",
        ItemKind::Prompt => "prompts",
        ItemKind::Template => "resourceTemplates",
        _ => return kind == ItemKind::Instructions && exempt.contains(Item::INSTRUCTIONS),
    };
    exempt.contains(&format!("{section}.{name}.{}", difference.path))
}
