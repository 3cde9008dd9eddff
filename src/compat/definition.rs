//! The fields of a tool, a prompt and a resource template, other than schemas.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::report::{Location, Report, Sides, changed_fields};
#[cfg(any(feature = "contract", feature = "validation"))]
use super::schema::compare as compare_schemas;
use super::{Kind, Role, Verdict};

/// Each hint of a tool, with its default. Every default is the dangerous value.
const HINTS: [(&str, bool); 4] =
    [("readOnlyHint", false), ("destructiveHint", true), ("idempotentHint", false), ("openWorldHint", true)];

pub(super) fn compare(kind: Kind, approved: &Value, live: &Value, report: &mut Report) {
    for (key, sides) in changed_fields(approved, live) {
        let at = &Location::default().join(key);
        // An absent object means what an empty one does.
        let are_objects = sides.0.into_iter().chain(sides.1).all(Value::is_object);
        let (before, after) = (&approved[key], &live[key]);
        match (kind, key, sides) {
            (_, "title" | "description" | "icons", _) | (Kind::Template, "name", _) => {
                report.wording(at, sides);
            }
            (_, "name", _) | (Kind::Template, "uriTemplate", _) => {
                report.add(at, sides, "renamed", Verdict::Breaking);
            }
            (_, "_meta", _) if are_objects && changed_fields(before, after).next().is_none() => {}
            (Kind::Tool, "inputSchema", _) => {
                let no_arguments = serde_json::json!({"type": "object"});
                let (before, after) = (sides.0.unwrap_or(&no_arguments), sides.1.unwrap_or(&no_arguments));
                compare_schemas(Role::Arguments, at, before, after, report);
            }
            (Kind::Tool, "outputSchema", (None, _)) => {
                report.add(at, sides, "output-schema-added", Verdict::Compatible);
            }
            (Kind::Tool, "outputSchema", (_, None)) => {
                report.add(at, sides, "output-schema-removed", Verdict::Breaking);
            }
            (Kind::Tool, "outputSchema", _) => compare_schemas(Role::Result, at, before, after, report),
            (Kind::Tool, "annotations", _) if are_objects => tool_annotations(at, before, after, report),
            (Kind::Tool, "execution", _) if are_objects => execution(at, before, after, report),
            (Kind::Prompt, "arguments", _) => prompt_arguments(at, sides, report),
            (Kind::Template, "annotations", _) if are_objects => {
                template_annotations(at, before, after, report);
            }
            (Kind::Template, "mimeType", (None, _)) => {
                report.add(at, sides, "mime-type-added", Verdict::Compatible);
            }
            (Kind::Template, "mimeType", _) => {
                report.add(at, sides, "mime-type-changed", Verdict::Breaking);
            }
            _ => report.unknown_field(at, sides),
        }
    }
}

#[cfg(not(any(feature = "contract", feature = "validation")))]
fn compare_schemas(_: Role, at: &Location, approved: &Value, live: &Value, report: &mut Report) {
    if approved != live {
        report.each_leaf(at, (Some(approved), Some(live)), super::NOT_JUDGED, Verdict::Unknown);
    }
}

/// `None` if either is not a boolean.
fn flags((before, after): Sides<'_>, default: bool) -> Option<(bool, bool)> {
    before.map_or(Some(default), Value::as_bool).zip(after.map_or(Some(default), Value::as_bool))
}

fn tool_annotations(at: &Location, approved: &Value, live: &Value, report: &mut Report) {
    for (key, sides) in changed_fields(approved, live) {
        let at = &at.join(key);
        let dangerous = HINTS.iter().find(|hint| hint.0 == key).map(|hint| hint.1);
        // The specification gives these two no meaning for a read-only tool, so it may leave them out.
        let is_moot = matches!(key, "destructiveHint" | "idempotentHint")
            && live["readOnlyHint"] == true
            && sides.1.is_none();
        match dangerous.and_then(|default| flags(sides, default)) {
            None if key == "title" => report.wording(at, sides),
            None => report.unknown_field(at, sides),
            Some((before, after)) if before == after => {}
            Some((_, after)) if Some(after) == dangerous && !is_moot => {
                report.add(at, sides, "hint-less-safe", Verdict::Sensitive);
            }
            Some(_) => _ = report.add(at, sides, "hint-no-less-safe", Verdict::Compatible),
        }
    }
}

