//! The part of a record that says what a server listed.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::ItemKind;
use crate::Policy;
use crate::policy::{Allowlist, Definition, Digest, Item, Listable};
use crate::protocol::Tool;
use crate::text::Escaped;

type Definitions = BTreeMap<String, Definition>;

/// The items that a server listed. A list that nobody asked for is absent.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Listed {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) tools: Option<Definitions>,
    /// Names that were listed with two different definitions.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) ambiguous_tools: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) prompts: Option<BTreeSet<String>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) resources: Option<BTreeSet<String>>,
    /// Beside their names in `prompts`, where something holds prompts to definitions.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) prompt_definitions: Option<Definitions>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    ambiguous_prompts: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    templates: Option<Definitions>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    ambiguous_templates: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) instructions: Option<Definition>,
}

impl Listed {
    /// The digest of each tool, by name, whether it is allowed or not.
    pub fn tool_digests(&self) -> impl Iterator<Item = (&str, Digest)> {
        self.tools.iter().flatten().map(|(name, definition)| (name.as_str(), definition.digest))
    }

    /// A tool's definition as the server gives it, whether it is allowed or not. A stored record has only digests.
    pub fn tool(&self, name: &str) -> Option<&Tool> {
        self.get(name)
    }

    pub(crate) fn get<T: Listable>(&self, name: &str) -> Option<&T> {
        self.definition(T::KIND, name)?.get()
    }

    pub(crate) fn definition(&self, kind: ItemKind, name: &str) -> Option<&Definition> {
        match kind {
            ItemKind::Instructions => self.instructions.as_ref(),
            _ => self.definitions(kind)?.get(name),
        }
    }

    /// `None` unless the definitions of this kind were recorded.
    pub(crate) fn definitions(&self, kind: ItemKind) -> Option<&Definitions> {
        match kind {
            ItemKind::Tool => self.tools.as_ref(),
            ItemKind::Prompt => self.prompt_definitions.as_ref(),
            ItemKind::Template => self.templates.as_ref(),
            _ => None,
        }
    }

    /// The names that were listed with two different definitions.
    pub(crate) fn ambiguous(&self, kind: ItemKind) -> &BTreeSet<String> {
        match kind {
            ItemKind::Tool => &self.ambiguous_tools,
            ItemKind::Prompt => &self.ambiguous_prompts,
            _ => &self.ambiguous_templates,
        }
    }

    /// The name of each listed tool, prompt or resource template, once.
    pub(crate) fn names(&self, kind: ItemKind) -> impl Iterator<Item = &String> {
        static NONE: BTreeSet<String> = BTreeSet::new();
        let (definitions, others) = match kind {
            ItemKind::Prompt => (None, self.prompts.as_ref().unwrap_or(&NONE)),
            _ => (self.definitions(kind), self.ambiguous(kind)),
        };
        definitions.map(BTreeMap::keys).unwrap_or_default().chain(others)
    }

    pub(crate) fn has(&self, kind: ItemKind, name: &str) -> bool {
        match kind {
            ItemKind::Prompt => self.prompts.as_ref().is_some_and(|names| names.contains(name)),
            _ => self.definition(kind, name).is_some() || self.ambiguous(kind).contains(name),
        }
    }

    /// `None` unless they were recorded. The inner `None` is a server without instructions.
    pub(crate) fn instructions(&self) -> Option<Option<&str>> {
        self.instructions.as_ref()?.instructions()
    }

    /// Whether it has all that a lock of version 2 pins, besides the tools.
    pub(crate) fn is_survey(&self) -> bool {
        self.instructions().is_some() && self.prompt_definitions.is_some() && self.templates.is_some()
    }

    pub(super) fn needs_record_version_2(&self) -> bool {
        self.instructions.is_some() || self.prompt_definitions.is_some() || self.templates.is_some()
    }

    /// Pins each listed item that `policy` allows by name and has no pin for. Such an item is thus
    /// held to the first definition that is seen.
    pub(crate) fn pin_named_items(&self, policy: &mut Policy) {
        for kind in ItemKind::LISTED {
            policy.pin_missing(kind, self.definitions(kind), Allowlist::has_entry);
        }
    }

    /// Records the prompts' names, in place of anything earlier.
    pub(crate) fn set_prompt_names(&mut self, names: BTreeSet<String>) {
        self.prompts = Some(names);
        self.prompt_definitions = None;
        self.ambiguous_prompts.clear();
    }

    /// Records a whole list with its definitions, in place of anything earlier.
    pub(crate) fn set_items(
        &mut self,
        kind: ItemKind,
        items: &mut dyn Iterator<Item = Item>,
        warnings: &mut Vec<String>,
    ) {
        let (definitions, ambiguous) = self.section_mut(kind);
        let (mut old, mut by_name) = (definitions.take().unwrap_or_default(), BTreeMap::new());
        ambiguous.clear();
        for item in items {
            let name = item.key().to_owned();
            let shown = Escaped::new(&name).to_string();
            // An unchanged item keeps its digest. The old entry is removed, so that a large definition
            // is not compared again with each of many items that have the same name.
            let known = old.remove(&name).filter(|known| known.item() == Some(&item));
            let definition = match known.map_or_else(|| Definition::of(item), Ok) {
                Ok(definition) => definition,
                Err(error) => {
                    warnings.push(format!(
                        "the {kind} `{shown}` is skipped, because its definition is unusable: {error}"
                    ));
                    continue;
                }
            };
            if ambiguous.contains(&name) {
                continue;
            }
            match by_name.insert(name.clone(), definition.clone()) {
                None => {}
                Some(twin) if twin == definition => {
                    warnings.push(format!("the {kind} `{shown}` is listed twice"))
                }
                Some(_) => {
                    warnings.push(format!(
                        "the {kind} `{shown}` is listed with different definitions, so none is used"
                    ));
                    by_name.remove(&name);
                    ambiguous.insert(name);
                }
            }
        }
        if kind == ItemKind::Prompt {
            self.prompts = Some(by_name.keys().chain(&self.ambiguous_prompts).cloned().collect());
        }
        *self.section_mut(kind).0 = Some(by_name);
    }

    /// Replaces the definition of one item that is listed.
    pub(crate) fn replace(&mut self, kind: ItemKind, name: &str, definition: Definition) {
        if let Some(listed) = self.section_mut(kind).0.as_mut().and_then(|listed| listed.get_mut(name)) {
            *listed = definition;
        }
    }

    fn section_mut(&mut self, kind: ItemKind) -> (&mut Option<Definitions>, &mut BTreeSet<String>) {
        match kind {
            ItemKind::Tool => (&mut self.tools, &mut self.ambiguous_tools),
            ItemKind::Prompt => (&mut self.prompt_definitions, &mut self.ambiguous_prompts),
            _ => (&mut self.templates, &mut self.ambiguous_templates),
        }
    }
}
