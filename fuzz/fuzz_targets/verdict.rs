//! An independent validator agrees with each verdict, and any two definitions can be compared.

#![no_main]

use mcp_typestate_common::escape as text;
use mcp_typestate_fuzz::{Choices, TOOL};
use serde_json::{Value, json};

#[path = "../../src/compat/mod.rs"]
#[expect(dead_code, unused_imports, reason = "the rest is for the library")]
mod compat;
#[path = "../../src/compat/tests/random.rs"]
mod random;
#[path = "../../src/compat/tests/soundness.rs"]
#[expect(dead_code, reason = "the counts are for the property test")]
mod soundness;

use compat::{Kind, Verdict, compare, undeclared_key};

const SCHEMA: &str = "type object array string integer properties required items prefixItems enum const not \
    additionalProperties unevaluatedProperties anyOf oneOf allOf if then dependencies $ref $defs $id $anchor \
    $schema $dynamicRef # #a #/$defs/x #/properties/a #/anyOf/0 a x minimum multipleOf minItems maxLength \
    format uint8 default title";

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| check(&mut Choices::new(bytes)));

fn check(choices: &mut Choices<'_>) {
    match choices.below(8) {
        0 => {
            let kind = [Kind::Tool, Kind::Prompt, Kind::Template][choices.below(3)];
            let words = format!("{TOOL} arguments uriTemplate mimeType audience");
            compare_any(kind, &choices.object(&words, 3), &choices.object(&words, 3));
        }
        1 | 2 => {
            let mut approved = random::Random::new(&mut |bound| choices.below(bound)).document();
            damage(choices, &mut approved);
            let mut live = approved.clone();
            damage(choices, &mut live);
            undeclared_key(&approved, &choices.object(SCHEMA, 3));
            let field = ["inputSchema", "outputSchema"][choices.below(2)];
            compare_any(Kind::Tool, &json!({field: approved}), &json!({field: live}));
        }
        _ => {
            _ = soundness::check(&mut |bound| choices.below(bound)).unwrap_or_else(|fault| panic!("{fault}"))
        }
    }
}

/// Puts any JSON somewhere in `value`, so that a schema may be malformed or refer to itself.
fn damage(choices: &mut Choices<'_>, value: &mut Value) {
    let inner = match value {
        Value::Object(fields) => {
            let index = choices.below(fields.len() + 1);
            let key = fields.keys().nth(index).cloned().unwrap_or_else(|| choices.word(SCHEMA));
            Some(fields.entry(key).or_insert(Value::Null))
        }
        Value::Array(items) => {
            let index = choices.below(items.len() + 1);
            items.get_mut(index)
        }
        _ => None,
    };
    match inner {
        Some(inner) => damage(choices, inner),
        None => *value = choices.json(SCHEMA, 2),
    }
}

fn compare_any(kind: Kind, approved: &Value, live: &Value) {
    for difference in compare(kind, approved, live) {
        assert!(difference.example.is_none() || difference.verdict == Verdict::Breaking);
        if let Some(pointer) = &difference.pointer {
            let is_there = approved.pointer(pointer) == difference.before.as_ref();
            assert!(is_there || difference.before.is_none(), "{pointer} in {approved}");
        }
    }
}
