//! Pairs the objects of two versions of a schema as `contract!` names them, and reorders `required`.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::ptr;

use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::{arrange, sort_by_order, unique};

/// How many schemas, properties and names are read for one pair of schemas. References can make the
/// work quadratic. `contract!` stops generating types well before this.
const MAX_STEPS: usize = 2_000_000;

/// The reordered `required` lists, by the address of the list that each replaces.
type Edits = HashMap<*const Value, Vec<Value>>;

/// Reorders each `required` of `new`. Returns whether every argument is now where it should be, which
/// fails if `allOf` splits the list anew, or two objects with different orders became one.
pub(super) fn keep_order(old: &Value, new: &mut Value) -> bool {
    let mut walk = Walk { old, new, edits: Edits::new(), steps_left: MAX_STEPS, is_kept: true };
    let is_kept = walk.run().is_some() && walk.is_kept;
    let mut edits = walk.edits;
    apply(new, &mut edits);
    is_kept
}

fn apply(value: &mut Value, edits: &mut Edits) {
    match (edits.remove(&ptr::from_ref(value)), value) {
        (Some(reordered), Value::Array(list)) => *list = reordered,
        (_, Value::Array(items)) => items.iter_mut().for_each(|item| apply(item, edits)),
        (_, Value::Object(members)) => members.values_mut().for_each(|member| apply(member, edits)),
        _ => {}
    }
}

/// Its methods give `None` when the steps are used up.
struct Walk<'a> {
    old: &'a Value,
    new: &'a Value,
    edits: Edits,
    steps_left: usize,
    is_kept: bool,
}

/// A schema, with those under its `$ref` and `allOf`, in the order in which `contract!` reads them.
struct Parts<'a>(Vec<&'a Value>);

impl<'a> Walk<'a> {
    fn run(&mut self) -> Option<()> {
        let mut pairs = VecDeque::from([(self.old, self.new)]);
        // The type of a definition has the definition's name, wherever it is used.
        let definitions = |root: &'a Value| -> BTreeMap<_, _> {
            ["definitions", "$defs"].into_iter().filter_map(|key| root[key].as_object()).flatten().collect()
        };
        pairs.extend(by_key(&definitions(self.old), &definitions(self.new)));
        let mut seen = HashSet::new();
        while let Some((old, new)) = pairs.pop_front() {
            if !seen.insert((ptr::from_ref(old), ptr::from_ref(new))) {
                continue;
            }
            let (old, new) = (self.parts(self.old, old)?, self.parts(self.new, new)?);
            if old.branches().is_some() || new.branches().is_some() {
                match (self.variants(self.old, &old)?, self.variants(self.new, &new)?) {
                    // Becoming optional does not rename a type.
                    (old, new) if old.len() == 1 && new.len() == 1 => {
                        pairs.extend(old.into_values().zip(new.into_values()))
                    }
                    (old, new) => pairs.extend(by_key(&old, &new)),
                }
                continue;
            }
            self.reorder(&old, &new)?;
            pairs.extend(by_key(&old.properties(), &new.properties()));
            for keyword in ["items", "additionalProperties", "unevaluatedProperties"] {
                pairs.extend(old.all(keyword).zip(new.all(keyword)));
            }
        }
        Some(())
    }

    fn reorder(&mut self, old: &Parts<'a>, new: &Parts<'a>) -> Option<()> {
        let whole = arrange(&old.required(), &new.required());
        let (old_arguments, new_arguments) = (self.arguments(self.old, old)?, self.arguments(self.new, new)?);
        let arguments = arrange(&old_arguments, &new_arguments);
        let mut result = Vec::new();
        for list in new.all("required") {
            self.spend(whole.len())?;
            // A list that several objects share is ordered for the first of them.
            let reordered = self.edits.entry(ptr::from_ref(list)).or_insert_with(|| {
                let mut list = items(list).to_vec();
                sort_by_order(&mut list, &whole, Value::as_str);
                sort_by_order(&mut list, &arguments, Value::as_str);
                list
            });
            result.extend(reordered.iter().filter_map(Value::as_str).map(str::to_owned));
        }
        let is_argument: HashSet<_> = arguments.iter().copied().collect();
        let result: Vec<_> =
            result.iter().map(String::as_str).filter(|name| is_argument.contains(name)).collect();
        let survivors: HashSet<_> = old_arguments.into_iter().collect();
        let mut places = arguments.iter().zip(unique(&result));
        self.is_kept &= places.all(|(wanted, found)| *wanted == found || !survivors.contains(wanted));
        Some(())
    }

    /// The required properties, except those with one possible value, which `new` fills in itself.
    fn arguments(&mut self, root: &'a Value, object: &Parts<'a>) -> Option<Vec<&'a str>> {
        let (properties, mut found) = (object.properties(), Vec::new());
        for name in object.required() {
            match properties.get(name) {
                Some(property) if self.parts(root, property)?.constant().is_some() => {}
                _ => found.push(name),
            }
        }
        Some(found)
    }

    /// The branches that are not `null`, or the schema itself if it has none. Each has the label from which
    /// its variant is named, and a number that tells equal labels apart.
    fn variants(
        &mut self,
        root: &'a Value,
        union: &Parts<'a>,
    ) -> Option<BTreeMap<(String, usize), &'a Value>> {
        let branches = union.branches().unwrap_or(std::slice::from_ref(union.0[0]));
        let (mut found, mut counts) = (BTreeMap::new(), HashMap::new());
        for branch in branches.iter().filter(|branch| branch["type"] != "null") {
            let (parts, mut tag) = (self.parts(root, branch)?, None);
            for property in parts.properties().into_values() {
                tag = tag.or(self.parts(root, property)?.constant().and_then(Value::as_str));
            }
            let text = |keyword| parts.all(keyword).find_map(Value::as_str);
            let defined_as = branch["$ref"].as_str().and_then(|target| target.rsplit('/').next());
            let label = tag.or(defined_as).or(text("title")).or(text("type")).unwrap_or_default();
            let count = counts.entry(label).or_insert(0);
            *count += 1;
            found.insert((label.to_owned(), *count), branch);
        }
        Some(found)
    }

    fn parts(&mut self, root: &'a Value, schema: &'a Value) -> Option<Parts<'a>> {
        let (mut parts, mut seen, mut next) = (vec![schema], HashSet::from([ptr::from_ref(schema)]), 0);
        while let Some(&part) = parts.get(next) {
            let properties = part["properties"].as_object().map_or(0, |properties| properties.len());
            self.spend(1 + properties + items(&part["required"]).len() + items(&part["allOf"]).len())?;
            let linked = resolve(root, &part["$ref"]).into_iter().chain(items(&part["allOf"]));
            parts.extend(linked.filter(|found| seen.insert(ptr::from_ref(*found))));
            next += 1;
        }
        Some(Parts(parts))
    }

    fn spend(&mut self, steps: usize) -> Option<()> {
        self.steps_left = self.steps_left.checked_sub(steps)?;
        Some(())
    }
}

