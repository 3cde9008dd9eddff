//! Large schemas get a verdict, and those built to be costly get `unknown`.

use serde_json::{Value, json};

use super::{Verdict, compare_schemas, worst};

fn verdict(approved: &Value, live: &Value) -> Verdict {
    worst(&compare_schemas("inputSchema", approved, live))
}

/// Makes a definition from a reference to the next.
type Link = fn(Value) -> Value;

fn chain(length: usize, link: Link, last: Value) -> Value {
    let next = |index: usize| json!({"$ref": format!("#/$defs/{index}")});
    let mut definitions: Value =
        (0..length).map(|index| (index.to_string(), link(next(index + 1)))).collect();
    definitions[length.to_string()] = last;
    json!({"properties": {"a": next(0)}, "$defs": definitions})
}

#[test]
fn large_schemas_are_within_the_budget() {
    let wide = |count: usize| {
        let names: Vec<_> = (0..1000).map(|index| format!("p{index}")).collect();
        let properties: Value =
            (0..count).map(|index| (format!("p{index}"), json!({"type": "string"}))).collect();
        json!({"properties": properties, "required": names, "additionalProperties": false})
    };
    let listed = |count: usize| json!({"properties": {"a": {"enum": (0..count).collect::<Vec<_>>()}}});
    let tagged = |count: usize| {
        let branch = |tag| json!({"properties": {"a": {"type": "string"}, "kind": {"const": tag}}, "required": ["kind"]});
        json!({"oneOf": (0..count).map(branch).collect::<Vec<_>>()})
    };
    for (smaller, larger) in
        [(wide(2000), wide(2010)), (listed(5000), listed(5001)), (tagged(100), tagged(101))]
    {
        assert_eq!(verdict(&smaller, &larger), Verdict::Compatible);
        assert_eq!(verdict(&larger, &smaller), Verdict::Breaking, "{:.60}", smaller.to_string());
    }
}

#[test]
fn a_definition_that_is_reached_in_many_ways_is_compared_once() {
    let tree = |last| chain(30, |next| json!({"properties": {"l": next, "r": next}}), json!({"type": last}));
    assert_eq!(verdict(&tree("integer"), &tree("number")), Verdict::Compatible);
    assert_eq!(verdict(&tree("number"), &tree("integer")), Verdict::Breaking);
}

#[test]
fn costly_schemas_end_quickly_and_are_never_compatible() {
    let links: [(usize, Link); 5] = [
        (40, |next| json!({"allOf": [next, next]})),
        (40, |next| json!({"oneOf": [next, {"not": next}], "allOf": [next, next]})),
        (40, |next| json!({"properties": {"l": next, "r": next}, "required": ["l", "r"]})),
        (150, |next| json!({"items": next, "type": "array"})),
        (1000, |next| json!({"not": {"not": next}})),
    ];
    for (length, link) in links {
        let [approved, live] = ["number", "integer"].map(|last| chain(length, link, json!({"type": last})));
        assert!(verdict(&approved, &live) >= Verdict::Unknown, "{}", link(Value::Null));
    }
}

#[test]
fn the_report_is_bounded() {
    let described = |text: &str, count: usize| -> Value {
        json!({"properties": (0..count).map(|index| (index.to_string(), json!({"title": text}))).collect::<Value>()})
    };
    let differences = compare_schemas("inputSchema", &described("a", 1500), &described("b", 1500));
    assert_eq!((differences.len(), worst(&differences)), (1001, Verdict::Unknown));

    let shared = |index: usize| (index.to_string(), json!({"$ref": "#/$defs/A"}));
    let live = json!({"properties": (0..500).map(shared).collect::<Value>(), "$defs": {"A": {"title": "b".repeat(100_000)}}});
    let differences = compare_schemas("inputSchema", &described("a", 500), &live);
    assert!(differences.len() < 50 && worst(&differences) == Verdict::Unknown);
}
