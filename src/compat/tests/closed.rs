use serde_json::json;

use super::parse;
use crate::compat::undeclared_key;

#[test]
fn the_closed_reading_names_a_key_that_is_not_declared() {
    let tagged = "{'oneOf': [{'properties': {'k': {'const': 1}, 'x': {}}}, {'properties': {'k': {'enum': [2]}, 'y': {}}}]}";
    let tree = "{'properties': {'kids': {'items': {'$ref': '#'}}}}";
    let or_free = "{'properties': {'a': {'anyOf': [{'properties': {'x': {}}}, {'type': 'object'}]}}}";
    let or_null = "{'properties': {'a': {'anyOf': [{'properties': {'x': {}}}, {'type': 'null'}]}}}";
    for (schema, arguments, expected) in [
        ("{'type': 'object'}", "{}", None),
        ("{'type': 'object'}", "{'a': 1}", Some("a")),
        ("{'required': ['a']}", "{'a': {'free': 1}}", None),
        ("{'additionalProperties': true}", "{'a': 1}", None),
        ("{'patternProperties': {'^a': {}}}", "{'b': 1}", None),
        ("{'additionalProperties': {'properties': {'x': {}}}}", "{'a': {'y': 1}}", Some("a.y")),
        ("{'properties': {'a': {'type': 'object'}}}", "{'a': {'y': 1}}", None),
        ("{'properties': {'a': {'properties': {}}}}", "{'a': {'y': 1}}", None),
        ("{'allOf': [{'properties': {'a': {}}}, {'properties': {'b': {}}}]}", "{'a': 1, 'b': 1}", None),
        ("{'properties': {'a': {}}, 'anyOf': [{'required': ['a']}, {}]}", "{'b': 1}", Some("b")),
        ("{'if': {'required': ['a']}, 'then': {'properties': {'b': {}}}}", "{'a': 1, 'b': 1}", None),
        (
            "{'properties': {'a': {'prefixItems': [{}, {'properties': {'x': {}}}]}}}",
            "{'a': [{'y': 1}, {'y': 1}]}",
            Some("a.1.y"),
        ),
        ("{'$ref': '#'}", "{'a': 1}", Some("a")),
        (tagged, "{'k': 1.0, 'x': 1}", None),
        (tagged, "{'k': 1, 'y': 1}", Some("y")),
        (tree, "{'kids': [{}, {'kids': [{'pets': 1}]}]}", Some("kids.1.kids.0.pets")),
        (or_free, "{'a': {'y': 1}}", None),
        (or_null, "{'a': {'y': 1}}", Some("a.y")),
    ] {
        assert_eq!(
            undeclared_key(&parse(schema), &parse(arguments)).as_deref(),
            expected,
            "{schema} {arguments}"
        );
    }
}

#[test]
fn large_arguments_are_within_the_budget() {
    let branch = |tag| json!({"properties": {"kind": {"const": tag}, "a": {}, "b": {}}});
    let schema =
        json!({"properties": {"rows": {"items": {"oneOf": (0..100).map(branch).collect::<Vec<_>>()}}}});
    let mut rows = vec![json!({"kind": 99}); 1500];
    rows.push(json!({"kind": 0, "c": 1}));
    assert_eq!(undeclared_key(&schema, &json!({"rows": rows})).as_deref(), Some("rows.1500.c"));
}
