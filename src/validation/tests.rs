use serde_json::{Map, Value, json};

use crate::validation::Validator;

fn check(schema: Value, instance: Value) -> Result<(), String> {
    Validator::new(&schema).unwrap().check(&instance)
}

#[track_caller]
fn assert_refused(schema: Value, cause: &str) {
    let error = Validator::new(&schema).unwrap_err();
    assert!(error.contains(cause), "{error}");
}

/// A schema of `count` definitions, each of which `link` makes from a reference to the next.
fn linked(count: usize, link: impl Fn(Value) -> Value) -> Value {
    let reference = |index: usize| json!({"$ref": format!("#/$defs/{index}")});
    let mut definitions: Map<_, _> = (0..count).map(|i| (i.to_string(), link(reference(i + 1)))).collect();
    definitions.insert(count.to_string(), json!({"type": "integer"}));
    json!({"$defs": definitions, "$ref": "#/$defs/0"})
}

fn nested(levels: usize, innermost: Value, wrap: impl Fn(Value) -> Value) -> Value {
    (0..levels).fold(innermost, |inner, _| wrap(inner))
}

fn in_arrays(levels: usize, innermost: Value) -> Value {
    nested(levels, innermost, |inner| Value::Array(vec![inner]))
}

#[test]
fn an_error_names_the_path_and_the_rule_but_not_the_value() {
    let stop = json!({"properties": {"id": {"maximum": 10}, "key": {"maxLength": 3}}, "required": ["id"]});
    let schema = json!({"properties": {"stops": {"items": {"anyOf": [stop, {"type": "null"}]}}}, "required": ["stops"]});
    for (instance, message) in [
        (json!({}), r#""stops" is a required property (`required`)"#),
        (json!({"stops": [null, {"id": 11}]}), "`stops[1].id` is greater than the maximum of 10 (`maximum`)"),
        (json!({"stops": [{}]}), r#"in `stops[0]`, "id" is a required property (`required`)"#),
        (
            json!({"stops": [{"id": 1, "key": "secret"}]}),
            "`stops[0].key` is longer than 3 characters (`maxLength`)",
        ),
    ] {
        assert_eq!(check(schema.clone(), instance).unwrap_err(), message);
    }
    assert_eq!(check(schema, json!({"stops": [{"id": 10.0}]})), Ok(()));
}

#[test]
fn an_error_is_that_of_the_variant_with_the_right_tag() {
    let variant = |tag, max| json!({"properties": {"kind": {"const": tag}, "n": {"maximum": max}}});
    let error = check(json!({"oneOf": [variant("a", 1), variant("b", 2)]}), json!({"kind": "b", "n": 3}));
    assert_eq!(error.unwrap_err(), "`n` is greater than the maximum of 2 (`maximum`)");
}

#[test]
fn an_error_is_short_and_escaped() {
    let key = "\u{1b}[2J\n".repeat(10_000);
    for schema in [json!({"additionalProperties": false}), json!({"additionalProperties": {"const": key}})] {
        let error = check(schema, json!({&key: 1})).unwrap_err();
        assert!(error.len() < 2000 && !error.contains(['\u{1b}', '\n']), "{error}");
    }
}

#[test]
fn the_dialect_is_2020_12_unless_the_schema_names_another() {
    let draft_7 = "http://json-schema.org/draft-07/schema#";
    assert!(check(json!({"prefixItems": [false]}), json!([1])).is_err());
    assert!(check(json!({"$schema": draft_7, "prefixItems": [false]}), json!([1])).is_ok());
    assert!(check(json!({"$schema": draft_7, "items": [false]}), json!([1])).is_err());
    let annotated = json!({"$schema": draft_7, "format": "email", "contentEncoding": "base64"});
    assert_eq!(check(annotated, json!("?")), Ok(()));
    assert_refused(json!({"$schema": "urn:example:dialect"}), "the dialect `urn:example:dialect`");
    assert_refused(json!({"properties": {"a": {"type": "text"}}}), "not valid at `#/properties/a/type`");
}

#[test]
fn references_resolve_only_within_the_schema() {
    let definitions = json!({"a": {"$id": "a", "minimum": 1}, "b": {"$anchor": "b", "maximum": 2}});
    let schema = json!({"$id": "example://schemas/root", "$defs": definitions, "allOf": [{"$ref": "a"}, {"$ref": "#b"}]});
    let valid = [0, 1, 3].map(|n| check(schema.clone(), json!(n)).is_ok());
    assert_eq!(valid, [false, true, false]);

    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "{}").unwrap();
    let path = file.path().to_str().unwrap().replace('\\', "/");
    assert_refused(
        json!({"$ref": format!("file:///{}", path.trim_start_matches('/'))}),
        "nothing is fetched",
    );
    assert_refused(json!({"$ref": "#/$defs/missing"}), "cannot be resolved");
}

#[test]
fn a_schema_past_a_limit_is_refused() {
    assert_refused(json!({"$ref": "#"}), "form a cycle");
    assert_refused(json!({"properties": {"a": {"not": {"$ref": "#/properties/a"}}}}), "form a cycle");
    assert_refused(linked(40, |next| next), "a chain of more than 32");
    assert_refused(linked(10, |next| json!({"allOf": [next, next, next]})), "subschemas to one value");
    assert_refused(nested(65, json!({}), |inner| json!({"items": inner})), "deeper than 64 levels");
    assert_refused(json!({"prefixItems": vec![true; 20_000]}), "more than 20000 subschemas");
    assert_refused(json!({"k".repeat(1 << 20): vec![0; 20]}), "the paths in the schema");
    let patterns: Vec<_> = (0..257).map(|n| json!({"pattern": n.to_string()})).collect();
    assert_refused(json!({"anyOf": patterns}), "256 different patterns");
    assert_refused(json!({"pattern": "((a{100}b){100}c){100}"}), "not valid at `#/pattern`");
    assert_refused(json!({"items": {"$id": "inner", "items": {"$dynamicRef": "#"}}}), "dynamic reference");
}

#[test]
fn a_pattern_may_look_ahead_but_not_backtrack_for_long() {
    let lookahead = json!({"items": {"pattern": r"^(?!\.)(?!.*\.\.)[a-z.]+$"}});
    assert_eq!(check(lookahead.clone(), json!(["a.b"])), Ok(()));
    assert!(check(lookahead.clone(), json!(["a..b"])).unwrap_err().contains("`[0]` does not match"));
    assert!(check(lookahead, json!(["a".repeat(1 << 20)])).unwrap_err().contains("steps; send less"));
    for pattern in ["^(a+)+$", r"^(a|a?)+\1(?!x)$"] {
        let error = check(json!({"pattern": pattern}), json!("a".repeat(200) + "!")).unwrap_err();
        assert!(error.ends_with("(`pattern`)"), "{error}");
    }
}

#[test]
fn work_that_would_double_at_each_level_ends() {
    let twice = |keyword: &str, next: Value| json!({keyword: [{"type": "array", "items": next}, {"type": "array", "items": next, "minItems": 1}]});
    for keyword in ["allOf", "anyOf", "oneOf"] {
        let schema = linked(60, |next| twice(keyword, next));
        assert_eq!(check(schema.clone(), in_arrays(60, json!(1))).is_ok(), keyword != "oneOf");
        assert!(check(schema, in_arrays(60, json!("a"))).is_err());
        let recursive = twice(keyword, json!({"$ref": "#"}));
        assert_eq!(check(recursive.clone(), in_arrays(60, json!([[]]))).is_ok(), keyword == "anyOf");
        assert!(check(recursive, in_arrays(60, json!("a"))).is_err());
    }
}

#[test]
fn unevaluated_keywords_are_checked_within_the_steps() {
    let schema = json!({"anyOf": [{"items": {"$ref": "#"}}], "unevaluatedItems": false});
    assert_eq!(check(schema.clone(), in_arrays(8, json!(1))), Ok(()));
    assert!(check(schema, in_arrays(60, json!("a".repeat(4096)))).unwrap_err().contains("steps; send less"));
}

#[test]
fn the_deepest_schemas_and_values_fit_in_a_thread_s_stack() {
    let deep = |inner| nested(60, inner, |inner| json!({"items": inner}));
    assert!(check(linked(20, deep), in_arrays(120, json!(1))).is_ok());
    let closed = |inner| nested(60, inner, |inner| json!({"unevaluatedItems": inner}));
    assert!(check(linked(20, closed), in_arrays(120, json!(1))).is_ok());
    for keyword in ["allOf", "anyOf", "oneOf"] {
        let array = json!({"type": "array", "items": {"$ref": "#"}});
        let schema = nested(8, array, |inner| json!({keyword: [inner, {"minimum": 1, "type": "number"}]}));
        assert!(check(schema.clone(), in_arrays(24, json!("a"))).unwrap_err().contains("(`"));
        assert!(
            check(schema.clone(), in_arrays(99, json!("a"))).unwrap_err().contains("too large to say where")
        );
        assert!(check(schema, in_arrays(100, json!(1))).unwrap_err().contains("deeper than the 100 levels"));
    }
}

#[test]
fn long_chains_of_definitions_and_unused_ones_fit_in_a_thread_s_stack() {
    let long = linked(9_000, |next| json!({"items": next}));
    assert_eq!(check(long, in_arrays(100, json!([]))), Ok(()));
    // Each of these refers to the one before it, which is compiled by then. Dropping the last drops them all.
    let link =
        |n: usize| nested(20, json!({"$ref": format!("#/prefixItems/{n}")}), |inner| json!({"items": inner}));
    let backwards: Vec<_> =
        (0..900_usize).map(|n| n.checked_sub(1).map_or(json!({"type": "array"}), link)).collect();
    assert_eq!(check(json!({"prefixItems": backwards}), json!([[]])), Ok(()));
    let unused = nested(60, json!({}), |inner| json!({"not": inner}));
    assert_eq!(check(json!({"$defs": {"unused": unused}}), json!(1)), Ok(()));
}

#[test]
fn costly_keywords_count_towards_the_steps() {
    let options: Vec<_> = (0..20_000).map(|n| json!([n])).collect();
    for (schema, instance) in [
        (json!({"items": {"enum": options}}), json!(vec![[19_999]; 20_000])),
        (json!({"pattern": "a[ab]{5000}c"}), json!("ab".repeat(1 << 18))),
        (json!({"allOf": vec![json!({"uniqueItems": true}); 1_000]}), json!([options])),
    ] {
        assert!(check(schema, instance).unwrap_err().contains("steps; send less"));
    }
    let base64 = json!({"pattern": "^(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$"});
    assert_eq!(check(base64, json!("QUJD".repeat(1 << 18))), Ok(()));
    assert_eq!(check(json!({"pattern": "^.{1,1000}$"}), json!("é".repeat(1000))), Ok(()));
}

#[test]
fn unique_items_are_compared_as_json_values() {
    let unique = |items| check(json!({"properties": {"a": {"uniqueItems": true}}}), json!({"a": items}));
    for equal in [json!([1, 1.0]), json!([0, -0.0]), json!([{"a": 1, "b": [2]}, {"b": [2.0], "a": 1}])] {
        assert_eq!(unique(equal).unwrap_err(), "in `a`, two items are equal (`uniqueItems`)");
    }
    let distinct = json!([1, "1", 1.5, true, null, [1, 2], [12], [[1], 2], {"1": 2}, u64::MAX, u64::MAX - 1]);
    assert_eq!(unique(distinct), Ok(()));
    // These differ only in their nesting.
    let shape = |n: usize| (0..14).map(|bit| in_arrays(n >> bit & 1, json!([]))).collect::<Value>();
    assert_eq!(unique((0..1 << 14).map(shape).collect()), Ok(()));
    assert_eq!(check(json!({"uniqueItems": false}), json!([1, 1])), Ok(()));
}
