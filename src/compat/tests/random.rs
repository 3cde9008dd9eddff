//! Random schemas, edits of them, and values. The words are few, so that they often collide.

use serde_json::{Map, Value, json};

const KEYS: [&str; 4] = ["a", "b", "description", "kind"];
const TYPES: [&str; 7] = ["string", "integer", "number", "object", "array", "null", "boolean"];
const TEXTS: [&str; 7] = ["a", "b", "", "ab", "aaa", "kind", "a@example.com"];
const PATTERNS: [&str; 3] = ["^a", "b$", "^.$"];
const DRAFT_7: &str = "http://json-schema.org/draft-07/schema#";

pub struct Random<'c> {
    /// Returns a number below its argument.
    choose: &'c mut dyn FnMut(usize) -> usize,
    is_draft_7: bool,
}

impl<'c> Random<'c> {
    pub fn new(choose: &'c mut dyn FnMut(usize) -> usize) -> Self {
        let is_draft_7 = choose(4) == 3;
        Random { choose, is_draft_7 }
    }

    pub fn below(&mut self, bound: usize) -> usize {
        (self.choose)(bound)
    }

    fn pick<T: Clone>(&mut self, among: &[T]) -> T {
        among[self.below(among.len())].clone()
    }

    fn several<T, C: FromIterator<T>>(&mut self, max: usize, mut make: impl FnMut(&mut Self) -> T) -> C {
        (0..=self.below(max)).map(|_| make(self)).collect()
    }

    fn distinct(&mut self, among: &[&str]) -> Value {
        let names: std::collections::BTreeSet<_> = self.several(2, |random| random.pick(among));
        names.into_iter().collect()
    }

    pub fn document(&mut self) -> Value {
        let mut root = json!({"type": "object", "properties": self.properties(2)});
        (0..self.below(3)).for_each(|_| self.add_keyword(&mut root, 2, true));
        root["$defs"] = json!({"x": self.schema(2, false), "y": self.object(1)});
        if self.is_draft_7 {
            root["$schema"] = DRAFT_7.into();
        }
        root
    }

    fn properties(&mut self, depth: usize) -> Value {
        self.several(3, |random| (random.pick(&KEYS), random.schema(depth, true)))
    }

    fn object(&mut self, depth: usize) -> Value {
        let mut object = json!({"type": "object", "properties": self.properties(depth)});
        match self.below(5) {
            0 => object["required"] = self.distinct(&KEYS),
            1 => object["additionalProperties"] = false.into(),
            2 => {
                object["properties"]["kind"] = json!({"const": self.pick(&TEXTS)});
                object["required"] = json!(["kind"]);
            }
            _ => {}
        }
        object
    }

    /// Unless `may_refer`, it has no `$ref` for the same value, on which a validator could loop.
    fn schema(&mut self, depth: usize, may_refer: bool) -> Value {
        let mut schema = match self.below(if depth == 0 { 7 } else { 12 }) {
            0 if may_refer => return json!({"$ref": self.pick(&["#/$defs/x", "#/$defs/y", "#"])}),
            1 if self.below(3) == 0 => return (self.below(3) != 0).into(),
            0 | 1 => json!({}),
            2..=6 => json!({"type": self.pick(&TYPES)}),
            8 if may_refer => {
                json!({"allOf": [{"$ref": "#/$defs/y"}], "properties": self.properties(depth - 1)})
            }
            7 | 8 => self.object(depth - 1),
            9 => json!({"type": "array", "items": self.schema(depth - 1, true)}),
            10 => json!({self.pick(&["anyOf", "oneOf"]): [self.object(depth - 1), self.object(depth - 1)]}),
            _ => json!({"anyOf": [self.schema(depth - 1, may_refer), {"type": "null"}]}),
        };
        (0..self.below(3)).for_each(|_| self.add_keyword(&mut schema, depth, false));
        schema
    }

