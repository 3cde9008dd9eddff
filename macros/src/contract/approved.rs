//! The approved items that get types, each with its Rust names.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use serde_json::Value;
use syn::{Error, LitStr};

use super::docs;
use super::lock::Lock;
use super::mapping::model::Model;
use super::mapping::{self, Integers, OUTPUT, names};
use super::options::Options;

/// What a module has types for: all that the lock approves, or what `only` names. In the lock's order.
pub(super) struct Approved<'a> {
    pub tools: Vec<Entry<'a>>,
}

/// One approved item.
pub(super) struct Entry<'a> {
    /// Its name on the wire.
    pub name: &'a str,
    /// Its whole definition.
    pub definition: &'a Value,
    /// The struct of its arguments, which is also its marker.
    pub ident: Ident,
    /// The module that the rest of its types are in.
    pub module: Ident,
    pub model: Model<'a>,
}

impl<'a> Approved<'a> {
    /// Names are chosen among all that the lock approves, so `only` renames nothing.
    pub(super) fn new(lock: &'a Lock, options: &Options) -> syn::Result<Self> {
        let only = options.only.as_deref();
        only.into_iter().flatten().try_for_each(|name| check_name(lock, name))?;
        let only: Option<Vec<_>> = only.map(|names| names.iter().map(LitStr::value).collect());
        let is_wanted = |name: &String| only.as_ref().is_none_or(|only| only.contains(name));

        let (integers, taken) = match options.service {
            Some(_) => (Integers::Narrow, names::OF_SERVICE),
            None => (Integers::Wide, ""),
        };
        let wire_names: Vec<_> = lock.tools.approved.keys().map(String::as_str).collect();
        let rust_names = names::tools(&wire_names, taken).into_iter().zip(names::modules(&wire_names, taken));
        let tools = lock.tools.approved.iter().zip(rust_names).filter(|((name, _), _)| is_wanted(name));
        let tools = tools.map(|((name, tool), (ident, module))| {
            Entry::tool(name, &tool.0, format_ident!("{ident}"), format_ident!("{module}"), integers)
        });
        Ok(Approved { tools: tools.collect() })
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
        Entry { name, definition, ident, module, model }
    }

    /// The path of its struct, from the contract's module.
    pub(super) fn path(&self) -> TokenStream {
        let ident = &self.ident;
        quote!(#ident)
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
}

/// Refuses a name in `only` that the lock does not approve.
fn check_name(lock: &Lock, literal: &LitStr) -> syn::Result<()> {
    const MAX_SUGGESTED: usize = 10;
    let name = literal.value();
    if lock.tools.approved.contains_key(&name) {
        return Ok(());
    }
    let shown = docs::escape_controls(&name);
    let message = if lock.tools.declined.contains(&name) {
        format!(
            "the lock file declines `{shown}`: remove it from `only`, or approve it with `mcp-typestate lock`"
        )
    } else {
        // The names that begin most like it come first.
        let shared = |other: &str| {
            other.bytes().zip(name.bytes()).take_while(|(a, b)| a.eq_ignore_ascii_case(b)).count()
        };
        let mut known: Vec<_> = lock.tools.approved.keys().collect();
        known.sort_by_key(|known| std::cmp::Reverse(shared(known)));
        let more = if known.len() > MAX_SUGGESTED { ", …" } else { "" };
        let known =
            known.iter().take(MAX_SUGGESTED).map(|known| format!("`{}`", docs::escape_controls(known)));
        match known.collect::<Vec<_>>().join(", ") {
            list if list.is_empty() => "the lock file approves no item: remove `only`".to_owned(),
            list => format!("the lock file approves nothing called `{shown}`: write one of {list}{more}"),
        }
    };
    Err(Error::new(literal.span(), message))
}
