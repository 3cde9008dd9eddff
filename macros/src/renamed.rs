//! Makes generated code work where the library is a dependency under another name.
//!
//! A procedural macro has no `$crate`, so the name comes from Cargo.toml. The crate `proc-macro-crate` does
//! the same, but would add a TOML parser and its dependencies to every user's build. This reads only the
//! keys of dependencies. Where it finds no one name, `extern crate name as mcp_typestate;` does the job.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use proc_macro2::{Group, Ident, Spacing, TokenStream, TokenTree};

const PACKAGE: &str = "mcp-typestate";

/// `code`, with `::mcp_typestate` replaced by the name under which the crate being compiled has the library.
pub(crate) fn apply(code: TokenStream) -> TokenStream {
    let Some(folder) = std::env::var_os("CARGO_MANIFEST_DIR").map(PathBuf::from) else { return code };
    let manifests =
        folder.ancestors().filter_map(|folder| std::fs::read_to_string(folder.join("Cargo.toml")).ok());
    match library_name(manifests).and_then(|name| syn::parse_str(&name.replace('-', "_")).ok()) {
        Some(name) => replace(code, &name),
        None => code,
    }
}

/// The library's one name, if that is not its own. `manifests` has the package's, and then those of the
/// folders above, where a workspace may do the renaming.
fn library_name(mut manifests: impl Iterator<Item = String>) -> Option<String> {
    let own = dependencies(&manifests.next()?);
    if own.contains_key(PACKAGE) {
        return None;
    }
    let all = manifests.flat_map(|manifest| dependencies(&manifest)).chain(own.clone());
    let mut names: BTreeSet<_> = all
        .filter(|(name, is_library)| *is_library && own.contains_key(name))
        .map(|(name, _)| name)
        .collect();
    names.pop_first().filter(|_| names.is_empty())
}

/// The name of each dependency in a manifest, and whether it has `package = "mcp-typestate"`.
fn dependencies(manifest: &str) -> BTreeMap<String, bool> {
    let (mut found, mut table, mut key, mut depth) = (BTreeMap::new(), String::new(), String::new(), 0_usize);
    for line in manifest.trim_start_matches('\u{feff}').lines() {
        let line = line.split('#').next().unwrap_or_default().replace([' ', '\t', '"', '\''], "");
        match (line.strip_prefix('['), line.split_once('=')) {
            // A `cfg` in a table's name may have a `=`.
            (Some(header), _) if depth == 0 => (table, key) = (header.replace(['[', ']'], ""), String::new()),
            (_, Some((start, _))) if depth == 0 => start.clone_into(&mut key),
            _ => {}
        }
        depth = (depth + line.matches(['[', '{']).count()).saturating_sub(line.matches([']', '}']).count());

        let path = table.split('.').chain(key.split('.')).filter(|part| !part.is_empty());
        if let Some(name) = path.skip_while(|part| !part.ends_with("dependencies")).nth(1) {
            let names_library = |pair: &str| pair.strip_prefix("package=") == Some(PACKAGE);
            *found.entry(name.to_owned()).or_default() |= line.split(['{', '}', ',', '.']).any(names_library);
        }
    }
    found
}

fn replace(code: TokenStream, name: &Ident) -> TokenStream {
    let mut tokens: Vec<TokenTree> = Vec::new();
    for token in code {
        let follows_colons = matches!(&tokens[..], [.., TokenTree::Punct(first), TokenTree::Punct(second)]
            if (first.as_char(), first.spacing(), second.as_char()) == (':', Spacing::Joint, ':'));
        let mut replaced = match &token {
            TokenTree::Ident(ident) if follows_colons && ident == "mcp_typestate" => name.clone().into(),
            TokenTree::Group(group) => Group::new(group.delimiter(), replace(group.stream(), name)).into(),
            _ => token.clone(),
        };
        replaced.set_span(token.span());
        tokens.push(replaced);
    }
    tokens.into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::library_name;

    fn name(manifests: &[&str]) -> Option<String> {
        library_name(manifests.iter().map(|text| (*text).to_owned()))
    }

    #[test]
    fn each_way_to_rename_a_dependency_is_found() {
        for manifest in [
            "[dependencies]\nserde = \"1\"\nmcp = { package = \"mcp-typestate\", version = \"0.1\" }",
            "\u{feff}[dev-dependencies] # tests\r\n\"mcp\" = {version='0.1',package='mcp-typestate'}\r\n",
            "[[bin]]\nname = \"a\"\n[dependencies.mcp]\nversion = \"0.1\"\npackage = \"mcp-typestate\"",
            "[dependencies]\nmcp.version = \"0.1\"\nmcp.package = \"mcp-typestate\"",
            "[target.'cfg(target_os = \"linux\")'.dependencies]\nmcp = { package = \"mcp-typestate\" }",
            "[dependencies]\nmcp = { features = [\n  \"server\",\n], package = \"mcp-typestate\" }",
            "[dependencies]\nmcp = {\n  version = \"0.1\",\n  package = \"mcp-typestate\",\n}\n# mcp-typestate = \"0.1\"",
        ] {
            assert_eq!(name(&[manifest]).as_deref(), Some("mcp"), "{manifest}");
        }
    }

    #[test]
    fn a_workspace_renames_it_only_for_a_member_that_inherits_it() {
        let workspace = "[workspace.dependencies]\nmcp = { package = \"mcp-typestate\" }";
        assert_eq!(name(&["[dependencies]\nmcp.workspace = true", workspace]).as_deref(), Some("mcp"));
        assert_eq!(name(&["[dependencies]\nserde = \"1\"", workspace]), None);
    }

    #[test]
    fn the_usual_name_is_kept_unless_there_is_exactly_one_other() {
        for dependencies in [
            "mcp-typestate = \"0.2\"\nold = { package = \"mcp-typestate\" }",
            "new = { package = \"mcp-typestate\" }\nold = { package = \"mcp-typestate\" }",
            "host = { package = \"mcp-typestate-host\" }",
        ] {
            assert_eq!(name(&[&format!("[dependencies]\n{dependencies}")]), None, "{dependencies}");
        }
    }
}