    fn add_keyword(&mut self, schema: &mut Value, depth: usize, is_root: bool) {
        let inner = depth.saturating_sub(1);
        let list = |random: &mut Self, may_refer| random.several(3, |random| random.schema(inner, may_refer));
        let (name, value): (&str, Value) = match self.below(if depth == 0 { 11 } else { 26 }) {
            0 => ("type", self.distinct(&TYPES)),
            1 => ("enum", self.several(4, |random| random.any_value(1))),
            2 => ("const", self.any_value(1)),
            3 | 4 => {
                let name = self.pick(&["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"]);
                (name, self.number())
            }
            5 | 6 => {
                let names =
                    ["minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"];
                (self.pick(&names), self.below(4).into())
            }
            7 => ("required", self.distinct(&KEYS)),
            8 => (self.pick(&["description", "title", "default", "x-unknown"]), self.pick(&TEXTS).into()),
            9 => self.pick(&[
                ("multipleOf", json!(2)),
                ("multipleOf", json!(4)),
                ("multipleOf", json!(0.5)),
                ("uniqueItems", json!(true)),
                ("format", json!("email")),
            ]),
            10 => ("pattern", self.pick(&PATTERNS).into()),
            11 => ("properties", self.properties(inner)),
            12 | 13 => ("additionalProperties", self.schema(inner, true)),
            14 => (self.pick(&["items", "contains"]), self.schema(inner, true)),
            15..=17 => (self.pick(&["anyOf", "oneOf", "allOf"]), list(self, false)),
            18 => (self.pick(&["not", "if", "then", "else"]), self.schema(inner, false)),
            19 => {
                schema["if"] = self.schema(inner, false);
                (self.pick(&["then", "else"]), self.schema(inner, false))
            }
            20 => ("patternProperties", json!({self.pick(&PATTERNS): self.schema(inner, true)})),
            21 => ("propertyNames", self.schema(0, false)),
            22 if self.is_draft_7 => {
                schema["additionalItems"] = self.schema(inner, true);
                ("items", list(self, true))
            }
            22 => ("prefixItems", list(self, true)),
            23 => {
                let (name, entry) = match self.below(2) {
                    0 => ("dependentRequired", self.distinct(&KEYS)),
                    _ => ("dependentSchemas", self.schema(inner, false)),
                };
                (if self.is_draft_7 { "dependencies" } else { name }, json!({self.pick(&KEYS): entry}))
            }
            24 if is_root => ("$ref", self.pick(&["#/$defs/x", "#/$defs/y"]).into()),
            24 => (self.pick(&["minContains", "maxContains"]), self.below(3).into()),
            _ => (self.pick(&["unevaluatedProperties", "unevaluatedItems"]), self.schema(0, true)),
        };
        schema[name] = value;
    }

    /// Makes one small edit to one subschema.
    pub fn edit(&mut self, document: &mut Value) {
        let mut pointers = Vec::new();
        subschemas(document, String::new(), &mut pointers);
        let (pointer, original) = (self.pick(&pointers), document.clone());
        let schema = document.pointer_mut(&pointer).unwrap();
        let names = schema.as_object().into_iter().flat_map(Map::keys);
        let names: Vec<_> = names.filter(|name| *name != "$defs").cloned().collect();
        let name = if names.is_empty() { String::new() } else { self.pick(&names) };
        let target =
            schema["$ref"].as_str().filter(|to| *to != "#").and_then(|to| original.pointer(&to[1..]));
        match (self.below(11), schema) {
            // Copies the shared definition's properties to one of its uses.
            (3 | 4, schema) if schema["allOf"][0]["$ref"] == "#/$defs/y" => {
                for (key, property) in original["$defs"]["y"]["properties"].as_object().into_iter().flatten()
                {
                    schema["properties"][key] = property.clone();
                }
            }
            (0..=3, schema) if target.is_some() && !pointer.is_empty() => *schema = target.unwrap().clone(),
            (0 | 1, Value::Object(keywords)) => _ = keywords.remove(&name),
            (2, schema @ Value::Object(_)) => self.add_keyword(schema, 1, pointer.is_empty()),
            (3 | 4, schema @ Value::Object(_)) => {
                schema["properties"][self.pick(&KEYS)] = self.schema(1, true)
            }
            (5..=7, Value::Object(keywords)) if !name.is_empty() => {
                let mut value = keywords.remove(&name).unwrap();
                self.edit_keyword(&name, &mut value);
                let is_swapped = name.ends_with("Of") && self.below(4) == 0;
                keywords.insert(if is_swapped { self.pick(&["anyOf", "oneOf"]).into() } else { name }, value);
            }
            (_, schema) if pointer.is_empty() => {
                self.is_draft_7 = !self.is_draft_7;
                schema["$schema"] =
                    if self.is_draft_7 { DRAFT_7 } else { "https://json-schema.org/draft/2020-12/schema" }
                        .into();
            }
            (8 | 9, schema) => {
                let mut branches = vec![schema.take()];
                branches.extend((self.below(4) != 0).then(|| self.schema(1, false)));
                *schema = json!({self.pick(&["anyOf", "oneOf", "allOf"]): branches});
            }
            (_, schema) => *schema = self.schema(1, false),
        }
    }

