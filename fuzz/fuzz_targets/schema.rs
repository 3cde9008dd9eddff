//! Any schema maps to types that can be declared: valid and distinct names, and a finite size.

#![no_main]

use std::collections::HashSet;

use mcp_typestate_fuzz::Choices;

#[path = "../../macros/src/contract/mapping/mod.rs"]
#[expect(dead_code, reason = "the rest is for the macro")]
mod mapping;

use mapping::Integers;
use mapping::model::{Content, Item, Model, Shape, Type};

const WORDS: &str = "type object array string integer number boolean null properties required items \
    additionalProperties patternProperties prefixItems enum const anyOf oneOf allOf $ref $defs # #/$defs/a \
    #/$defs/b #/properties/a #/anyOf/0 a b A a_b aB self Self extra new Output 1 - minimum default nullable title";

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| check(&mut Choices::new(bytes)));

fn check(choices: &mut Choices<'_>) {
    let (input, output) = (schema(choices, 4), schema(choices, 4));
    let integers = [Integers::Wide, Integers::Narrow][choices.below(2)];
    let [model, again] = [(); 2].map(|()| mapping::map(&input, Some(&output), integers));
    assert_eq!(model, again);
    assert!(
        mapping::sharing::first_equals(&[&model, &again])
            .concat()
            .iter()
            .all(|place| place.0 == 0 || place.1 == 0)
    );
    assert_identifiers("", model.items.iter().skip(Model::ARGUMENTS + 1).map(|item| &item.name));
    let mut sized = HashSet::new();
    for (index, item) in model.items.iter().enumerate() {
        match &item.shape {
            Shape::Struct(shape) => assert_identifiers("r#", shape.fields.iter().map(|field| &field.name)),
            Shape::Enum(variants) => assert_identifiers("", variants.iter().map(|variant| &variant.name)),
        }
        assert_sized(&model.items, index, 0, &mut sized);
    }
}

/// Mostly well formed, since the mapping gives up early on what is not.
fn schema(choices: &mut Choices<'_>, depth: usize) -> serde_json::Value {
    let mut made = serde_json::json!({});
    for _ in 0..choices.below(4) {
        let count = choices.below(4);
        let (key, value) = match choices.below(if depth == 0 { 5 } else { 9 }) {
            0 => (choices.word(WORDS), choices.json(WORDS, 2)),
            1 => ("type".into(), choices.word("object array string integer null").into()),
            2 => ("$ref".into(), choices.word("# #/$defs/a #/$defs/b #/properties/a #/anyOf/0").into()),
            3 => (choices.word("enum required type"), (0..count).map(|_| choices.word(WORDS)).collect()),
            4 => ("const".into(), choices.json(WORDS, 0)),
            5 => (choices.word("items additionalProperties"), schema(choices, depth - 1)),
            6 => {
                (choices.word("anyOf oneOf allOf"), (0..count).map(|_| schema(choices, depth - 1)).collect())
            }
            _ => {
                let named = |_| (choices.word("a b A a_b aB self extra new 1 -"), schema(choices, depth - 1));
                let members = (0..count).map(named).collect();
                (choices.word("properties $defs"), members)
            }
        };
        made[key] = value;
    }
    made
}

/// The macro writes a field that is a keyword as a raw identifier, so fields have the `prefix` of one.
fn assert_identifiers<'a>(prefix: &str, names: impl Iterator<Item = &'a String>) {
    let mut seen = HashSet::new();
    for name in names {
        let is_valid = syn::parse_str::<syn::Ident>(&format!("{prefix}{name}")).is_ok();
        assert!(is_valid && seen.insert(name), "{name:?}");
    }
}

/// A type may hold itself only behind a box, a list or a map.
fn assert_sized(items: &[Item<'_>], index: usize, depth: usize, sized: &mut HashSet<usize>) {
    assert!(depth <= items.len(), "`{}` holds itself", items[index].name);
    if sized.contains(&index) {
        return;
    }
    let held: Vec<_> = match &items[index].shape {
        Shape::Struct(shape) => shape.fields.iter().map(|field| &field.ty).collect(),
        Shape::Enum(variants) => (variants.iter())
            .filter_map(|variant| if let Content::Holds(ty) = &variant.content { Some(ty) } else { None })
            .collect(),
    };
    for ty in held {
        if let Type::Item(inner) = if let Type::Nullable(ty) = ty { ty } else { ty } {
            assert_sized(items, *inner, depth + 1, sized);
        }
    }
    sized.insert(index);
}
