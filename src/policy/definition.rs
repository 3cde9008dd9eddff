//! The identity of an item's definition, and how two definitions differ.

use std::fmt;
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Mutex, OnceLock};

use mcp_typestate_common::number::normalize_numbers;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::arguments::ArgumentRules;
use super::{Digest, Item, ItemKind, Listable};
use crate::capability::marker::{PinnedKind, PinnedTool};
use crate::compat::{self, Difference, Kind, Verdict};
use crate::protocol::{Prompt, ResourceTemplate, Tool};
use crate::sync::lock;
#[cfg(all(feature = "client", feature = "validation"))]
use crate::validation::Validator;

/// How many comparisons a live definition remembers. It is compared with one pin for each policy.
const MAX_COMPARISONS: usize = 8;

/// A digest, with the item itself where it is available. Only the digest is stored and compared.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Definition {
    pub digest: Digest,
    #[serde(skip)]
    known: Option<Arc<Known>>,
}

/// An item, and what has been computed from it so that no call computes it again.
struct Known {
    item: Item,
    /// How it differs from earlier definitions, by their digests.
    comparisons: Mutex<Vec<(Digest, Arc<[Difference]>)>>,
    /// The wrapper keeps the public types that hold a definition `UnwindSafe`. The rules never change.
    argument_rules: OnceLock<AssertUnwindSafe<Box<ArgumentRules>>>,
    #[cfg(all(feature = "client", feature = "validation"))]
    output_validator: OnceLock<AssertUnwindSafe<Result<Box<Validator>, String>>>,
}

impl Definition {
    /// Matches no item.
    const NONE: Definition = Definition { digest: Digest::NONE, known: None };

    /// Fails for JSON that cannot be parsed into a `Value`, such as a number too large for an `f64`.
    pub(crate) fn of(item: impl Into<Item>) -> Result<Self, serde_json::Error> {
        let item = item.into();
        let digest = Digest::of(&item.canonical()?.to_string());
        let known = Known {
            item,
            comparisons: Mutex::default(),
            argument_rules: OnceLock::new(),
            #[cfg(all(feature = "client", feature = "validation"))]
            output_validator: OnceLock::new(),
        };
        Ok(Definition { digest, known: Some(Arc::new(known)) })
    }

    /// An item that has no digest gets one that matches nothing.
    pub(crate) fn of_own(item: impl Into<Item>) -> (String, Self) {
        let item = item.into();
        (item.key().to_owned(), Definition::of(item).unwrap_or(Definition::NONE))
    }

    /// Of a server's instructions, or of their absence.
    pub(crate) fn of_instructions(text: Option<&str>) -> Self {
        Definition::of_own(Item::Instructions(text.map(str::to_owned))).1
    }

    pub(crate) fn parse<T: Listable>(json: &str) -> Result<Self, serde_json::Error> {
        serde_json::from_str::<T>(json).and_then(Definition::of)
    }

    pub(crate) fn item(&self) -> Option<&Item> {
        self.known.as_deref().map(|known| &known.item)
    }

    pub(crate) fn get<T: Listable>(&self) -> Option<&T> {
        T::from_item(self.item()?)
    }

    pub(crate) fn tool(&self) -> Option<&Arc<Tool>> {
        if let Item::Tool(tool) = self.item()? { Some(tool) } else { None }
    }

    /// The inner `None` is a server without instructions.
    pub(crate) fn instructions(&self) -> Option<Option<&str>> {
        if let Item::Instructions(text) = self.item()? { Some(text.as_deref()) } else { None }
    }

    /// The JSON from which the digest was computed, unless only the digest is known.
    pub(crate) fn canonical(&self) -> Option<Value> {
        self.item()?.canonical().ok()
    }

    /// What a call may pass under this definition, unless only the digest is known.
    pub(crate) fn argument_rules(&self) -> Option<&ArgumentRules> {
        let Known { item, argument_rules, .. } = self.known.as_deref()?;
        Some(argument_rules.get_or_init(|| AssertUnwindSafe(Box::new(ArgumentRules::of(item)))))
    }

