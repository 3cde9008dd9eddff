use std::collections::HashSet;

use serde_json::{Map, Value, json};

use super::tool_code;
use crate::contract::mapping::model::{Fallback, Model, Shape, Type};
use crate::contract::mapping::{self, Integers, names, sharing};

fn map<'a>(input: &'a Value, output: Option<&'a Value>) -> Model<'a> {
    mapping::map(input, output, Integers::Wide)
}

fn reference(name: impl std::fmt::Display) -> Value {
    json!({"$ref": format!("#/$defs/{name}")})
}

fn fallbacks(model: &Model<'_>) -> HashSet<Fallback> {
    let fields = model.items.iter().flat_map(|item| match &item.shape {
        Shape::Struct(found) => found.fields.as_slice(),
        Shape::Enum(_) => &[],
    });
    fields.filter_map(|field| field.ty.fallback()).collect()
}

/// The type of a property, which must leave its plain neighbour alone.
fn type_of(property: Value, definitions: Value) -> Type {
    let schema = json!({"properties": {"a": property, "z": {"type": "string"}}, "$defs": definitions});
    let model = map(&schema, None);
    let Shape::Struct(arguments) = &model.items[Model::ARGUMENTS].shape else { panic!("not a struct") };
    assert_eq!(arguments.fields[1].ty, Type::String);
    arguments.fields[0].ty.clone()
}

#[test]
fn each_limit_gives_json_with_its_reason() {
    let plain = |property| type_of(property, json!({}));
    let values = |count: i64| json!({"enum": (0..count).collect::<Vec<_>>()});
    assert_eq!(plain(values(1000)), Type::Item(1));
    assert_eq!(plain(values(1001)), Type::Json(Fallback::TooManyValues));
    assert_eq!(
        plain(json!({"anyOf": vec![json!({"type": "string"}); 101]})),
        Type::Json(Fallback::TooManyBranches)
    );
    let lists = |depth| (1..depth).fold(json!({"type": "string"}), |items, _| json!({"items": items}));
    assert_eq!(plain(lists(24)).fallback(), None);
    assert_eq!(plain(lists(25)).fallback(), Some(Fallback::TooDeep));
    let wide: Map<_, _> = (0..20_000).map(|index| (index.to_string(), json!(true))).collect();
    assert_eq!(plain(json!({"properties": wide})), Type::Json(Fallback::TooLarge));
    assert_eq!(plain(reference("missing")), Type::Json(Fallback::Reference));
    assert_eq!(type_of(reference("a"), json!({"a": reference("a")})), Type::Json(Fallback::Cycle));
}

#[test]
fn references_are_decoded() {
    assert_eq!(type_of(reference("a%20b~1c"), json!({"a b/c": {"type": "boolean"}})), Type::Boolean);
}

#[test]
fn a_definition_is_mapped_once_however_often_it_is_used() {
    let level = |n: usize| json!({"properties": {"left": reference(n + 1), "right": reference(n + 1)}});
    let mut definitions: Map<_, _> = (0..24).map(|n| (n.to_string(), level(n))).collect();
    definitions.insert("24".into(), json!({"type": "string"}));
    let schema = json!({"$ref": "#/$defs/0", "$defs": definitions});
    let model = map(&schema, None);
    assert_eq!((model.items.len(), fallbacks(&model)), (24, HashSet::new()));
}

#[test]
fn a_chain_of_definitions_that_are_each_met_near_the_top_is_still_too_deep() {
    let name = |n: usize| format!("{n:03}");
    let definitions: Map<_, _> =
        (1..100).map(|n| (name(n), json!({"items": reference(name(n - 1))}))).collect();
    let properties: Map<_, _> = (1..100).map(|n| (name(n), reference(name(n)))).collect();
    let schema = json!({"properties": properties, "$defs": definitions});
    assert!(fallbacks(&map(&schema, None)).contains(&Fallback::TooDeep));
}

