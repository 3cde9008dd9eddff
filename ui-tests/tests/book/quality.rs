//! The bar that every snapshot must meet.

use mcp_typestate::caps;

use crate::case::{Case, assert_no_faults, files_under, quoted, read};

const MOST_LINES: usize = 20;

/// The machinery of type-level sets, and the signs of a type too long to print.
const INTERNALS: &str = "UInt< UTerm TArr< ATerm typenum Find< SameHash NotIn< NotOn< Hit< Miss Is< Branch Leaf \
    Pair< Field< Tree SortKey SpanOf Witness Concrete Contains< AllIn< __ long-type ...>";

/// What differs with the `rust-src` component, with the versions of dependencies or with features.
const UNSTABLE: [&str; 4] = ["$RUST", "$CARGO", "other types implement", "types implement the trait"];

const REMEDIES: &str = "add call check choose declare pass pin remove require return use write";

/// A message can hold a wire name only as a literal, which the library has only for its own markers, and for
/// an extension whose message is sent. These errors give the name of the marker's type.
const NAMED_BY_TYPE: [&str; 10] = [
    "contracts/prompt_not_proven",
    "contracts/template_not_proven",
    "contracts/tool_not_proven",
    "extensions/client_settings",
    "extensions/generic_set",
    "extensions/proof_settings",
    "extensions/settings",
    "revisions/extension_too_new",
    "sets/library_bound",
    "sides/extension",
];

pub fn count_errors(output: &str) -> usize {
    output.lines().filter(|line| line.starts_with("error")).count()
}

pub fn headline(output: &str) -> &str {
    output.lines().find(|line| line.starts_with("error")).unwrap_or_default()
}

/// The lines of `output` in which the library speaks: labels and notes, without the quoted code.
pub fn advice(output: &str) -> impl Iterator<Item = &str> {
    let remarks = output.lines().filter_map(|line| line.split_once("^ ").or(line.split_once("= note: ")));
    remarks.map(|(_, text)| text).filter(|text| !text.starts_with("required "))
}

/// `output` without the compiler's drawing: its underlines, and its mark for a line that it cut.
fn words_of(output: &str) -> String {
    let lines = output.lines().filter(|line| line.contains(char::is_alphanumeric));
    lines.collect::<Vec<_>>().join("\n").replace("| ...", "| ")
}

fn faults(name: &str, output: &str) -> Vec<String> {
    let mut faults = Vec::new();
    if count_errors(output) != 1 || output.lines().any(|line| line.starts_with("warning")) {
        faults.push("is not exactly one error".to_owned());
    }
    if output.lines().count() > MOST_LINES {
        faults.push(format!("has more than {MOST_LINES} lines"));
    }

    // A forgery that names an internal itself is answered in those words.
    let (shown, source) = (words_of(output), read(Case { name: name.to_owned() }.misuse()));
    let banned = INTERNALS.split_whitespace().chain(UNSTABLE);
    let leaks = banned.filter(|word| shown.contains(word) && !source.contains(word));
    faults.extend(leaks.map(|word| format!("shows `{word}`")));

    let headline = headline(output);
    if headline.starts_with("error[E0277]") {
        let mut words = advice(output).flat_map(str::split_whitespace);
        if !words.any(|word| REMEDIES.split(' ').any(|verb| verb == word)) {
            faults.push("gives no remedy".to_owned());
        }
        let is_about_a_capability = (headline.contains("capability") || headline.contains("proven"))
            && !headline.contains("is not a capability");
        let mut names = advice(output).chain([headline]).flat_map(quoted);
        let has_wire_name = names
            .any(|name| name.starts_with("extensions.") || caps::ALL.iter().any(|info| info.name() == name));
        if is_about_a_capability && !has_wire_name && !NAMED_BY_TYPE.contains(&name) {
            faults.push("gives no wire name".to_owned());
        }
    }
    faults
}

#[test]
fn every_snapshot_meets_the_bar() {
    assert_no_faults(Case::all().iter().flat_map(|case| {
        let faults = faults(&case.name, &read(case.snapshot()));
        faults.into_iter().map(|fault| format!("{} {fault}", case.snapshot()))
    }));
}

#[test]
fn the_bar_catches_poor_errors() {
    let good = read("cases/client/tools_list.stderr");
    for (poor, fault) in [
        (format!("{good}error: again\n"), "is not exactly one error"),
        (format!("{good}{}", "  |\n".repeat(10)), "has more than 20 lines"),
        (good.replace("`Prompts`", "`Leaf<Prompts>`"), "shows `Leaf`"),
        (good.replace("`Prompts`", "`(Prompts, Vec<...>)`"), "shows `...>`"),
        (good.replace("`Prompts`", "`__Slot`"), "shows `__`"),
        (good.replace("$WORKSPACE", "$RUST"), "shows `$RUST`"),
        (good.replace("= note: ", "= note: required "), "gives no remedy"),
        (good.replace("`tools`", "`Tools`"), "gives no wire name"),
    ] {
        assert_eq!(faults("client/tools_list", &poor), [fault]);
    }
}

/// A method is gated if its signature has `Has` or a bound from `caps::bounds`.
#[test]
fn every_gated_method_has_a_case() {
    let snapshots: Vec<_> = Case::all().iter().map(|case| read(case.snapshot())).collect();
    let mut gated = Vec::new();
    for file in files_under("../src").iter().filter(|file| file.extension().is_some_and(|end| end == "rs")) {
        let path = file.strip_prefix("..").unwrap().to_string_lossy().replace('\\', "/");
        for rest in read(file).split("    pub fn ").skip(1) {
            let signature = rest.split('{').next().unwrap();
            if [": Has", ": Allows", ": Announces", ": Cancels", ": ProvenIn"]
                .iter()
                .any(|bound| signature.contains(bound))
            {
                gated.push((path.clone(), signature.split(['<', '(']).next().unwrap().to_owned()));
            }
        }
    }
    assert!(gated.contains(&("src/client/api/mod.rs".into(), "tools_list".into())), "the search is broken");
    assert_no_faults(gated.iter().filter_map(|(path, method)| {
        let is_about = |error: &String| error.contains(path) && error.contains(&format!("::{method}`"));
        (!snapshots.iter().any(is_about)).then(|| format!("`{method}` in {path} has no case"))
    }));
}
