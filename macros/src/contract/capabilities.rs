//! The markers for a lock file's capabilities.

use std::ops::RangeInclusive;

use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use super::docs;
use super::lock::Lock;
use super::mapping::names;
use crate::marker::{Kind, Marker, REVISIONS, Side};

const NEWEST: usize = REVISIONS.len() - 1;

/// The server's markers in `mcp_typestate::caps`, with their revisions as indexes into [`REVISIONS`].
pub(super) const CORE: [(&str, &str, RangeInclusive<usize>); 18] = [
    ("tools", "Tools", 0..=NEWEST),
    ("tools.listChanged", "ToolsListChanged", 0..=NEWEST),
    ("resources", "Resources", 0..=NEWEST),
    ("resources.listChanged", "ResourcesListChanged", 0..=NEWEST),
    ("resources.subscribe", "ResourcesSubscribe", 0..=NEWEST),
    ("prompts", "Prompts", 0..=NEWEST),
    ("prompts.listChanged", "PromptsListChanged", 0..=NEWEST),
    ("logging", "Logging", 0..=NEWEST),
    ("completions", "Completions", 1..=NEWEST),
    ("experimental", "Experimental", 0..=NEWEST),
    ("extensions", "Extensions", 4..=NEWEST),
    ("extensions.io.modelcontextprotocol/tasks", "TasksExtension", 4..=NEWEST),
    ("tasks", "Tasks", 3..=3),
    ("tasks.list", "TasksList", 3..=3),
    ("tasks.cancel", "TasksCancel", 3..=3),
    ("tasks.requests", "TasksRequests", 3..=3),
    ("tasks.requests.tools", "TasksRequestsTools", 3..=3),
    ("tasks.requests.tools.call", "TasksRequestsToolsCall", 3..=3),
];

/// A core capability, or an entry of `extensions` or `experimental`.
struct Capability<'a> {
    /// Its own marker in `caps`, or for an entry that of its map.
    core: TokenStream,
    revisions: RangeInclusive<usize>,
    key: Option<&'a str>,
}

impl<'a> Capability<'a> {
    fn of(path: &'a str) -> Option<Self> {
        let core = |path: &str, key| {
            let (_, marker, revisions) = CORE.into_iter().find(|(known, ..)| *known == path)?;
            let marker = format_ident!("{marker}");
            Some(Capability { core: quote!(::mcp_typestate::caps::#marker), revisions, key })
        };
        core(path, None).or_else(|| match path.split_once('.')? {
            (map @ ("extensions" | "experimental"), key) => core(map, Some(key)),
            _ => None,
        })
    }
}

pub(super) fn is_known(path: &str) -> bool {
    Capability::of(path).is_some()
}

/// Refuses a lock whose contract no server could meet.
pub(super) fn check(lock: &Lock) -> Result<(), String> {
    let is_under =
        |path: &str, above: &str| path.strip_prefix(above).is_some_and(|rest| rest.starts_with('.'));
    for path in &lock.capabilities {
        if Capability::of(path).is_some_and(|found| !found.revisions.contains(&lock.revision)) {
            let revision = REVISIONS[lock.revision];
            return Err(format!(
                "`{path}` does not exist in revision {revision}; remove it from `capabilities`"
            ));
        }
        let mut parents =
            CORE.into_iter().filter(|(above, ..)| is_under(path, above) && !above.contains('/'));
        if let Some((above, ..)) = parents.find(|(above, ..)| lock.declined_capabilities.contains(*above)) {
            return Err(format!("`{path}` is approved, but `{above}` is declined; approve both or neither"));
        }
    }
    if !lock.tools.is_empty()
        && !lock.capabilities.iter().any(|path| path == "tools" || is_under(path, "tools"))
    {
        return Err(
            "it approves tools, but not the capability `tools`; add that to `capabilities`".to_owned()
        );
    }
    Ok(())
}

/// The marker of each approved capability, and the module `caps` if some have to be declared.
pub(super) fn expand(lock: &Lock) -> (Vec<TokenStream>, Option<TokenStream>) {
    let all = lock.capabilities.iter().filter_map(|path| Some((path, Capability::of(path)?)));
    let (entries, core): (Vec<_>, Vec<_>) = all.partition(|(_, found)| found.key.is_some());
    let mut members: Vec<_> = core.into_iter().map(|(_, found)| found.core).collect();

    let paths: Vec<_> = entries.iter().map(|(path, _)| path.as_str()).collect();
    let mut declarations = Vec::new();
    for (name, (path, found)) in names::tools(&paths).into_iter().zip(entries) {
        let ident = format_ident!("{name}");
        let doc = format!("The server's capability {}.", docs::code(path));
        let marker = Marker {
            ident: ident.clone(),
            wire_name: path.clone(),
            kind: Kind::Object,
            side: Side::Server,
            parent: Some(found.core),
            since: *found.revisions.start(),
            until: None,
        }
        .expand();
        members.push(quote!(caps::#ident));
        declarations.push(quote! {
            #[doc = #doc]
            #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default)]
            pub struct #ident;
            #marker
            #[automatically_derived]
            impl ::mcp_typestate::extension::Extension for #ident {
                type Settings = ::mcp_typestate::protocol::Object;
            }
        });
    }
    let module = quote! {
        /// Markers for the server's `extensions` and `experimental` capabilities.
        pub mod caps { #(#declarations)* }
    };
    (members, (!declarations.is_empty()).then_some(module))
}
