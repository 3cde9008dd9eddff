//! Holds the verdict on one random edit against the `jsonschema` crate. The fuzz target uses this too.

use serde_json::{Value, json};

use super::random::Random;
use crate::compat::{Kind, Verdict, compare, undeclared_key};

const VALUES: usize = 60;

pub struct Checked {
    pub verdict: Verdict,
    /// The values that the narrow schema allowed, and that were tried on the wide one.
    pub valid_values: u64,
    pub examples: u64,
}

/// `choose` returns a number below its argument.
pub fn check(choose: &mut dyn FnMut(usize) -> usize) -> Result<Checked, String> {
    let mut random = Random::new(choose);
    let mut schemas = [random.document(), Value::Null];
    schemas[1] = schemas[0].clone();
    (0..=random.below(4) / 2 + random.below(8) / 7).for_each(|_| random.edit(&mut schemas[1]));
    schemas.rotate_left(random.below(2));
    let [narrow, wide] = &schemas;
    let is_result = random.below(4) == 3;
    let (field, approved, live) =
        if is_result { ("outputSchema", wide, narrow) } else { ("inputSchema", narrow, wide) };

    let differences = compare(Kind::Tool, &json!({field: approved}), &json!({field: live}));
    let verdict = differences.iter().map(|difference| difference.verdict).max().unwrap_or(Verdict::None);
    let mut checked = Checked { verdict, valid_values: 0, examples: 0 };
    let (Ok(before), Ok(after)) = (jsonschema::validator_for(narrow), jsonschema::validator_for(wide)) else {
        return Ok(checked);
    };
    let fault = |fault: &str, value: &Value| {
        let found: Vec<_> = differences.iter().map(|one| (one.verdict, &one.rule, &one.path)).collect();
        Err(format!("{fault}: {value}\n{field}\napproved {approved}\nlive {live}\n{found:?}"))
    };
    // The top level of a result is closed only if it has `properties`, like any other object.
    let is_declared = |schema: &Value, value: &Value| {
        let is_closed_anyway = schema["properties"].as_object().is_some_and(|members| !members.is_empty());
        (!is_result || is_closed_anyway).then(|| undeclared_key(schema, value).is_none())
    };

    for difference in &differences {
        let Some(example) = &difference.example else { continue };
        let was_allowed = before.is_valid(example) && is_declared(narrow, example) != Some(false);
        let is_allowed = after.is_valid(example) && (is_result || undeclared_key(wide, example).is_none());
        if !was_allowed || is_allowed || difference.verdict != Verdict::Breaking {
            return fault("a false example", example);
        }
        checked.examples += 1;
    }
    for index in (0..VALUES).filter(|_| verdict <= Verdict::Sensitive) {
        let source = if index % 3 == 0 { wide } else { narrow };
        let value = &random.value(source, source, 4);
        let is_allowed = before.is_valid(value) && undeclared_key(narrow, value).is_none();
        if is_allowed && (is_result || value.is_object()) {
            checked.valid_values += 1;
            if !after.is_valid(value) {
                return fault("a counterexample", value);
            }
            let is_lost = undeclared_key(wide, value)
                .is_some_and(|path| is_property(narrow, narrow, &Vec::from_iter(path.split('.'))));
            if is_lost && !is_result && verdict <= Verdict::Compatible {
                return fault("an argument that is gone", value);
            }
        }
        // Under `exact` and `wording` no call is validated, so the closed reading may not be assumed.
        if verdict <= Verdict::Wording && before.is_valid(value) != after.is_valid(value) {
            return fault("a change of meaning", value);
        }
    }
    Ok(checked)
}

/// Whether `properties`, `items`, `allOf` and `$ref` alone lead from `schema` along a path.
fn is_property(root: &Value, schema: &Value, path: &[&str]) -> bool {
    let Some((key, rest)) = path.split_first() else { return true };
    let child =
        if key.parse::<usize>().is_ok() { schema.get("items") } else { schema["properties"].get(key) };
    let target = schema["$ref"].as_str().and_then(|to| root.pointer(&to[1..]));
    let mut parts = target.into_iter().chain(schema["allOf"].as_array().into_iter().flatten());
    child.is_some_and(|child| is_property(root, child, rest))
        || parts.any(|part| is_property(root, part, path))
}