#[test]
fn merging_one_large_object_many_times_is_bounded() {
    let base: Map<_, _> = (0..1000).map(|n| (n.to_string(), json!({"type": "string"}))).collect();
    let merged = json!({"allOf": [reference("base"), {"properties": {"own": {"type": "string"}}}]});
    let properties: Map<_, _> = (0..1000).map(|n| (n.to_string(), merged.clone())).collect();
    let schema = json!({"properties": properties, "$defs": {"base": {"properties": base}}});
    let model = map(&schema, None);
    assert!(model.items.len() <= 20);
    assert_eq!(fallbacks(&model), HashSet::from([Fallback::TooLarge]));
}

#[test]
fn a_name_stays_when_an_unrelated_tool_is_added() {
    let few = ["get-item", "get_item", "read"];
    let more = ["add", "get-item", "get.item", "get_item", "read"];
    for name in [names::tools, names::modules] {
        let (few, more) = (name(&few, ""), name(&more, ""));
        assert!(few.iter().all(|name| more.contains(name)), "{few:?} {more:?}");
    }
}

#[test]
fn a_bounded_integer_gets_the_narrowest_type_that_holds_its_values() {
    for (bounds, expected) in [
        (json!({}), "i64"),
        (json!({"maximum": 5}), "i64"),
        (json!({"minimum": 0}), "u64"),
        (json!({"minimum": -1}), "i64"),
        (json!({"minimum": 1, "maximum": 255}), "u8"),
        (json!({"minimum": 1, "maximum": 256}), "u16"),
        (json!({"exclusiveMinimum": -1, "exclusiveMaximum": 256}), "u8"),
        (json!({"minimum": -0.5, "maximum": 255.5}), "u8"),
        (json!({"exclusiveMinimum": -1.5, "maximum": 5}), "i8"),
        (json!({"minimum": 0, "exclusiveMaximum": 256.5}), "u16"),
        (json!({"minimum": -128, "maximum": 127}), "i8"),
        (json!({"minimum": -129, "maximum": 127}), "i16"),
        (json!({"minimum": -1, "maximum": u32::MAX}), "i64"),
        (json!({"minimum": 0, "maximum": 1e300}), "u64"),
        (json!({"minimum": -1e300, "maximum": 0}), "i64"),
        (json!({"minimum": 5, "maximum": 4}), "i64"),
        (json!({"minimum": 0, "maximum": 256, "exclusiveMaximum": true}), "u16"),
        (json!({"format": "int32"}), "i32"),
        (json!({"format": "uint32", "minimum": 0}), "u32"),
        (json!({"format": "int64", "minimum": 0, "maximum": 9}), "u8"),
        (json!({"format": "u8"}), "i64"),
        (json!({"allOf": [{"minimum": 0}, {"maximum": 70_000}, {"maximum": 300}]}), "u16"),
    ] {
        let mut schema = bounds.clone();
        schema["type"] = json!("integer");
        let Some(Type::Integer(integer)) = mapping::map(&Value::Null, Some(&schema), Integers::Narrow).output
        else {
            panic!("{bounds} is not an integer")
        };
        assert_eq!(integer.name(), expected, "{bounds}");
    }
}