fn execution(at: &Location, approved: &Value, live: &Value, report: &mut Report) {
    let support = |value: Option<&Value>| {
        let name = value.map_or(Some("forbidden"), Value::as_str);
        ["forbidden", "optional", "required"].into_iter().find(|known| Some(*known) == name)
    };
    for (key, sides) in changed_fields(approved, live) {
        let at = &at.join(key);
        match (key, support(sides.0), support(sides.1)) {
            ("taskSupport", Some(before), Some(after)) if before == after => {}
            ("taskSupport", Some(_), Some(after)) => {
                let verdict = if after == "optional" { Verdict::Compatible } else { Verdict::Breaking };
                report.add(at, sides, "task-support-changed", verdict);
            }
            ("taskSupport", ..) => _ = report.add(at, sides, "task-support-changed", Verdict::Unknown),
            _ => report.unknown_field(at, sides),
        }
    }
}

fn template_annotations(at: &Location, approved: &Value, live: &Value, report: &mut Report) {
    let roles = |audience: &Value| -> Option<BTreeSet<_>> {
        Some(audience.as_array()?.iter().map(Value::to_string).collect())
    };
    for (key, sides) in changed_fields(approved, live) {
        let at = &at.join(key);
        match key {
            "lastModified" | "priority" => report.wording(at, sides),
            "audience" if roles(&approved[key]).is_some_and(|set| Some(set) == roles(&live[key])) => {}
            "audience" => _ = report.add(at, sides, "audience-changed", Verdict::Sensitive),
            _ => report.unknown_field(at, sides),
        }
    }
}

/// Each argument with its index. `None` unless every one has a name of its own.
fn by_name(arguments: Option<&Value>) -> Option<BTreeMap<&str, (usize, &Value)>> {
    let Some(arguments) = arguments else { return Some(BTreeMap::new()) };
    let (list, mut named) = (arguments.as_array()?, BTreeMap::new());
    for (index, argument) in list.iter().enumerate() {
        named.insert(argument["name"].as_str()?, (index, argument));
    }
    (named.len() == list.len()).then_some(named)
}

fn prompt_arguments(at: &Location, sides: Sides<'_>, report: &mut Report) {
    let Some((approved, live)) = by_name(sides.0).zip(by_name(sides.1)) else {
        report.add(at, sides, "not-proven", Verdict::Unknown);
        return;
    };
    for (name, &(index, before)) in &approved {
        let at = &at.join_as(name, &index.to_string());
        let Some(&(_, after)) = live.get(name) else {
            report.add(at, (Some(before), None), "argument-removed", Verdict::Breaking);
            continue;
        };
        for (key, sides) in changed_fields(before, after) {
            let at = &at.join(key);
            match (key, flags(sides, false)) {
                ("title" | "description", _) => report.wording(at, sides),
                ("required", Some((false, true))) => {
                    report.add(at, sides, "argument-required", Verdict::Breaking);
                }
                ("required", Some((true, false))) => {
                    report.add(at, sides, "argument-optional", Verdict::Compatible);
                }
                ("required", Some(_)) => {}
                _ => report.unknown_field(at, sides),
            }
        }
    }
    for (name, &(_, added)) in live.iter().filter(|(name, _)| !approved.contains_key(*name)) {
        let (rule, verdict) = match added.get("required") {
            None | Some(Value::Bool(false)) => ("argument-added", Verdict::Compatible),
            Some(_) => ("argument-required", Verdict::Breaking),
        };
        report.add(&at.join(name), (None, Some(added)), rule, verdict);
    }
}
