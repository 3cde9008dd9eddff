//! Each tool's struct, which is also its marker, and a module with its other types.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use super::approved::Entry;
use super::item::Scope;
use super::lock::Lock;
use super::mapping::model::{Model, Type};
use super::mapping::{OUTPUT, sharing};
use super::{capabilities, docs};

/// With `shares_types`, equal types are declared once, and re-exported under each of their other names.
pub(super) fn expand(lock: &Lock, tools: &[Entry<'_>], shares_types: bool) -> TokenStream {
    let models: Vec<_> = tools.iter().map(|tool| &tool.model).collect();
    let firsts = shares_types.then(|| sharing::first_equals(&models));
    let expand_one = |(position, tool): (usize, &Entry<'_>)| {
        let original = |index: usize| {
            let (owner, first) = firsts.as_ref().map(|firsts| firsts[position][index])?;
            let Entry { module, model, .. } = &tools[owner];
            let name = format_ident!("{}", model.items[first].name);
            ((owner, first) != (position, index)).then(|| quote!(super::#module::#name))
        };
        let (arguments, module) = (arguments(tool, Tasks::of(tool, lock)), module(tool, &original));
        quote!(#arguments #module)
    };
    tools.iter().enumerate().map(expand_one).collect()
}

fn arguments(tool: &Entry<'_>, tasks: Option<Tasks>) -> TokenStream {
    let Entry { name, ident, module, .. } = tool;
    let (output, returns) = match tool.output() {
        Some(output) => (output, format!("[`{module}::{OUTPUT}`]")),
        None => (quote!(__support::CallToolResult), "the whole `CallToolResult`".to_owned()),
    };
    let is_task_only = tasks.as_ref().is_some_and(|tasks| tasks.is_required);
    let usage = match tasks {
        _ if is_task_only => {
            format!("It runs only as a task: start it with `Client::call_as_task`. The task gives {returns}.")
        }
        Some(_) => format!("A call gives {returns}. `Client::call_as_task` runs it as a task."),
        None => format!("A call gives {returns}."),
    };
    let summary = format!("The arguments of the tool {}, and its marker. {usage}", docs::code(name));
    let arguments =
        Scope::outside(tool).item(Model::ARGUMENTS, &docs::join([tool.description(), Some(summary)]));
    let marker = tool.marker_impls();
    // A tool that runs only as a task is a `TypedTool` too, which gives it its `Output`. The gate refuses a plain call of it.
    let as_task = tasks.map(|Tasks { system, .. }| {
        quote! {
            #[diagnostic::do_not_recommend]
            impl ::mcp_typestate::TypedTaskTool for #ident {
                type System = ::mcp_typestate::caps::#system;
            }
        }
    });
    quote! {
        #arguments
        #marker
        impl __support::GeneratedTool for #ident {
            type Output = #output;
        }
        #as_task
    }
}

/// How a tool runs as a task.
struct Tasks {
    /// The marker of the task system.
    system: TokenStream,
    is_required: bool,
}

impl Tasks {
    /// With the extension, the server decides for each call. In 2025-11-25 each tool's `taskSupport` says
    /// so, and counts only if the server has the capability, whether the lock approves that or not.
    fn of(tool: &Entry<'_>, lock: &Lock) -> Option<Self> {
        const CORE: &str = "tasks.requests.tools.call";
        if capabilities::approves(lock, "extensions.io.modelcontextprotocol/tasks") {
            return Some(Tasks { system: quote!(TasksExtension), is_required: false });
        }
        let is_offered = capabilities::approves(lock, CORE) || lock.declined_capabilities.contains(CORE);
        let support = tool.definition["execution"]["taskSupport"].as_str()?;
        (is_offered && support != "forbidden")
            .then(|| Tasks { system: quote!(TasksRequestsToolsCall), is_required: support == "required" })
    }
}

/// The module of the tool's other types, if it has any. `original` gives the path of the type that stands
/// for the item with an index, if that is declared elsewhere.
fn module(tool: &Entry<'_>, original: &dyn Fn(usize) -> Option<TokenStream>) -> Option<TokenStream> {
    let Entry { name, ident, module, model, .. } = tool;
    let scope = Scope::inside(tool);
    let mut types = Vec::new();
    for (index, item) in model.items.iter().enumerate().filter(|(index, _)| *index != Model::ARGUMENTS) {
        if let Some(original) = original(index) {
            let name = format_ident!("{}", item.name);
            types.push(quote!(pub use #original as #name;));
            continue;
        }
        let role = if model.output == Some(Type::Item(index)) { "The result" } else { "A type" };
        let doc = docs::join([
            item.description.map(docs::prose),
            Some(format!("{role} of the tool {}.", docs::code(name))),
        ]);
        types.push(scope.item(index, &doc));
    }
    if let Some(ty) = model.output.as_ref().filter(|ty| !matches!(ty, Type::Item(_))) {
        let doc =
            docs::join([Some(format!("The result of the tool {}.", docs::code(name))), docs::fallback(ty)]);
        let (output, ty) = (format_ident!("{OUTPUT}"), scope.ty(ty));
        types.push(quote!(#[doc = #doc] pub type #output = #ty;));
    }
    let doc = format!("The types of [`{ident}`].");
    (!types.is_empty()).then(|| {
        quote! {
            #[doc = #doc]
            pub mod #module {
                use super::__support;
                #(#types)*
            }
        }
    })
}