    fn edit_keyword(&mut self, name: &str, value: &mut Value) {
        match (name, self.below(3), value) {
            ("type", _, value) => *value = self.distinct(&TYPES),
            (_, 0, Value::Array(list)) => list.reverse(),
            (_, 1, Value::Array(list)) if list.len() > 1 => _ = list.remove(self.below(list.len())),
            ("required", _, value) => *value = self.distinct(&KEYS),
            ("enum", _, Value::Array(list)) => list.push(self.any_value(0)),
            (_, _, Value::Array(list)) => list.push(self.schema(1, false)),
            ("properties", _, Value::Object(members)) => _ = members.remove(self.pick(&KEYS)),
            (_, _, value @ Value::Number(_)) => *value = (1 + self.below(4)).into(),
            (_, _, Value::Bool(flag)) => *flag = !*flag,
            ("pattern" | "const" | "description" | "default", _, value) => {
                *value = self.pick(&PATTERNS).into()
            }
            _ => {}
        }
    }

    fn number(&mut self) -> Value {
        self.pick(&[json!(0), json!(1), json!(2), json!(3), json!(4), json!(-1), json!(0.5), json!(2.5)])
    }

    fn any_value(&mut self, depth: usize) -> Value {
        let kind = self.pick(&TYPES);
        self.value_of(kind, &Value::Null, &Value::Null, depth)
    }

    /// A value that often fits `schema`, and often nearly does.
    pub fn value(&mut self, root: &Value, schema: &Value, depth: usize) -> Value {
        let mut parts: Vec<_> =
            schema["$ref"].as_str().and_then(|to| root.pointer(&to[1..])).into_iter().collect();
        parts.extend(["anyOf", "oneOf", "allOf"].iter().filter_map(|name| schema[name].as_array()).flatten());
        parts.extend(["if", "then", "else"].iter().filter_map(|name| schema.get(name)));
        let listed =
            schema.get("const").map(std::slice::from_ref).or(schema["enum"].as_array().map(Vec::as_slice));
        if self.below(12) == 0 {
            return self.any_value(depth.min(1));
        } else if let Some(listed) = listed {
            return self.pick(listed);
        }
        let kind = match &schema["type"] {
            Value::Array(kinds) => self.pick(kinds),
            Value::Null => self.pick(&TYPES).into(),
            kind => kind.clone(),
        };
        let mut own = self.value_of(kind.as_str().unwrap(), root, schema, depth);
        if !parts.is_empty() && self.below(6) != 0 {
            let part = self.pick(&parts);
            match (self.value(root, part, depth), &mut own) {
                (Value::Object(fields), Value::Object(own)) => own.extend(fields),
                (other, _) => return other,
            }
        }
        own
    }

    fn value_of(&mut self, kind: &str, root: &Value, schema: &Value, depth: usize) -> Value {
        match kind {
            "string" => self.pick(&TEXTS).into(),
            "integer" => (self.below(7) as i64 - 2).into(),
            "number" => self.number(),
            "boolean" => (self.below(2) == 0).into(),
            "array" => (0..if depth == 0 { 0 } else { self.below(4) })
                .map(|index| {
                    let first = schema["prefixItems"].get(index).or(schema["items"].get(index));
                    self.value(root, first.unwrap_or(&schema["items"]), depth - 1)
                })
                .collect(),
            "object" => {
                let mut fields = Map::new();
                for key in KEYS.into_iter().chain(["ab"]).filter(|_| depth > 0) {
                    let is_required =
                        schema["required"].as_array().is_some_and(|keys| keys.contains(&key.into()));
                    let declared = schema["properties"].get(key);
                    if is_required || self.below(if declared.is_some() { 2 } else { 7 }) == 0 {
                        let property = declared.unwrap_or(&schema["additionalProperties"]);
                        fields.insert(key.into(), self.value(root, property, depth - 1));
                    }
                }
                fields.into()
            }
            _ => Value::Null,
        }
    }
}

fn subschemas(schema: &Value, pointer: String, found: &mut Vec<String>) {
    for (name, value) in schema.as_object().into_iter().flatten() {
        match (name.as_str(), value) {
            ("const" | "enum" | "required" | "type" | "uniqueItems" | "dependentRequired", _) => {}
            (
                "properties" | "patternProperties" | "$defs" | "dependentSchemas" | "dependencies",
                Value::Object(map),
            ) => {
                let schemas = map.iter().filter(|(_, inner)| !inner.is_array());
                schemas.for_each(|(key, inner)| subschemas(inner, format!("{pointer}/{name}/{key}"), found));
            }
            (_, Value::Array(list)) => (list.iter().enumerate())
                .for_each(|(index, inner)| subschemas(inner, format!("{pointer}/{name}/{index}"), found)),
            (_, Value::Object(_) | Value::Bool(_)) => subschemas(value, format!("{pointer}/{name}"), found),
            _ => {}
        }
    }
    found.push(pointer);
}
