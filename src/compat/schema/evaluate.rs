//! A small validator that may answer "I cannot tell", as `None`: for a `pattern`, say, or over budget.

use std::cmp::Ordering;
use std::collections::HashSet;

use serde_json::Value;

use super::super::budget::size;
use super::format;
use super::keyword::{constraint, is_empty_schema};
use super::node::{Node, Step};
use super::value::{fingerprint, integer, order, type_of};

impl<'a> Node<'a> {
    pub(super) fn accepts(self, value: &Value) -> Option<bool> {
        let _level = self.budget().enter()?;
        let answer = match self.value {
            Value::Bool(answer) => Some(*answer),
            _ => all(&mut self.keywords().map(|(name, _)| self.keyword_accepts(name, value))),
        };
        answer.filter(|_| !self.budget().is_spent())
    }

    /// Whether one of its keywords accepts `value`. One that is absent does.
    pub(super) fn keyword_accepts(self, name: &str, value: &Value) -> Option<bool> {
        let applies = constraint(name).is_some_and(|known| known.applies_to & type_of(value) != 0);
        let Some(own) = self.get(name).filter(|_| applies) else { return Some(true) };
        let branches = || self.schemas(name).into_iter().map(|branch| branch.accepts(value));
        match name {
            "$ref" => self.target()?.accepts(value),
            "allOf" => all(&mut branches()),
            "anyOf" => count_is_within(&mut branches(), 1, i128::MAX),
            "oneOf" => count_is_within(&mut branches(), 1, 1),
            "not" => self.at(own).accepts(value).map(|accepts| !accepts),
            "if" | "minContains" | "maxContains" => Some(true),
            "then" | "else" => match self.schema("if").map(|condition| condition.accepts(value)) {
                Some(Some(holds)) if holds == (name == "then") => self.at(own).accepts(value),
                Some(None) => self.at(own).accepts(value).filter(|accepts| *accepts),
                _ => Some(true),
            },
            "type" => Some(self.types() & type_of(value) != 0),
            "const" => Some(self.document.lists(std::slice::from_ref(own), value)),
            "enum" => Some(self.document.lists(own.as_array()?, value)),
            _ => match value {
                Value::Array(items) => self.array_keyword_accepts(name, own, items),
                Value::Object(_) => self.object_keyword_accepts(name, own, value),
                _ => {
                    self.budget().spend(size(value)).then_some(())?;
                    scalar_keyword_accepts(name, own, value)
                }
            },
        }
    }

    fn array_keyword_accepts(self, name: &str, own: &'a Value, items: &[Value]) -> Option<bool> {
        self.budget().spend(items.len()).then_some(())?;
        match name {
            "minItems" | "maxItems" => is_within(name, own, &items.len().into()),
            "uniqueItems" => {
                self.budget().spend(items.iter().map(size).sum());
                Some(
                    *own == false
                        || items.iter().map(fingerprint).collect::<HashSet<_>>().len() == items.len(),
                )
            }
            "contains" => {
                let (min, max) = self.contains_limits();
                count_is_within(&mut items.iter().map(|item| self.at(own).accepts(item)), min, max)
            }
            "items" | "prefixItems" | "additionalItems" => all(&mut items
                .iter()
                .enumerate()
                .filter_map(|(index, item)| Some(self.child(Step::Index(index))?.accepts(item)))),
            _ => (items.is_empty() || is_empty_schema(own)).then_some(true),
        }
    }

    fn object_keyword_accepts(self, name: &str, own: &'a Value, object: &Value) -> Option<bool> {
        let fields = object.as_object().filter(|fields| self.budget().spend(fields.len()))?;
        let has_all = |names| Some(self.names_in(Some(names)).all(|name| fields.contains_key(name)));
        let others = || fields.iter().filter(|(key, _)| self.member("properties", key).is_none());
        match name {
            "minProperties" | "maxProperties" => is_within(name, own, &fields.len().into()),
            "required" => has_all(own),
            "properties" => all(&mut fields
                .iter()
                .filter_map(|(key, field)| Some(self.member(name, key)?.accepts(field)))),
            "propertyNames" => all(&mut fields.keys().map(|key| self.at(own).accepts(&key.as_str().into()))),
            "additionalProperties" | "unevaluatedProperties" => {
                // A pattern or another schema may have covered a key, so a failure proves nothing.
                let is_exact = name == "additionalProperties" && !self.has("patternProperties");
                all(&mut others().map(|(_, field)| self.at(own).accepts(field)))
                    .filter(|fits| *fits || is_exact)
            }
            "patternProperties" => {
                let fits_all =
                    |schema: Node<'_>| fields.values().all(|field| schema.accepts(field) == Some(true));
                self.schemas(name).into_iter().all(fits_all).then_some(true)
            }
            _ => {
                all(&mut self.members(name).filter(|(key, _)| fields.contains_key(*key)).map(|(_, entry)| {
                    if entry.value.is_array() { has_all(entry.value) } else { entry.accepts(object) }
                }))
            }
        }
    }

    /// How few and how many items may fit `contains`.
    pub(super) fn contains_limits(self) -> (i128, i128) {
        let limit = |name| self.get(name).and_then(integer);
        (limit("minContains").unwrap_or(1), limit("maxContains").unwrap_or(i128::MAX))
    }
}

fn scalar_keyword_accepts(name: &str, own: &Value, value: &Value) -> Option<bool> {
    match name {
        "minLength" | "maxLength" => is_within(name, own, &value.as_str()?.chars().count().into()),
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" => is_within(name, own, value),
        "multipleOf" => is_multiple(value, own),
        "format" => format::surely_accepts(own.as_str()?, value).then_some(true),
        _ => None,
    }
}

/// Validators differ on fractions and on large numbers, so those are not decided.
pub(super) fn is_multiple(value: &Value, of: &Value) -> Option<bool> {
    let small = |number| integer(number).filter(|integer| integer.abs() < 1 << 53);
    Some(small(value)?.checked_rem(small(of)?)? == 0)
}

pub(super) fn is_lower_limit(name: &str) -> bool {
    name.starts_with("min") || name == "exclusiveMinimum"
}

/// Whether `number` keeps to a limit such as `maxItems` or `exclusiveMinimum`.
pub(super) fn is_within(name: &str, limit: &Value, number: &Value) -> Option<bool> {
    Some(match order(number, limit)? {
        Ordering::Equal => !name.starts_with("exclusive"),
        side => side.is_gt() == is_lower_limit(name),
    })
}

pub(super) fn all(answers: &mut dyn Iterator<Item = Option<bool>>) -> Option<bool> {
    let mut so_far = Some(true);
    for answer in answers {
        match answer {
            Some(false) => return answer,
            None => so_far = None,
            Some(true) => {}
        }
    }
    so_far
}

/// Whether from `min` to `max` of the answers are yes.
fn count_is_within(answers: &mut dyn Iterator<Item = Option<bool>>, min: i128, max: i128) -> Option<bool> {
    let (mut surely, mut possibly) = (0, 0);
    for answer in answers {
        surely += i128::from(answer == Some(true));
        possibly += i128::from(answer != Some(false));
        if surely >= min && max == i128::MAX {
            break;
        }
    }
    if possibly < min || surely > max {
        Some(false)
    } else {
        (surely >= min && possibly <= max).then_some(true)
    }
}