    /// The compiled output schema, or why it does not compile. `None` unless this is a tool that has one.
    #[cfg(all(feature = "client", feature = "validation"))]
    pub(crate) fn output_validator(&self) -> Option<Result<&Validator, &String>> {
        let schema = self.tool()?.output_schema.as_ref()?;
        let compile = || AssertUnwindSafe(Validator::from_text(schema.as_str()).map(Box::new));
        Some(self.known.as_deref()?.output_validator.get_or_init(compile).as_deref())
    }

    /// How `after` differs. It is empty if the two mean the same, and `None` if either has only its digest.
    pub(crate) fn compare(&self, after: &Definition) -> Option<Arc<[Difference]>> {
        let (before, after) = (self.item()?, after.known.as_deref()?);
        if let Some((_, found)) = lock(&after.comparisons).iter().find(|(digest, _)| *digest == self.digest) {
            return Some(Arc::clone(found));
        }
        let found: Arc<[_]> = compare_items(before, &after.item)?.into();
        let mut comparisons = lock(&after.comparisons);
        comparisons.truncate(MAX_COMPARISONS - 1);
        comparisons.insert(0, (self.digest, Arc::clone(&found)));
        Some(found)
    }

    /// As [`compare`](Self::compare), but also empty if either definition has only its digest.
    pub(crate) fn differences(&self, after: &Definition) -> Vec<Difference> {
        self.compare(after).map(|found| found.to_vec()).unwrap_or_default()
    }
}

fn compare_items(before: &Item, after: &Item) -> Option<Vec<Difference>> {
    let kind = match (before, after) {
        (Item::Tool(_), Item::Tool(_)) => Kind::Tool,
        (Item::Prompt(_), Item::Prompt(_)) => Kind::Prompt,
        (Item::Template(_), Item::Template(_)) => Kind::Template,
        (Item::Instructions(before), Item::Instructions(after)) => {
            let (rule, verdict) = match before {
                Some(_) => ("instructions-changed", Verdict::Wording),
                None => ("instructions-added", Verdict::New),
            };
            let difference = Difference {
                before: before.as_deref().map(Value::from),
                after: after.as_deref().map(Value::from),
                ..Difference::new(Item::INSTRUCTIONS, rule, verdict)
            };
            return Some(Vec::from_iter((before != after).then_some(difference)));
        }
        _ => return None,
    };
    Some(compat::compare(kind, &before.canonical().ok()?, &after.canonical().ok()?))
}

impl PartialEq for Definition {
    fn eq(&self, other: &Self) -> bool {
        self.digest == other.digest
    }
}

impl Eq for Definition {}

impl fmt::Debug for Known {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.item.fmt(f)
    }
}

impl PinnedTool {
    pub(crate) fn item_kind(&self) -> ItemKind {
        match self.kind {
            PinnedKind::Tool => ItemKind::Tool,
            PinnedKind::Prompt => ItemKind::Prompt,
            PinnedKind::Template => ItemKind::Template,
        }
    }

    /// It is parsed on first use.
    pub(crate) fn definition(&self) -> &Definition {
        static NONE: Definition = Definition::NONE;
        let parse = match self.kind {
            PinnedKind::Tool => Definition::parse::<Tool>,
            PinnedKind::Prompt => Definition::parse::<Prompt>,
            PinnedKind::Template => Definition::parse::<ResourceTemplate>,
        };
        let parsed = self.parsed.get_or_init(|| Box::new(parse(self.json).unwrap_or(Definition::NONE)));
        parsed.downcast_ref().unwrap_or(&NONE)
    }
}

/// Sorts keys and normalizes numbers, so that equal values serialize to equal text.
pub(crate) fn make_canonical(value: &mut Value) {
    // A number that is out of range stays as it was written.
    let _ = normalize_numbers(value);
    value.sort_all_objects();
}
