//! The part of a proof that concerns what is in an object or an array.

use serde_json::Value;

use super::case::{Case, Contents};
use super::keyword::UNIONS;
use super::node::{Node, Step, conjuncts};
use super::prove::Prover;
use super::value::{ARRAY, OBJECT, STRING};

impl<'a> Prover<'a> {
    /// Whether the keyword `name` of `schema` follows from the case.
    pub(super) fn contents_fit(&mut self, case: &Case<'a>, schema: Node<'a>, name: &str) -> bool {
        let Some(own) = schema.schema(name) else { return true };
        if case.types == ARRAY {
            return self.items_fit(case, schema, name, own);
        }
        let contents = &case.contents(OBJECT);
        match name {
            "properties" => (schema.members(name))
                .all(|(key, property)| self.child_fits(&contents.at(Step::Key(key)), property)),
            "additionalProperties" => {
                self.other_keys_fit(contents, &[schema], own)
                    || case.nodes.iter().any(|node| self.has_same_other_keys(*node, schema, own))
            }
            "unevaluatedProperties" => {
                let mut fitting = UNIONS.map(|union| schema.schemas(union)).concat();
                fitting.retain(|branch| !case.rules_out(*branch) && self.fits(case, *branch));
                fitting.push(schema);
                let evaluating = conjuncts(&fitting);
                evaluating.iter().any(|node| node.has("additionalProperties"))
                    || self.other_keys_fit(contents, &evaluating, own)
            }
            "patternProperties" => schema.members(name).all(|(pattern, wide)| {
                let mut known = case.nodes.iter().filter_map(|node| node.member(name, pattern));
                known.any(|narrow| self.child_implies(narrow, wide))
                    || self.other_keys_fit(contents, &[], wide)
            }),
            "propertyNames" => {
                let known: Vec<_> = case.nodes.iter().filter_map(|node| node.schema(name)).collect();
                self.child_fits(&Case::open(&known).of_types(STRING), own)
                    || (contents.possible_keys()).is_some_and(|keys| {
                        keys.into_iter().all(|key| own.accepts(&key.into()) == Some(true))
                    })
            }
            "dependencies" | "dependentRequired" | "dependentSchemas" => {
                schema.members(name).all(|(key, entry)| {
                    contents.at(Step::Key(key)).types == 0 || self.dependency_holds(case, key, entry)
                })
            }
            _ => false,
        }
    }

    fn child_implies(&mut self, narrow: Node<'a>, wide: Node<'a>) -> bool {
        self.child_fits(&Case::open(&[narrow]), wide)
    }

    /// Whether the value of every key fits `schema`, except for the `properties` of `exempt`.
    fn other_keys_fit(&mut self, contents: &Contents<'_, 'a>, exempt: &[Node<'a>], schema: Node<'a>) -> bool {
        let is_other = |key: &&str| exempt.iter().all(|node| node.member("properties", key).is_none());
        let named = contents.keys().into_iter().filter(is_other).map(Step::Key);
        named.chain([Step::OtherKey]).all(|step| self.child_fits(&contents.at(step), schema))
    }

    /// Whether `known` holds to `additional` every key that `schema` does, whatever its patterns match.
    fn has_same_other_keys(&mut self, known: Node<'a>, schema: Node<'a>, additional: Node<'a>) -> bool {
        ["properties", "patternProperties"]
            .iter()
            .all(|keyword| known.members(keyword).all(|(key, _)| schema.member(keyword, key).is_some()))
            && known
                .schema("additionalProperties")
                .is_some_and(|narrow| self.child_implies(narrow, additional))
    }

    /// Whether the objects that have `key` fit `entry`, which is a schema or a list of required keys.
    fn dependency_holds(&mut self, case: &Case<'a>, key: &str, entry: Node<'a>) -> bool {
        let keywords = ["dependencies", "dependentRequired", "dependentSchemas"];
        let known = case.nodes.iter().flat_map(|node| keywords.map(|name| node.member(name, key))).flatten();
        let (lists, schemas): (Vec<_>, Vec<_>) = known.partition(|known| known.value.is_array());
        let case = case.and(&schemas);
        if !entry.value.is_array() {
            return self.fits(&case, entry);
        }
        entry.names_in(Some(entry.value)).all(|name| {
            name == key
                || case.required().contains_key(name)
                || lists.iter().any(|list| list.names_in(Some(list.value)).any(|known| known == name))
        })
    }

    fn items_fit(&mut self, case: &Case<'a>, schema: Node<'a>, name: &str, own: Node<'a>) -> bool {
        let contents = case.contents(ARRAY);
        let mut steps = (0..=contents.tuple_length().max(schema.items().0.len())).map(Step::Index);
        match name {
            "items" | "prefixItems" | "additionalItems" => steps
                .all(|step| schema.child(step).is_none_or(|item| self.child_fits(&contents.at(step), item))),
            "unevaluatedItems" => {
                steps.all(|step| schema.child(step).is_some() || self.child_fits(&contents.at(step), own))
            }
            "uniqueItems" => {
                *own.value == false
                    || case.nodes.iter().any(|node| node.get(name) == Some(&Value::Bool(true)))
                    || contents.at(Step::Index(1)).types == 0
            }
            "contains" => case.nodes.iter().any(|node| {
                let ((known_min, known_max), (min, max)) = (node.contains_limits(), schema.contains_limits());
                node.schema(name).is_some_and(|known| {
                    (known_min >= min && self.child_implies(known, own))
                        && (max == i128::MAX || (known_max <= max && self.child_implies(own, known)))
                })
            }),
            _ => false,
        }
    }
}
