//! The approved items that get types, each with its Rust names.

use std::collections::HashSet;

use mcp_typestate_common::capability::Side;
use mcp_typestate_common::lock::Section;
use mcp_typestate_common::revision::Revision;
use mcp_typestate_common::uri_template::{self, Part};
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use serde_json::Value;

use super::lock::Lock;
use super::locked_item::LockedItem;
use super::mapping::model::Model;
use super::mapping::{self, Integers, OUTPUT, names, strings};
use super::options::Options;
use super::{capabilities, docs, only};
use crate::marker::{self, Marker};

/// What a module has types for: all that the lock approves, or what `only` names. In the lock's order.
pub(super) struct Approved<'a> {
    pub tools: Vec<Entry<'a>>,
    pub prompts: Vec<Entry<'a>>,
    pub templates: Vec<Entry<'a>>,
}

/// One approved item.
pub(super) struct Entry<'a> {
    pub kind: Kind,
    /// Its name on the wire, or a template's `uriTemplate`.
    pub name: &'a str,
    /// Its whole definition.
    pub definition: &'a Value,
    /// The struct of its arguments, which is also its marker.
    pub ident: Ident,
    /// Its name in snake case, unique within its kind. A tool's other types are in a module of this name.
    pub module: Ident,
    pub model: Model<'a>,
    /// The start of its marker's hash, which no other entry has.
    pub leading_digits: u32,
    /// Its place in [`Approved::all`], and so in `__PINS`.
    index: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Tool,
    Prompt,
    Template,
}

impl<'a> Approved<'a> {
    /// Names are chosen among all that the lock approves, so `only` renames nothing.
    pub(super) fn new(lock: &'a Lock, options: &Options) -> syn::Result<Self> {
        // Declining a capability leaves its items in the file, and withholds them all.
        let additions =
            |capability| lock.additions.as_ref().filter(|_| capabilities::approves(lock, capability));
        let prompts = additions("prompts").map(|all| in_submodule(Kind::Prompt, &all.prompts));
        let templates = additions("resources").map(|all| in_submodule(Kind::Template, &all.templates));
        let (prompts, templates) = (prompts.unwrap_or_default(), templates.unwrap_or_default());

        let optional_items = [
            options.service.map(|_| names::OF_SERVICE),
            prompts.first().and(Kind::Prompt.submodule()),
            templates.first().and(Kind::Template.submodule()),
        ];
        let taken = optional_items.into_iter().flatten().collect::<Vec<_>>().join(" ");
        let integers = if options.service.is_some() { Integers::Narrow } else { Integers::Wide };
        let mut approved = Approved { tools: tools(&lock.tools, &taken, integers), prompts, templates };
        if let Some(names) = &options.only {
            only::retain(&mut approved, lock, names)?;
        }
        let mut taken = HashSet::new();
        let all = approved.tools.iter_mut().chain(&mut approved.prompts).chain(&mut approved.templates);
        for (index, entry) in all.enumerate() {
            entry.index = index;
            entry.leading_digits = entry.marker().leading_digits();
            while !taken.insert(entry.leading_digits) {
                entry.leading_digits = entry.leading_digits.wrapping_add(1);
            }
        }
        Ok(approved)
    }

    pub(super) fn all(&self) -> impl Iterator<Item = &Entry<'a>> {
        self.tools.iter().chain(&self.prompts).chain(&self.templates)
    }

    /// The definitions that the markers refer to. One static is much quicker to check than one for each marker.
    pub(super) fn pins(&self) -> TokenStream {
        let (count, pins) = (self.all().count(), self.all().map(Entry::pin));
        quote!(static __PINS: [__mcp::PinnedTool; #count] = [#(#pins),*];)
    }
}

fn tools<'a>(section: &'a Section<LockedItem>, taken: &str, integers: Integers) -> Vec<Entry<'a>> {
    let wire_names: Vec<_> = section.approved.keys().map(String::as_str).collect();
    let rust_names = names::tools(&wire_names, taken).into_iter().zip(names::modules(&wire_names, taken));
    let entries = section.approved.iter().zip(rust_names).map(|((name, tool), (ident, module))| {
        Entry::tool(name, &tool.0, format_ident!("{ident}"), format_ident!("{module}"), integers)
    });
    entries.collect()
}

