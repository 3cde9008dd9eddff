//! The `Capability` trait, and `CapabilityInfo`, which describes a marker at run time.

use std::any::{Any, TypeId};
use std::panic::AssertUnwindSafe;
use std::sync::OnceLock;

use super::hash::Hash;
use super::provable::Point;
use super::revision::{Pin, Revision, RevisionRange};
use super::set::CapabilitySet;
use super::side::{Role, Side};

/// A type that stands for one capability, or for one tool of a contract.
///
/// The specification's own are in [`caps`](crate::caps). Declare others with
/// [`#[derive(Capability)]`](macro@crate::Capability), never by hand.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a capability",
    label = "use a marker from `mcp_typestate::caps`, or one that derives `Capability`; of a type parameter, require `Capability`",
    note = "a tuple, a derived struct or a `Contract` is a set: write `Has<A> + Has<B>` for the markers or tools that you use",
    note = "to require a whole set, write `where {Self}: SubsetOf<S>`, and call on `client.forget::<{Self}>()`"
)]
pub trait Capability: Sized + 'static {
    /// The path on the wire, with dots between its keys, or the name of the tool.
    const NAME: &'static str;
    /// The side that advertises it.
    type Side: Side;

    #[doc(hidden)]
    const IS_FLAG: bool = false;
    #[doc(hidden)]
    type Hash: Hash;
    /// Proven together with this marker: its parent, or `()`.
    #[doc(hidden)]
    type Implies: CapabilitySet;
    /// The parent, or `Self`. It is only used to name the supertraits of `Has`. Each of those is still
    /// checked against the set, so a wrong parent proves nothing.
    #[doc(hidden)]
    type Parent: Capability;
    #[doc(hidden)]
    type Since: Pin;
    #[doc(hidden)]
    type Until: Point;
    #[doc(hidden)]
    type Origin;
    #[doc(hidden)]
    fn pinned_tool() -> Option<&'static PinnedTool> {
        None
    }
}

/// A [`Capability`] as a value.
#[derive(Debug, Clone, Copy)]
pub struct CapabilityInfo {
    name: &'static str,
    parent: &'static str,
    role: Role,
    is_flag: bool,
    since: Revision,
    until: Option<Revision>,
    marker: fn() -> TypeId,
    pinned_tool: fn() -> Option<&'static PinnedTool>,
}

impl CapabilityInfo {
    /// Describes the marker `X`.
    pub const fn of<X: Capability>() -> Self {
        CapabilityInfo {
            name: X::NAME,
            parent: X::Parent::NAME,
            role: X::Side::ROLE,
            is_flag: X::IS_FLAG,
            since: <X::Since as Pin>::REVISION,
            until: <X::Until as Point>::AT,
            marker: TypeId::of::<X>,
            pinned_tool: X::pinned_tool,
        }
    }

    /// The path on the wire, such as `resources.subscribe`, or the name of the tool.
    pub const fn name(&self) -> &'static str {
        self.name
    }

    /// The path of the capability that this one implies.
    pub fn parent(&self) -> Option<&'static str> {
        (self.parent != self.name || self.pinned_tool().is_some()).then_some(self.parent)
    }

    /// The side that advertises it.
    pub const fn role(&self) -> Role {
        self.role
    }

    /// Whether it is on only when `true`. Any other capability is an object, and on when present.
    pub const fn is_flag(&self) -> bool {
        self.is_flag
    }

    /// Whether `revision` has it.
    pub fn exists_in(&self, revision: Revision) -> bool {
        self.revisions().contains(revision)
    }

    pub(crate) fn revisions(&self) -> RevisionRange {
        RevisionRange { oldest: self.since, newest: self.until.unwrap_or(Revision::NEWEST) }
    }

    pub(crate) fn marker(&self) -> TypeId {
        (self.marker)()
    }

    pub(crate) fn pinned_tool(&self) -> Option<&'static PinnedTool> {
        (self.pinned_tool)()
    }
}

/// The definition from which a contract's type was generated: a tool's, a prompt's or a resource template's.
#[derive(Debug)]
pub struct PinnedTool {
    pub(crate) json: &'static str,
    pub(crate) kind: PinnedKind,
    /// The `Definition` that `json` is parsed into. That type belongs to a later layer.
    pub(crate) parsed: AssertUnwindSafe<OnceLock<Box<dyn Any + Send + Sync>>>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum PinnedKind {
    Tool,
    Prompt,
    Template,
}

impl PinnedTool {
    /// `json` is a tool's whole definition.
    pub const fn new(json: &'static str) -> Self {
        PinnedTool::of(PinnedKind::Tool, json)
    }

    /// `json` is a prompt's whole definition.
    pub const fn prompt(json: &'static str) -> Self {
        PinnedTool::of(PinnedKind::Prompt, json)
    }

    /// `json` is a resource template's whole definition.
    pub const fn template(json: &'static str) -> Self {
        PinnedTool::of(PinnedKind::Template, json)
    }

    const fn of(kind: PinnedKind, json: &'static str) -> Self {
        PinnedTool { json, kind, parsed: AssertUnwindSafe(OnceLock::new()) }
    }
}
