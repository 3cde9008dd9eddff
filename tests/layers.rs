//! Holds the source to the layers in docs/architecture.md: a module uses only those that come before it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

/// Each parent module, with its children from the lowest to the highest.
const ORDERS: [(&str, &str); 3] = [
    (
        "",
        "text sync json validation capability protocol compat policy extension negotiation lock contract error connection transport client server advice manual",
    ),
    ("client", "handlers session request subscription catalog connect handle api negotiated builder"),
    (
        "server",
        "error input config request handler tasks registry state service survey consumers session http handle serve builder mock",
    ),
];

#[test]
fn no_module_uses_a_later_one() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let (mut wrong, mut checked) = (Vec::new(), 0);
    for (parent, order) in ORDERS {
        let rank = |name: &str| order.split(' ').position(|known| known == name);
        let depth = usize::from(!parent.is_empty());
        let exports =
            re_exports(&code(&source.join(parent).join(if depth == 0 { "lib.rs" } else { "mod.rs" })));
        for file in files_under(&source.join(parent)) {
            let module = module_path(file.strip_prefix(&source).unwrap());
            let Some(own) = module.get(depth).filter(|name| *name != "lib") else { continue };
            let own_rank = rank(own).unwrap_or_else(|| panic!("add `{own}` to the order of `{parent}`"));
            for path in paths_in(&code(&file), &module) {
                let Some(name) = path.get(depth).filter(|_| depth == 0 || path[0] == parent) else {
                    continue;
                };
                let used = exports.get(name).unwrap_or(name);
                checked += 1;
                if rank(used) > Some(own_rank) {
                    wrong.push(format!(
                        "{} uses `{}`, from the later `{used}`",
                        file.display(),
                        path.join("::")
                    ));
                }
            }
        }
    }
    assert!(checked > 500, "only {checked} paths were found");
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

fn files_under(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| files_under(&entry.unwrap().path())).collect(),
        Err(_) => {
            path.extension().filter(|ending| *ending == "rs").map(|_| path.to_owned()).into_iter().collect()
        }
    }
}

fn module_path(file: &Path) -> Vec<String> {
    let names =
        file.with_extension("").iter().map(|name| name.to_str().unwrap().to_owned()).collect::<Vec<_>>();
    names.into_iter().filter(|name| name != "mod").collect()
}

/// A file without its comments and its unit tests.
fn code(file: &Path) -> String {
    let text = fs::read_to_string(file).unwrap();
    let lines = text.lines().take_while(|line| *line != "mod tests {");
    lines.filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join("\n")
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// The child module that each name of a `pub use` comes from.
fn re_exports(code: &str) -> BTreeMap<String, String> {
    let statements =
        code.split("\npub use ").skip(1).filter_map(|rest| rest.split_once(';')?.0.split_once("::"));
    let names = statements
        .flat_map(|(module, names)| words(names).map(move |name| (name.to_owned(), module.to_owned())));
    // `contract` is both a module and a macro from another crate.
    names.filter(|(_, module)| module != "mcp_typestate_macros").collect()
}

/// Each path that begins with `crate::` or `super::`, made absolute. A `{..}` list gives one for each entry.
fn paths_in(code: &str, module: &[String]) -> Vec<Vec<String>> {
    let starts = code.match_indices("crate::").chain(code.match_indices("super::"));
    let mut paths = Vec::new();
    for (start, _) in starts.filter(|(start, _)| !code[..*start].ends_with(':')) {
        let rest = &code[start..];
        let (prefix, rest) =
            rest.split_at(rest.find(|c: char| !c.is_alphanumeric() && c != '_' && c != ':').unwrap());
        let list = rest
            .strip_prefix('{')
            .filter(|_| prefix.ends_with("::"))
            .map_or("", |list| list.split_once('}').unwrap().0);
        for entry in list.split(',') {
            let mut path = module.to_vec();
            for word in words(prefix).chain(words(entry)) {
                match word {
                    "crate" => path.clear(),
                    "super" => _ = path.pop(),
                    name => path.push(name.to_owned()),
                }
            }
            paths.push(path);
        }
    }
    paths
}