/// The prompts, or the templates.
fn in_submodule(kind: Kind, section: &Section<LockedItem>) -> Vec<Entry<'_>> {
    let labels: Vec<_> =
        section.approved.iter().map(|(key, item)| (key.as_str(), label(key, &item.0))).collect();
    let rust_names = names::in_submodule(&labels, if kind == Kind::Prompt { "prompt" } else { "template" });
    let entries = section.approved.iter().zip(rust_names).map(|((name, item), (ident, module))| {
        let (ident, module) = (format_ident!("{ident}"), format_ident!("{module}"));
        let model = if kind == Kind::Prompt { strings::of_prompt(&item.0) } else { template_model(name) };
        Entry { kind, name, definition: &item.0, ident, module, model, leading_digits: 0, index: 0 }
    });
    entries.collect()
}

/// The variables of a query are optional, and an exploded variable is a list.
fn template_model(template: &str) -> Model<'_> {
    let mut arguments = Vec::new();
    for part in uri_template::parse(template) {
        let Part::Expression { operator, variables } = part else { continue };
        arguments.extend(variables.iter().map(|variable| strings::Argument {
            name: variable.name,
            description: None,
            is_required: !uri_template::is_query(operator),
            is_list: variable.is_exploded,
        }));
    }
    strings::model(arguments)
}

/// An item's `name`. A template may have none, and then goes by its `uriTemplate`, which is its `key`.
fn label<'a>(key: &'a str, definition: &'a Value) -> &'a str {
    definition["name"].as_str().filter(|name| !name.is_empty()).unwrap_or(key)
}

impl Kind {
    /// The module that the structs of this kind are in, within the contract's.
    pub(super) fn submodule(self) -> Option<&'static str> {
        match self {
            Kind::Tool => None,
            Kind::Prompt => Some("prompts"),
            Kind::Template => Some("templates"),
        }
    }
}

impl<'a> Entry<'a> {
    pub(super) fn tool(
        name: &'a str,
        definition: &'a Value,
        ident: Ident,
        module: Ident,
        integers: Integers,
    ) -> Self {
        let output_schema = definition.get("outputSchema").filter(|schema| !schema.is_null());
        let model = mapping::map(&definition["inputSchema"], output_schema, integers);
        Entry { kind: Kind::Tool, name, definition, ident, module, model, leading_digits: 0, index: 0 }
    }

    /// What its Rust names are made from.
    pub(super) fn label(&self) -> &'a str {
        label(self.name, self.definition)
    }

    /// The path of its struct, from the contract's module.
    pub(super) fn path(&self) -> TokenStream {
        let (submodule, ident) =
            (self.kind.submodule().map(|name| format_ident!("{name}")).into_iter(), &self.ident);
        quote!(#(#submodule::)* #ident)
    }

    /// The path of its result, from the contract's module, if it has an output schema.
    pub(super) fn output(&self) -> Option<TokenStream> {
        let (module, output) = (&self.module, format_ident!("{OUTPUT}"));
        self.model.output.as_ref().map(|_| quote!(#module::#output))
    }

    /// Its `description`, or else its `title`, as documentation.
    pub(super) fn description(&self) -> Option<String> {
        self.definition["description"].as_str().or(self.definition["title"].as_str()).map(docs::prose)
    }

    /// The impls that make its struct a marker.
    pub(super) fn marker_impls(&self) -> TokenStream {
        self.marker().expand_after_prelude(self.leading_digits)
    }

    fn pin(&self) -> TokenStream {
        let constructor = match self.kind {
            Kind::Tool => quote!(new),
            Kind::Prompt => quote!(prompt),
            Kind::Template => quote!(template),
        };
        let definition = self.definition.to_string();
        quote!(__mcp::PinnedTool::#constructor(#definition))
    }

    fn marker(&self) -> Marker {
        let parent = match self.kind {
            Kind::Tool => quote!(Tools),
            Kind::Prompt => quote!(Prompts),
            Kind::Template => quote!(Resources),
        };
        let index = self.index;
        Marker {
            ident: self.ident.clone(),
            wire_name: self.name.to_owned(),
            kind: marker::Kind::Pinned {
                pin: quote!(__PINS[#index]),
                definition: self.definition.to_string(),
            },
            side: Side::Server,
            parent: Some(quote!(__mcp::caps::#parent)),
            since: Revision::OLDEST,
            until: None,
        }
    }
}