#[test]
fn types_are_shared_only_if_all_that_they_hold_is_equal() {
    let are_shared = |first: &Value, second: &Value| {
        let models = [map(&Value::Null, Some(first)), map(&Value::Null, Some(second))];
        let [Some(Type::Item(first)), Some(Type::Item(second))] = [&models[0].output, &models[1].output]
        else {
            panic!("not named types")
        };
        let firsts = sharing::first_equals(&[&models[0], &models[1]]);
        assert_ne!(firsts[0][Model::ARGUMENTS], firsts[1][Model::ARGUMENTS]);
        firsts[0][*first] == firsts[1][*second]
    };
    let nested = |leaf: Value| (0..5).fold(leaf, |inner, _| json!({"properties": {"a": {"items": inner}}}));
    let text = nested(json!({"type": "string"}));
    assert!(are_shared(&text, &nested(json!({"type": "string", "description": "Words."}))));
    assert!(!are_shared(&text, &nested(json!({"type": "boolean"}))));

    let node = |next: Value| json!({"properties": {"next": next}});
    let defined = json!({"$ref": "#/$defs/n", "$defs": {"n": node(reference("n"))}});
    assert!(are_shared(&node(json!({"$ref": "#"})), &defined));

    let pair = |order: [&str; 2]| json!({"properties": {"a": true, "b": true}, "required": order});
    assert!(!are_shared(&pair(["a", "b"]), &pair(["b", "a"])));
    let preset = |default: i64| node(json!({"type": "integer", "default": default}));
    assert!(!are_shared(&preset(1), &preset(2)));
}

/// A seeded xorshift generator of schemas that refer to each other.
struct Schemas(u64);

impl Schemas {
    const WORDS: [&str; 12] = ["a", "A", "a2", "self", "", "é", "extra", "output", "box", "1", "-", "value"];

    fn below(&mut self, count: usize) -> usize {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 7;
        self.0 ^= self.0 << 17;
        (self.0 >> 16) as usize % count
    }

    fn word(&mut self) -> &'static str {
        Self::WORDS[self.below(Self::WORDS.len())]
    }

    fn some<T, C: FromIterator<T>>(&mut self, mut make: impl FnMut(&mut Self) -> T) -> C {
        (0..self.below(4)).map(|_| make(self)).collect()
    }

    fn schema(&mut self, depth: usize) -> Value {
        const KINDS: [&str; 6] = ["null", "string", "integer", "object", "array", "other"];
        let mut schema = json!({});
        for _ in 0..=self.below(2) {
            let (keyword, value) = match self.below(if depth == 0 { 8 } else { 16 }) {
                0..=2 => ("$ref", json!(["#", "#/$defs/a", "#/$defs/A", "#/$defs/box"][self.below(4)])),
                3 => ("type", json!(KINDS[self.below(6)])),
                4 => ("type", self.some(|this| KINDS[this.below(6)])),
                5 => ("enum", self.some(Self::word)),
                6 => ("required", self.some(Self::word)),
                7 => [("nullable", json!(true)), ("const", json!(-1)), ("default", json!(null))]
                    [self.below(3)]
                .clone(),
                8..=10 => ("properties", self.some(|this| (this.word(), this.schema(depth - 1)))),
                11..=13 => {
                    (["anyOf", "anyOf", "allOf"][self.below(3)], self.some(|this| this.schema(depth - 1)))
                }
                _ => (["items", "additionalProperties"][self.below(2)], self.schema(depth - 1)),
            };
            schema[keyword] = value;
        }
        schema
    }

    fn root(&mut self) -> Value {
        let mut root = self.schema(3);
        root["$defs"] = ["a", "A", "box"].map(|name| (name, self.schema(2))).into_iter().collect();
        root
    }
}

#[test]
fn random_schemas_give_rust_with_distinct_names() {
    let mut schemas = Schemas(0x5eed_cafe);
    for _ in 0..1000 {
        let definition = json!({"inputSchema": schemas.root(), "outputSchema": schemas.root()});
        let model = map(&definition["inputSchema"], Some(&definition["outputSchema"]));
        let assert_distinct = |names: Vec<&String>| {
            assert_eq!(names.iter().collect::<HashSet<_>>().len(), names.len(), "{definition}");
        };
        assert_distinct(model.items.iter().map(|item| &item.name).collect());
        for item in &model.items {
            assert_distinct(match &item.shape {
                Shape::Struct(found) => found.fields.iter().map(|field| &field.name).collect(),
                Shape::Enum(variants) => variants.iter().map(|variant| &variant.name).collect(),
            });
        }
        assert_eq!(tool_code(&definition).matches("Read for").count(), model.items.len(), "{definition}");
    }
}
