//! Holds the table in `docs/gates.md` against the book, and against the specification.

use std::collections::BTreeMap;

use mcp_typestate::revision::Revision;
use serde_json::Value;

use crate::case::{Case, assert_no_faults, files_under, quoted, read, rows};
use crate::quality;

/// In place of a method, for a gate that holds on every request.
const ANY: &str = "any";

/// Its gate is that only one method makes a `RootsNotifier`, so the error is the compiler's own.
const GATED_BY_POSSESSION: &str = "announcements/roots_changed";

struct Row {
    method: String,
    sender: String,
    is_conditional: bool,
    /// The side that must have advertised it, and the wire path.
    capability: Option<(String, String)>,
    revisions: Vec<Revision>,
    /// The names of methods, without their types.
    api: Vec<String>,
    test: String,
}

/// A gate in one revision. Several conditions of one method may have the same.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Gate {
    method: String,
    sender: String,
    is_conditional: bool,
    capability: Option<(String, String)>,
    revision: Revision,
}

fn table() -> Vec<Row> {
    let page = read("../docs/gates.md");
    let rows = rows(&page).filter(|row| row[0] != "Method").map(|row| {
        let [method, sender, when, capability, revisions, api, test] = row[..] else {
            panic!("a row of docs/gates.md must have seven cells: {row:?}")
        };
        let (first, last) = match revisions {
            "all" => ("", "9"),
            _ => revisions.split_once(" to ").unwrap_or((revisions, revisions)),
        };
        let revisions = Revision::ALL.iter().filter(|revision| (first..=last).contains(&revision.as_str()));
        Row {
            method: quoted(method).next().unwrap_or(ANY).to_owned(),
            sender: sender.to_owned(),
            is_conditional: !when.is_empty(),
            capability: capability.split_once(' ').map(|(side, path)| (side.into(), path.replace('`', ""))),
            revisions: revisions.copied().collect(),
            api: quoted(api).filter_map(|path| Some(path.split_once("::")?.1.to_owned())).collect(),
            test: test.to_owned(),
        }
    });
    rows.collect()
}

impl Row {
    fn fault(&self, library: &str) -> Option<String> {
        if let Some(name) = self.api.iter().find(|name| !library.contains(&format!(" fn {name}"))) {
            return Some(format!("names `{name}`, which the library does not have"));
        }
        let case =
            self.test.split_once("](../ui-tests/cases/").and_then(|(_, rest)| rest.strip_suffix(".rs)"));
        let Some(case) = case.map(|name| Case { name: name.to_owned() }) else {
            return match (&self.capability, self.test.as_str()) {
                (None, "ungated") => None,
                (Some((side, path)), "task hosting") if side == "client" && is_within(path, "tasks") => None,
                _ => Some("needs a case: it is neither ungated nor task hosting".to_owned()),
            };
        };
        let (twin, error) = (read(case.twin()), read(case.snapshot()));
        if !self
            .api
            .iter()
            .any(|name| twin.contains(&format!(".{name}(")) || twin.contains(&format!(".{name}::<")))
        {
            return Some(format!("has a case, {}, that does not use its API", case.name));
        }
        let (_, path) = self.capability.as_ref().filter(|_| case.name != GATED_BY_POSSESSION)?;
        let mut names = quality::advice(&error).chain([quality::headline(&error)]).flat_map(quoted);
        (!names.any(|name| is_within(name, path))).then(|| format!("has a case that does not name `{path}`"))
    }
}

/// Whether proving `path` proves `parent`.
fn is_within(path: &str, parent: &str) -> bool {
    path.strip_prefix(parent).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

#[test]
fn every_gate_has_a_case_or_is_ungated_or_is_task_hosting() {
    let sources =
        files_under("../src").into_iter().filter(|file| file.extension().is_some_and(|end| end == "rs"));
    let (library, table): (String, _) = (sources.map(read).collect(), table());
    assert!(!table.is_empty(), "docs/gates.md has no table");
    assert_no_faults(table.iter().filter_map(|row| {
        Some(format!("the row of `{}` from the {} {}", row.method, row.sender, row.fault(&library)?))
    }));
}

#[test]
#[ignore = "reads gates.json from MCP_SPEC_DIR"]
fn the_table_has_exactly_the_gates_of_the_specification() {
    let folder = std::env::var("MCP_SPEC_DIR").expect("MCP_SPEC_DIR names the folder of gates.json");
    let specification: Value = serde_json::from_str(&read(format!("{folder}/gates.json"))).unwrap();
    let list = |value: &Value| value.as_array().expect("a list").clone();
    let text = |value: &Value| value.as_str().expect("a string").to_owned();

    // How many more times the specification has each gate than the table has.
    let mut surplus = BTreeMap::<Gate, i32>::new();
    let mut add = |method: &str, sender: &str, is_conditional, gate: &Value, revisions: &Value| {
        let path = || list(&gate["path"]).iter().map(text).collect::<Vec<_>>().join(".");
        let capability = gate.is_object().then(|| (text(&gate["side"]), path()));
        for revision in list(revisions).iter().map(|date| text(date).parse().unwrap()) {
            let (method, sender, capability) = (method.to_owned(), sender.to_owned(), capability.clone());
            *surplus.entry(Gate { method, sender, is_conditional, capability, revision }).or_default() += 1;
        }
    };
    for message in list(&specification["messages"]) {
        let (method, sender) = (text(&message["method"]), text(&message["sender"]));
        add(&method, &sender, false, &message["gate"], &message["revisions"]);
        if let Some(also) = message.get("also_requires") {
            add(&method, &sender, false, &also["gate"], &message["revisions"]);
        }
        for gate in list(&message["parameter_gates"]) {
            add(&method, &sender, true, &gate["gate"], &gate["revisions"]);
        }
    }
    for gate in list(&specification["any_request_gates"]) {
        let sender = if gate["gate"]["side"] == "server" { "client" } else { "server" };
        add(ANY, sender, true, &gate["gate"], &gate["revisions"]);
    }

    for Row { method, sender, is_conditional, capability, revisions, .. } in table() {
        for revision in revisions {
            let (method, sender, capability) = (method.clone(), sender.clone(), capability.clone());
            *surplus.entry(Gate { method, sender, is_conditional, capability, revision }).or_default() -= 1;
        }
    }
    assert_no_faults(surplus.iter().filter(|(_, surplus)| **surplus != 0).map(|(gate, surplus)| {
        format!("{} lacks {gate:?}", if *surplus > 0 { "docs/gates.md" } else { "the specification" })
    }));
}