impl<'a> Parts<'a> {
    fn all(&self, keyword: &str) -> impl Iterator<Item = &'a Value> {
        self.0.iter().filter_map(move |part| part.get(keyword))
    }

    fn required(&self) -> Vec<&'a str> {
        unique(&self.all("required").flat_map(items).filter_map(Value::as_str).collect::<Vec<_>>())
    }

    /// Of two parts with the same property, the first wins, unless the second makes it a constant.
    fn properties(&self) -> BTreeMap<&'a str, &'a Value> {
        let mut found = BTreeMap::new();
        for (name, property) in self.all("properties").filter_map(Value::as_object).flatten() {
            let known = found.entry(name.as_str()).or_insert(property);
            if Parts(vec![property]).constant().is_some() {
                *known = property;
            }
        }
        found
    }

    /// The branches of a union. Beside `properties`, branches only add constraints, and get no types.
    fn branches(&self) -> Option<&'a [Value]> {
        let has_properties = self.all("properties").filter_map(Value::as_object).any(|all| !all.is_empty());
        self.all("oneOf").chain(self.all("anyOf")).next().filter(|_| !has_properties).map(items)
    }

    fn constant(&self) -> Option<&'a Value> {
        let listed = self.all("enum").map(items).filter(|values| values.len() == 1).flatten();
        let is_nullable = self.all("nullable").any(|nullable| *nullable == true);
        let is_literal = |value: &&Value| !(value.is_object() || value.is_array() || value.is_f64());
        self.all("const").chain(listed).next().filter(|value| is_literal(value) && !is_nullable)
    }
}

fn by_key<'a, K: Ord>(
    old: &BTreeMap<K, &'a Value>,
    new: &BTreeMap<K, &'a Value>,
) -> Vec<(&'a Value, &'a Value)> {
    new.iter().filter_map(|(key, new)| Some((*old.get(key)?, *new))).collect()
}

fn resolve<'a>(root: &'a Value, reference: &Value) -> Option<&'a Value> {
    root.pointer(&percent_decode_str(reference.as_str()?.strip_prefix('#')?).decode_utf8().ok()?)
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
